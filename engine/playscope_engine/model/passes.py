"""What each host has been through, and the run as it was at each of those tasks."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple

from playscope_engine.model.edits import Edit
from playscope_engine.model.paths import Path
from playscope_engine.model.stops import Stop
from playscope_engine.model.target import Target
from playscope_engine.model.tasks import TaskInfo


class Had(NamedTuple):
    """A variable as a task had it: how far its path led, what stood there, and from which file."""

    reached: Path
    raw: Any
    file: str | None


@dataclass(eq=False, slots=True)
class Pass:
    """One host's turn at one task. A redo takes the place of the attempt that it drops."""

    # In the order in which they started, among those of all hosts.
    index: int
    # What `timeline` shows, and `goto` takes.
    number: int
    host: str
    task: TaskInfo
    # `running`, or a status.
    status: str = "running"
    ignored: bool = False
    # None where that is not known.
    notified: tuple[str, ...] | None = ()
    # For a handler, or a task that one includes: the notifications that make it run.
    listens_to: tuple[str, ...] = ()
    # When it started, by the clock of files.
    time: float = 0
    # Its templated name, the variables that it used and the paths that it wrote, once somebody has asked.
    name: str | None = None
    variables: dict[Path, Had] | None = None
    paths: set[str] | None = None

    @property
    def play(self) -> str:
        return self.task.frames[-1].id


class EditUsers(NamedTuple):
    """The passes that ran with what an edit has changed. Without an edit, it was a `reload`."""

    made_at: Stop | None
    edit: Edit | None
    passes: list[Pass]


class Passes(ABC):
    # Of the edits at the newest stop that had any.
    edit_users: Sequence[EditUsers] = ()

    @abstractmethod
    def of(self, host: str) -> Sequence[Pass]:
        """Oldest first, up to the present."""

    @abstractmethod
    def as_of(self, one: Pass, with_later_edits: bool = False) -> AbstractContextManager[Target]:
        """The run just after that task. The target and its scopes hold only inside the `with`."""

    def with_index(self, index: int) -> Pass | None:
        return None

    def beside(self, one: Pass, host: str) -> Pass | None:
        """Another host's turn at the same task."""
        same = (other for other in self.of(host) if other.task.id == one.task.id)
        return min(same, key=lambda other: abs(other.index - one.index), default=None)

    def doubts(self, one: Pass) -> list[str]:
        """What a look at it may not show as it was, as sentences."""
        return []
