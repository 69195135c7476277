"""The tasks that a run has come to, so that an export can say where each edit was made."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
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
        # `skip` or `ignore`, if the user gave one.
        self.overruled_by: str | None = None

    @abstractmethod
    def scope(self, host: str) -> Scope:
        """The host's variables as they are now, in this task's scope."""

    @abstractmethod
    def read_arguments(self, text: str) -> Mapping[str, Any] | None:
        """What this task's module would get from a `name=value` line. None if Ansible refuses it."""


class TaskHistory(list[ReachedTask]):
    def newest(self, host: str, task_id: str) -> int:
        for index in reversed(range(len(self))):
            if self[index].task.id == task_id and host in self[index].hosts:
                return index
        return len(self) - 1
