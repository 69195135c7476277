"""The changes of an earlier run whose handlers have not run.

A task that runs again finds nothing left to change, so it would not notify them a second time.
"""

from __future__ import annotations

import itertools
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping

from playscope_engine.model.finished_tasks import FinishedTask, FinishedTasks, TaskKey, key_of
from playscope_engine.model.inputs import Destination
from playscope_engine.model.tasks import TaskInfo


class UnhandledChanges:
    def __init__(self, hosts: Mapping[str, FinishedTasks]) -> None:
        # By host and task, for each pass in turn: where it made such a change, if it did.
        self._passes: defaultdict[tuple[str, TaskKey], deque[list[Destination]]] = defaultdict(deque)
        for host, finished in hosts.items():
            self._note(host, finished.in_order())
            self._note(host, finished.taken_back())

    def _note(self, host: str, tasks: list[FinishedTask]) -> None:
        handled = _handled(tasks)
        for place, one in enumerate(tasks):
            is_unhandled = place >= handled and (one.status == "changed" or one.has_changed_item)
            if is_unhandled or one.is_accepted:
                changed = dict.fromkeys(call.destination for call in one.inputs if is_unhandled)
                self.add(host, key_of(one.task), [list(changed)])

    def add(self, host: str, task: TaskKey, passes: Iterable[list[Destination]]) -> None:
        self._passes[host, task] += passes

    def __iter__(self) -> Iterator[tuple[str, TaskKey, Iterable[list[Destination]]]]:
        return ((host, task, passes) for (host, task), passes in self._passes.items() if any(passes))

    def extend(self, later: UnhandledChanges) -> None:
        for host, task, passes in later:
            self.add(host, task, passes)

    def clear(self) -> None:
        self._passes.clear()

    def of(self, host: str, task: TaskInfo) -> list[Destination]:
        return next(iter(self._passes.get((host, key_of(task)), ())), [])

    def move_past(self, host: str, task: TaskInfo) -> None:
        if passes := self._passes.get((host, key_of(task))):
            passes.popleft()


def _handled(tasks: list[FinishedTask]) -> int:
    """How many lie before the end of the last flush of handlers that neither failed nor was cut short."""
    handled = seen = 0
    for is_flush, group in itertools.groupby(tasks, lambda one: one.task.handler):
        accepted = [one.is_accepted for one in group]
        seen += len(accepted)
        is_cut_short = seen == len(tasks) and tasks[-1].more_handlers
        handled = seen if is_flush and all(accepted) and not is_cut_short else handled
    return handled
