"""The audit log: who moved or edited a run, and when. One JSON object a line."""

from __future__ import annotations

import json
import os
from datetime import datetime
from functools import partial
from typing import TextIO

from playscope_engine.api.events import CommandRun


def open_log(path: str) -> TextIO:
    return open(path, "a", opener=partial(os.open, mode=0o600))


def write(path: str, session: str | None, event: CommandRun) -> None:
    time = datetime.now().astimezone().isoformat(timespec="milliseconds")
    entry = {"time": time, "session": session, "client": event["client"], "command": event["line"]}
    with open_log(path) as log:
        log.write(f"{json.dumps(entry)}\n")
