"""Open a file at a line in the user's editor, with no shell in between."""

from __future__ import annotations

import os
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

_TAKES_GOTO = ("code", "code-insiders", "codium", "cursor")
_TAKES_COLON = ("subl", "hx", "helix", "zed")


class EditorError(Exception):
    """There is no editor to start."""


def editor_command(path: str, line: int, env: Mapping[str, str] = os.environ) -> list[str]:
    """`path` is absolute, so no editor can take it for an option."""
    variable = "VISUAL" if env.get("VISUAL", "").strip() else "EDITOR"
    try:
        words = shlex.split(env.get(variable, ""))
    except ValueError as error:
        raise EditorError(f"${variable} cannot be read: {error}") from None
    if not words:
        raise EditorError("set $VISUAL or $EDITOR to open files from here")
    if shutil.which(words[0]) is None:
        raise EditorError(f"${variable} names {words[0]}, which is not a program here")
    program = Path(words[0]).name
    if program in _TAKES_GOTO:
        return [*words, "--goto", f"{path}:{line}"]
    if program in _TAKES_COLON:
        return [*words, f"{path}:{line}"]
    return [*words, f"+{line}", path]
