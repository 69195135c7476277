"""A task on one host, from being queued until Ansible has processed its result."""

from __future__ import annotations

import contextlib
import copy
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from playscope_engine.bridge import compat
from playscope_engine.bridge.compat import Result, internals
from playscope_engine.bridge.live.earlier_attempts import EarlierAttempts
from playscope_engine.bridge.origins.journal import Writing
from playscope_engine.bridge.project import details
from playscope_engine.bridge.readonly.looking import looking
from playscope_engine.model.finished_tasks import FinishedTask
from playscope_engine.model.inputs import Destination, Inputs
from playscope_engine.model.tasks import BAD, Outcome, Status, TaskInfo
from playscope_engine.session import interrupts


class Delivered(NamedTuple):
    """A result without its host and task, cheap to make and to keep."""

    status: Status
    data: Mapping[str, Any]
    items: list[tuple[Status, dict[str, Any]]]
    no_log: bool

    def outcome(self) -> Outcome:
        with looking():
            data = compat.native(self.data)
            items = [details.item_of(*item) for item in self.items]
            for item, shown in zip(items, data.get("results", ()) if items else (), strict=False):
                item.data = shown
            diffs = [one["diff"] for one in (data, *(item.data for item in items)) if one.get("diff")]
            diff = "".join(internals.diff_text(copy.deepcopy(one)) for one in diffs)
        plain_diff = re.sub(r"\x1b\[[\d;]*m", "", diff) or None
        return Outcome(self.status, data, no_log=self.no_log, items=items, diff=plain_diff)


@dataclass(eq=False)
class Attempt:
    host: Any
    # As the strategy gave it, without edits.
    task: Any
    info: TaskInfo
    play_context: Any
    # As first queued: from 2.21 `linear` overwrites it on the task afterwards.
    run_once: Any
    earlier: EarlierAttempts = field(default_factory=EarlierAttempts)
    number: int = 1
    # With the edits: what the worker got.
    queued: Any = None
    worker: Any = None
    # Kept apart, because Ansible closes a worker that has ended.
    pid: int | None = None
    result: Result | None = None
    # Why the result is held, if it is.
    reason: str | None = None
    # Why a task that has succeeded so far will fail: an include, or one whose result Ansible cannot process.
    problem: str | None = None
    missing_handlers: list[str] = field(default_factory=list)
    # What Ansible raised when it processed the result.
    error: Exception | None = None
    is_trial: bool = False
    is_skipped_by_user: bool = False
    cancelled: bool = False
    ignored: bool = False
    # What the next attempt takes along, once a redo has been asked for.
    redo: EarlierAttempts | None = None
    # What the worker's action was given.
    inputs: list[Inputs] = field(default_factory=list)
    # An earlier run's pass, whose result is to stand for this one; and why the worker found that it cannot.
    reusing: FinishedTask | None = None
    difference: str | None = None
    # Where an earlier run's pass made changes, if their handlers have not run.
    unhandled: list[Destination] = field(default_factory=list)
    # It counts as changed only for that reason.
    notifies_again: bool = False

    @property
    def is_reused(self) -> bool:
        return bool(self.reusing and self.inputs and not self.difference)

    @property
    def status(self) -> Status:
        assert self.result
        return "failed" if self.problem else self.result.status

    @property
    def tolerated(self) -> bool:
        assert self.result
        return self.status in BAD and (self.ignored or (not self.problem and self.result.tolerated))

    @property
    def ends_run(self) -> bool:
        """Whether accepting the result does."""
        return bool(self.missing_handlers or self.error)

    @property
    def refused_items(self) -> set[int]:
        """The places of the loop items that the problem is about."""
        assert self.result
        return {
            index
            for index, part in enumerate(self.result.items if self.problem else ())
            if not self.missing_handlers or any(name in self.missing_handlers for name in part.notifications)
        }

    def set_problem(self, problem: str | None) -> None:
        self.problem = problem
        vars(self).pop("_outcome", None)

    def cancel(self) -> None:
        self.cancelled = True
        # The worker may have ended just now, its result not yet seen.
        with contextlib.suppress(OSError, ValueError):
            if self.worker and self.worker.is_alive():
                os.kill(self.worker.pid, interrupts.SIGNAL)

    def ignore(self) -> None:
        assert self.result
        parts = (self.result, *self.result.items)
        self.ignored, self.error = True, None
        if self.missing_handlers:
            # The task itself has succeeded, so its facts and its other notifications stand.
            for part in parts:
                part.notify_only([name for name in part.notifications if name not in self.missing_handlers])
            self.missing_handlers = []
            self.set_problem(None)
            return
        if self.problem:
            for part in parts:
                part.fail(self.problem)
        self.result.tolerate()

    def writing(self) -> Writing:
        assert self.result
        return Writing(self.result, self.info, str(self.result.task.name or self.info.name), self.queued.args)

    def outcome(self) -> Outcome:
        outcome = copy.copy(self._outcome)
        outcome.held, outcome.ignored = self.reason is not None, self.tolerated
        return outcome

    @cached_property
    def _outcome(self) -> Outcome:
        return self.delivered().outcome()

    def delivered(self) -> Delivered:
        assert self.result
        data = self.result.data
        if self.problem:
            data = {**data, "failed": True, "msg": self.problem}
        parts = [] if self.problem else [(part.status, part.data) for part in self.result.items]
        return Delivered(self.status, data, parts, self.result.no_log)
