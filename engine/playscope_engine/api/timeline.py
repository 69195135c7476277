"""The answers about earlier tasks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from playscope_engine.api.answers import AnswerType, Body, EarlierTask
from playscope_engine.api.events import StopReport

if TYPE_CHECKING:
    from typing import NotRequired

# These act on the task at which the run stands, so they are refused while an earlier one is in view.
NEED_THE_PRESENT = frozenset(
    {"continue", "step", "next", "finish", "after", "redo", "try", "skip", "ignore", "restart"}
    | {"shell", "module", "arg", "p", "update_task", "python"}
)


class TimelineRow(EarlierTask):
    role: str | None
    # `running`, or a status.
    status: str
    ignored: bool
    handler: bool
    # The handlers' names or topics. A replay does not know them.
    notified: list[str] | None


class TimelineAnswer(Body):
    host: str
    # Oldest first.
    timeline: list[TimelineRow]
    # The number of the earlier task that this client looks at.
    in_view: int | None


class GotoAnswer(Body):
    # In a live run. Only the client that asked gets it.
    stop: NotRequired[StopReport]


BACK = AnswerType[GotoAnswer]("back")
GOTO = AnswerType[GotoAnswer]("goto")
TIMELINE = AnswerType[TimelineAnswer]("timeline")
