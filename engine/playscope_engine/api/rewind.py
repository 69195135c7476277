"""What a rewind will run again."""

from __future__ import annotations

from typing import TypedDict

from playscope_engine.api.answers import AnswerType, Body, Location
from playscope_engine.api.views import View


class RepeatedTask(Location):
    task: str
    action: str
    hosts: list[str]
    # Those of the hosts that it changed, and those on which it was skipped.
    changed: list[str]
    skipped: list[str]
    # Like `command` and `shell`, it does its work every time, whatever state the host is in.
    runs_command: bool


class RewindAnswer(Body):
    hosts: list[str]
    # In the order of the run.
    repeats: list[RepeatedTask]


class PreviewFields(TypedDict):
    # A `rewind` command.
    line: str


REWIND = AnswerType[RewindAnswer]("rewind")
PREVIEW = View[PreviewFields, RewindAnswer]("rewind")
