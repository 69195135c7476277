"""The tasks that each host has been through, for a resumed run to reuse."""

from __future__ import annotations

import os
import pickle
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from playscope_engine.model.inputs import Inputs, stays_on_controller
from playscope_engine.model.tasks import BAD, Status, TaskInfo, short_name

# What Ansible adds to an action's result, or acts on. It adds its own again.
_NOT_THE_ACTIONS = frozenset(
    [
        *("add_group", "add_host", "ansible_index_var", "ansible_loop", "ansible_loop_var", "attempts"),
        *("deprecations", "exception", "retries", "warnings"),
        *(
            f"{keyword}_when_{what}"
            for keyword in ("break", "changed", "failed")
            for what in ("result", "suppressed_exception")
        ),
    ]
)

TaskKey = tuple[str | None, ...]


def key_of(task: TaskInfo) -> TaskKey:
    """The same in another folder, and after lines or plays have been added."""
    around = (frame.name for frame in task.frames if frame.kind != "play" and "/" not in frame.name)
    return os.path.basename(task.file or ""), task.role, task.name, short_name(task.action), *around


def packed_results(parts: Iterable[Mapping[str, Any]]) -> bytes:
    """One result, or one for each loop item. As bytes they are small, and nothing can change them."""
    results = []
    for part in parts:
        added = {*_NOT_THE_ACTIONS, part.get("ansible_loop_var"), part.get("ansible_index_var")}
        results.append(
            {key: value for key, value in part.items() if key not in added and str(key)[:9] != "_ansible_"}
        )
    return pickle.dumps(results)


@dataclass
class AsWritten:
    """All that a recording without inputs tells of a task's arguments and files."""

    # Digests: of the arguments, and of each variable that they lead to, before templating.
    args: str
    variables: dict[str, str]
    address: str
    # The text of its template, and of the files that may give it keywords of which nothing is recorded.
    template: str | None
    keyword_files: dict[str, str]
    # Why even that does not tell.
    doubt: str | None = None


@dataclass(eq=False)
class FinishedTask:
    task: TaskInfo
    status: Status
    # A failure counts if `ignore_errors` or the user's `ignore` let it pass.
    tolerated: bool = False
    ignored: bool = False
    inputs: list[Inputs] = field(default_factory=list)
    items: int = 0
    # Also where the loop as a whole has failed.
    has_changed_item: bool = False
    # Of a handler: whether others were still to run in the same flush.
    more_handlers: bool = False
    # Always made by `packed_results`, never read from a file.
    results: bytes = b""
    # Why it has to run again, though the tasks after it need not.
    repeated_because: str | None = None
    # Where the inputs have only their items.
    written: AsWritten | None = None
    # In a live run: its number in the host's timeline, and whether it is the TASK of `restart`.
    number: int = 0
    is_limit: bool = False
    _unpacked: list[dict[str, Any]] = field(default_factory=list, repr=False)

    @property
    def has_failed(self) -> bool:
        return self.status in BAD

    @property
    def is_accepted(self) -> bool:
        return not self.has_failed or (self.status == "failed" and (self.tolerated or self.ignored))

    @property
    def has_touched_host(self) -> bool:
        return self.status != "skipped" and not stays_on_controller(self.task.action)

    def differs(self, new: Inputs) -> str | None:
        old = self._inputs_of(new.index)
        if old is None:
            return "its items differ" if self.inputs else "it did not run then"
        if self.written:
            return "its items differ" if new.item != old.item else None
        return new.difference(old)

    def result_of(self, index: int) -> dict[str, Any]:
        """In a worker: what the action gave."""
        self._unpacked = self._unpacked or pickle.loads(self.results)
        old = self._inputs_of(index)
        assert old
        said = {"changed": old.changed, "failed": old.failed}
        return self._unpacked[index] | {key: value for key, value in said.items() if value is not None}

    def _inputs_of(self, index: int) -> Inputs | None:
        if index < len(self.inputs) and self.inputs[index].index == index:
            return self.inputs[index]
        return next((one for one in self.inputs if one.index == index), None)


class FinishedTasks:
    """Of one host, as they come."""

    def __init__(self) -> None:
        self._by_use: dict[tuple[object, ...], FinishedTask] = {}
        self._last_task: tuple[object, ...] = ()
        self._taken_back: list[FinishedTask] = []
        self._added_since: Counter[TaskKey] = Counter()

    def add(self, finished: FinishedTask) -> None:
        """A redo or a rewind takes the place of the earlier pass, and of all that followed it."""
        task = finished.task
        use: tuple[object, ...] = task.id, *(frame.id for frame in task.frames)
        # Only a handler comes twice by itself, and then after another task.
        use, self._last_task = ((*use, self._last_task), self._last_task) if task.handler else (use, use)
        while use in self._by_use:
            self._by_use.popitem()
        self._by_use[use] = finished
        if self._taken_back:
            self._added_since[key_of(task)] += 1

    def drop(self, gone: Container[FinishedTask], forget: bool = False) -> None:
        dropped = (one for one in self._by_use.values() if one in gone)
        self._taken_back, self._added_since = [] if forget else [*dropped, *self.taken_back()], Counter()
        self._by_use = {use: one for use, one in self._by_use.items() if one not in gone}
        self._last_task = next(
            (use for use, one in reversed(self._by_use.items()) if not one.task.handler), ()
        )

    def in_order(self) -> list[FinishedTask]:
        return list(self._by_use.values())

    def taken_back(self) -> list[FinishedTask]:
        """The passes that a rewind has dropped, and that have not run again."""
        repeats, left = self._added_since.copy(), []
        for one in self._taken_back:
            repeats[key := key_of(one.task)] -= 1
            left += [one] if repeats[key] < 0 else []
        return left


def next_like(task: TaskInfo, finished: list[FinishedTask]) -> int | None:
    """The place of the task's old pass, or of one before it that may not be passed over."""
    key = key_of(task)
    for place, old in enumerate(finished):
        if key_of(old.task) == key or old.is_limit or not old.is_accepted:
            return place
        if task.handler and not old.task.handler and old.has_touched_host:
            break
    return None
