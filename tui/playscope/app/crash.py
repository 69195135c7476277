"""Report a bug of the UI. The file holds types and frames: a message or a local could be a secret."""

from __future__ import annotations

import platform
import tempfile
import traceback
from importlib.metadata import version
from pathlib import Path


def trace_of(error: BaseException) -> str:
    lines: list[str] = []
    seen: set[int] = set()
    link: BaseException | None = error
    while link is not None and id(link) not in seen:
        seen.add(id(link))
        lines.append(f"{type(link).__module__}.{type(link).__qualname__}")
        for frame, line in traceback.walk_tb(link.__traceback__):
            lines.append(f"  {frame.f_code.co_filename}:{line} in {frame.f_code.co_qualname}")
        link = link.__cause__ or link.__context__
    return "\n".join(lines)


def report_bug(error: BaseException, folder: Path) -> str:
    """Write the crash file, and return the sentence for the user."""
    sentence = f"A bug in playscope ({type(error).__name__}); the run is not affected."
    versions = ", ".join(f"{name} {version(name)}" for name in ("playscope", "textual"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", prefix="ui-", suffix=".txt", dir=folder, delete=False) as file:
            file.write(f"{versions}, Python {platform.python_version()}\n{trace_of(error)}\n")
    except OSError as refusal:
        return f"{sentence} No crash file could be written in {folder}: {refusal.strerror}."
    return f"{sentence} Please report it with {file.name}, which holds no values."
