"""A recording's visits, as each host's passes."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator

from playscope_engine.model.passes import Pass, Passes
from playscope_engine.model.target import Target
from playscope_engine.model.tasks import short_name
from playscope_engine.replay.replay_target import ReplayTarget
from playscope_engine.replay.timeline import Timeline


class RecordedPasses(Passes):
    def __init__(self, target: ReplayTarget, timeline: Timeline) -> None:
        self._target = target
        self._visits = timeline.visits

    def of(self, host: str) -> list[Pass]:
        passes = []
        for index, visit in enumerate(self._visits[: self._target.index + self._target.is_after]):
            if host in visit.starts and visit.rewound.get(host, math.inf) > self._target.position:
                result, is_meta = visit.results.get(host), short_name(visit.task.action) == "meta"
                ignored = host in visit.ignored or bool(result and result["tolerated"])
                status = result["status"] if result else "ok" if is_meta else "running"
                notified = None if status == "changed" else ()
                passes.append(Pass(index, index + 1, host, visit.task, status, ignored, notified))
        return passes

    @contextlib.contextmanager
    def as_of(self, one: Pass, with_later_edits: bool = False) -> Iterator[Target]:
        present = self._target.index, self._target.is_after
        try:
            self._target.move(one.index, after=True)
            yield self._target
        finally:
            self._target.move(*present)
