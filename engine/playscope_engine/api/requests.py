"""What a client sends, and the envelope of each answer."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, TypedDict

from playscope_engine.api.answers import Body
from playscope_engine.api.errors import ErrorCode
from playscope_engine.api.events import ExitReport, FocusMoved, StopReport

if TYPE_CHECKING:
    from typing import NotRequired


class Focus(TypedDict):
    """A client's own point of view. The engine keeps none, so each request brings it."""

    # None means the stop's first host, and the item that failed.
    host: str | None
    item: int | None
    reveal: bool
    # Stands for the earlier task in view. None is the present.
    task: NotRequired[int | None]


class RequestMessage(TypedDict):
    """A console line or a view. It gets one answer."""

    id: int
    focus: Focus
    line: NotRequired[str]
    view: NotRequired[str]
    fields: NotRequired[Mapping[str, object]]
    # The most characters of each value in the answer.
    limit: NotRequired[int | None]
    # False for what is evaluated without the user's asking.
    lookups: NotRequired[bool]
    # The host adds these two.
    client: NotRequired[str]
    watching: NotRequired[bool]


class Control(TypedDict):
    """Gets no answer."""

    control: Literal["run-on", "interrupt", "leave", "detach", "abandon", "retire"]


class Keys(TypedDict):
    """For the runner's terminal."""

    control: Literal["keys"]
    text: str


class Resize(TypedDict):
    control: Literal["resize"]
    columns: int
    rows: int


ClientMessage = RequestMessage | Control | Keys | Resize


class Greeting(TypedDict):
    """A client's first line. `release` and `role` keep their meaning in every release."""

    release: str
    role: Literal["control", "watch", "describe"]
    # Who it is, for the other clients and the audit log.
    name: str
    reveal: bool
    full_screen: bool


class SessionSummary(TypedDict):
    """The answer to the role `describe`, and a row of `playscope sessions`."""

    name: str
    state: Literal["running", "stopped", "ended"]
    playbook: str | None
    folder: str
    clients: int


class Answer(Body):
    """The keys that any answer may have, beside those of its command or view."""

    ok: bool
    id: NotRequired[int]
    error: NotRequired[str]
    error_code: NotRequired[ErrorCode]
    # Where a template failed.
    file: NotRequired[str | None]
    line: NotRequired[int | None]
    # A value was shortened, and says so in place.
    cut: NotRequired[bool]
    # The line, masked, if it holds a secret.
    echo: NotRequired[str]
    detached: NotRequired[str | None]
    # For a script, the event that followed is part of the answer.
    stop: NotRequired[StopReport]
    exit: NotRequired[ExitReport]
    # For the client's next requests, and as it is shown.
    focus: NotRequired[Focus]
    focus_event: NotRequired[FocusMoved]


class RestartAnswer(Body):
    """Only the host sees it. The client is answered once the next runner has loaded the project."""

    handover: str


def refusal(code: ErrorCode, error: str) -> Answer:
    return {"ok": False, "error": error, "error_code": code}
