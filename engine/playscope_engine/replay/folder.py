"""Choosing among the recordings that `--record FOLDER/` has kept."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from playscope_engine.api.protocol import Refused
from playscope_engine.masking.secrets import Secrets
from playscope_engine.recording import container
from playscope_engine.recording.entries import Damaged
from playscope_engine.replay.store import Store
from playscope_engine.replay.timeline import Timeline


def last_failed(folder: str) -> tuple[str, str]:
    """The newest whose run failed or was cut off, or else the newest; and a sentence that says which."""
    files = sorted(
        Path(folder).glob("*.playscope"), key=lambda file: (file.stat().st_mtime_ns, file), reverse=True
    )
    if not files:
        raise Refused(f"{folder} holds no recording")
    for file in files:
        with suppress(Refused, Damaged):
            timeline = Timeline(Store(container.read(str(file)), Secrets()))
            if timeline.visits and (timeline.end is None or timeline.end["code"]):
                return str(file), f"This is {file}, the last run that failed."
    return str(files[0]), f"No run in {folder} failed at a task. This is the last one, {files[0].name}."
