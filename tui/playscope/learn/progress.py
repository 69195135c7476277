"""Which lessons the user has finished, kept in their state folder."""

from __future__ import annotations

import json
import os
import tempfile
from datetime import date
from pathlib import Path

import platformdirs

_VERSION = 1
_MAX_BYTES = 1_000_000


def progress_path() -> Path:
    return platformdirs.user_state_path("playscope") / "progress.json"


class Progress:
    """Never raises: whatever goes wrong becomes one of the `warnings`, and the course goes on."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.warnings: list[str] = []
        # The day on which each lesson was first finished.
        self.finished: dict[str, str] = self._read() or {}

    def finish(self, key: str) -> None:
        # Another playscope may have saved since we read.
        stored = self._read()
        self.finished = {key: date.today().isoformat(), **self.finished, **(stored or {})}
        if stored is not None:
            self._write()

    def _read(self) -> dict[str, str] | None:
        """None if there is a file that must not be replaced."""
        try:
            with self._path.open("rb") as file:
                stored = json.loads(file.read(_MAX_BYTES))
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except OSError as error:
            self._warn(f"Progress will not be saved: cannot read {self._path}: {error.strerror}.")
            return None
        except (ValueError, RecursionError):
            stored = None
        match stored:
            case {"version": int(version)} if version > _VERSION:
                self._warn(f"Progress will not be saved: {self._path} is from a newer playscope.")
                return None
            case {"version": 1, "finished": dict(days)} if all(isinstance(day, str) for day in days.values()):
                return days
        return self._set_aside()

    def _set_aside(self) -> dict[str, str] | None:
        aside, number = self._path.with_suffix(".damaged"), 1
        try:
            while aside.exists():
                number += 1
                aside = self._path.with_suffix(f".damaged-{number}")
            self._path.rename(aside)
        except OSError as error:
            self._warn(f"Progress will not be saved: {self._path} is damaged, and stuck: {error.strerror}.")
            return None
        self._warn(f"The progress file was damaged. It is set aside as {aside}.")
        return {}

    def _write(self) -> None:
        text = json.dumps({"version": _VERSION, "finished": self.finished}, indent=2, sort_keys=True)
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._path.parent) as folder:
                draft = Path(folder, self._path.name)
                with draft.open("w") as file:
                    print(text, file=file, flush=True)
                    os.fsync(file.fileno())
                draft.replace(self._path)
        except OSError as error:
            self._warn(f"Progress was not saved: cannot write in {self._path.parent}: {error.strerror}.")

    def _warn(self, sentence: str) -> None:
        if sentence not in self.warnings:
            self.warnings.append(sentence)
