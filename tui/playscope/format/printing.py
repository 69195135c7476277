"""Writes to standard output and standard error."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, TextIO

from playscope.format.text import label, uncoloured

if TYPE_CHECKING:
    from rich.text import Text


def warn(sentence: str) -> None:
    # With standard error closed, there is nobody left to tell.
    with suppress(OSError):
        print(f"playscope: {label(sentence)}", file=sys.stderr, flush=True)


def print_output(text: str, stream: TextIO) -> None:
    """Ansible's own. It printed to a terminal, so in colour."""
    stream.write(text if stream.isatty() else uncoloured(text))
    stream.flush()


def print_json(message: Mapping[str, object]) -> None:
    print(json.dumps(message), flush=True)


def print_text(text: Text) -> None:
    """Styled on a terminal, and never wrapped, so that lines can be searched and copied."""
    from rich.console import Console

    if not text:
        return
    console = Console(soft_wrap=True)
    if not console.is_terminal:
        print(text.plain, flush=True)
        return
    # Rich's own printing would exit on a closed pipe, before the run is ended.
    with console.capture() as styled:
        console.print(text)
    print(styled.get(), end="", flush=True)
