"""The tasks of the running play, with those that includes and handlers add as it goes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from playscope_engine.bridge.origins.playbook import lineage
from playscope_engine.bridge.project.tasks import tasks_in
from playscope_engine.model.tasks import Status, worst


class PlayOutline:
    def __init__(self, iterator: Any) -> None:
        # Ansible lists its own first tasks, such as gathering facts, even where it will not run them.
        self.tasks: list[Any] = list(tasks_in(iterator._blocks[1:]))
        self.states: dict[str, str] = {}
        self.current: Any = None
        self._known = {task._uuid for task in self.tasks}
        self._added: dict[str, list[Any]] = {}

    def reach(self, task: Any) -> None:
        if task._uuid not in self._known:
            self._add(self.current, [task])
        self.current = task
        self.states.setdefault(task._uuid, "passed")

    def include(self, blocks: Iterable[Any]) -> None:
        for task in tasks_in(blocks):
            if task._uuid not in self._known:
                self._add(
                    next((one for one in lineage(task._parent) if one._uuid in self._known), self.current),
                    [task],
                )

    def note(self, task: Any, status: Status) -> None:
        self.states[task._uuid] = worst([self.states.get(task._uuid, status), status])

    def in_order(self) -> list[Any]:
        ordered: list[Any] = []
        pending = [*self._added.get("", ()), *self.tasks][::-1]
        while pending:
            ordered.append(task := pending.pop())
            pending += reversed(self._added.get(task._uuid, ()))
        return ordered

    def _add(self, after: Any, tasks: list[Any]) -> None:
        self._added.setdefault(after._uuid if after else "", []).extend(tasks)
        self._known.update(task._uuid for task in tasks)
