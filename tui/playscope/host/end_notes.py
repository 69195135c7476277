"""A run's last words after its terminal has closed, kept for the next time that somebody is there."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from pathlib import Path

import platformdirs


def keep(sentences: list[str], folder: str) -> None:
    when = time.strftime("%Y-%m-%d %H:%M")
    line = f"The terminal of a run in {folder} closed at {when}. {' '.join(sentences)}"
    # There is nobody left to tell of an error.
    with suppress(OSError):
        _path().parent.mkdir(parents=True, exist_ok=True)
        with open(os.open(_path(), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as file:
            file.write(os.fsencode(f"{line}\n"))


def take() -> list[str]:
    with suppress(OSError):
        text = _path().read_text(errors="replace")
        _path().unlink()
        return text.splitlines()
    return []


def _path() -> Path:
    return platformdirs.user_state_path("playscope") / "unheard.txt"
