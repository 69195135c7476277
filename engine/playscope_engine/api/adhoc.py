"""What `shell` and `module` answer."""

from __future__ import annotations

from typing import Any, TypedDict

from playscope_engine.api.answers import AnswerType, Body


class HostResult(TypedDict):
    host: str
    status: str
    result: Any
    # In the unified format.
    diff: str | None
    # These two are None unless the task asks for them.
    delegate_to: str | None
    become_user: str | None


class AdHocAnswer(Body):
    results: list[HostResult]


MODULE = AnswerType[AdHocAnswer]("module")
SHELL = AnswerType[AdHocAnswer]("shell")
