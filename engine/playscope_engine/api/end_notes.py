"""What is said of a run that ended with nobody there, kept for the next time that somebody is."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from pathlib import Path


def keep(file: str, folder: str, note: str) -> None:
    line = f"A run in {folder} ended at {time.strftime('%Y-%m-%d %H:%M')}. {note}\n"
    # There is nobody left to tell of an error.
    with suppress(OSError):
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        with open(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as notes:
            notes.write(os.fsencode(line))


def take(file: str) -> list[str]:
    with suppress(OSError):
        text = Path(file).read_text(errors="replace")
        os.unlink(file)
        return text.splitlines()
    return []
