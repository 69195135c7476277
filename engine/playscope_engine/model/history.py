"""The tasks that a run has come to, so that an export can say where each edit was made."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from playscope_engine.model.scope import Scope
from playscope_engine.model.sources import Source
from playscope_engine.model.tasks import TaskInfo


class ReachedTask(ABC):
    """A moment at which the run could stop before a task."""

    def __init__(self, task: TaskInfo, hosts: list[str], source: Source | None, in_lockstep: bool) -> None:
        self.task = task
        self.hosts = hosts
        # The text that the task's line counts in.
        self.source = source
        self.in_lockstep = in_lockstep
        self.redos = 0
        # The `debugger` keyword stops after it, whatever a script says.
        self.asks_for_debugger = False

    @abstractmethod
    def scope(self, host: str) -> Scope:
        """The host's variables as they are now, in this task's scope."""

    @abstractmethod
    def read_arguments(self, text: str) -> Mapping[str, Any] | None:
        """What this task's module would get from a `name=value` line. None if Ansible refuses it."""


@dataclass(frozen=True)
class Move:
    """A `skip`, `ignore` or `rewind`. Each ends at a stop before the next task that is reached."""

    command: str
    # As a script repeats it.
    lines: list[str]
    task: TaskInfo
    # Of the task in the history. None where no script can lead there.
    index: int | None
    host: str
    # The task had run, and its results were held.
    after: bool


class TaskHistory(list[ReachedTask]):
    def __init__(self) -> None:
        super().__init__()
        self.moves: list[Move] = []

    def newest(self, host: str, task_id: str) -> int:
        for index in reversed(range(len(self))):
            if self[index].task.id == task_id and host in self[index].hosts:
                return index
        return len(self) - 1
