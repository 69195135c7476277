"""The changes of an earlier run whose handlers have not run.

A task that runs again finds nothing left to change, so it would not notify them a second time.
"""

from __future__ import annotations

import itertools
from collections import defaultdict, deque
from collections.abc import Mapping

from playscope_engine.model.finished_tasks import FinishedTask, FinishedTasks, TaskKey, key_of
from playscope_engine.model.inputs import Inputs
from playscope_engine.model.tasks import TaskInfo


class UnhandledChanges:
    def __init__(self, hosts: Mapping[str, FinishedTasks]) -> None:
        # By host and task, for each pass in turn: the calls that made such a change, if any did.
        self._passes: defaultdict[tuple[str, TaskKey], deque[list[Inputs]]] = defaultdict(deque)
        for host, finished in hosts.items():
            self._add(host, finished.in_order())
            self._add(host, finished.taken_back())

    def _add(self, host: str, tasks: list[FinishedTask]) -> None:
        handled = _handled(tasks)
        for place, one in enumerate(tasks):
            is_unhandled = place >= handled and (one.status == "changed" or one.has_changed_item)
            if is_unhandled or one.is_accepted:
                self._passes[host, key_of(one.task)].append(one.inputs if is_unhandled else [])

    def extend(self, later: UnhandledChanges) -> None:
        for key, passes in later._passes.items():
            self._passes[key] += passes

    def of(self, host: str, task: TaskInfo) -> list[Inputs]:
        return next(iter(self._passes.get((host, key_of(task)), ())), [])

    def move_past(self, host: str, task: TaskInfo) -> None:
        if passes := self._passes.get((host, key_of(task))):
            passes.popleft()


def _handled(tasks: list[FinishedTask]) -> int:
    """How many lie before the end of the last flush of handlers that did not fail."""
    handled = seen = 0
    for is_flush, group in itertools.groupby(tasks, lambda one: one.task.handler):
        accepted = [one.is_accepted for one in group]
        seen += len(accepted)
        handled = seen if is_flush and all(accepted) else handled
    return handled
