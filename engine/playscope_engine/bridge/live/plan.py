"""The plan of a run. Reading it loads files and plugins, so it belongs in a process of its own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from playscope_engine.bridge.compat import internals
from playscope_engine.bridge.project import prediction
from playscope_engine.bridge.project.planning import ProjectPlan
from playscope_engine.bridge.project.predictor import Predictor
from playscope_engine.bridge.project.project_target import ProjectTarget
from playscope_engine.bridge.project.walk import Walk
from playscope_engine.bridge.project.writers import writers_at
from playscope_engine.bridge.readonly.looking import looking
from playscope_engine.model.plan import Step, route_of
from playscope_engine.model.tasks import CHANGES_HOSTS, TaskInfo, short_name


class LivePlan(ProjectPlan):
    """`started` has the hosts of each play that has begun, by its id. `at` is the task that the run is at."""

    def __init__(
        self, target: ProjectTarget, host: str | None, started: dict[str, list[str]], at: TaskInfo | None
    ) -> None:
        super().__init__(target)
        self._at, may_regroup = at, False
        with looking():
            for play in target.plays:
                with prediction.within(play, target.loader):
                    pattern = prediction.hosts_of(target.manager, play)
                matched = prediction.matching_hosts(target.inventory, pattern)
                allowed = prediction.matching_hosts(target.inventory, pattern, ignore_limits=False)
                begun = started.get(internals.uuid(play))
                # Under `serial`, later batches have not begun.
                members = allowed if begun is None or play.serial else begun
                walk = Walk(
                    target.manager,
                    play,
                    members,
                    host if host in members else next(iter(members), host),
                    written=(),
                )
                is_open = begun is None and (pattern is None or may_regroup)
                self.add(walk, members, [*({*matched} - {*allowed})], pattern, is_open)
                may_regroup |= any(short_name(one.task.action) in CHANGES_HOSTS for one in walk.visits)

    def at(self, step: Step, host: str, work: Callable[[Predictor], Any]) -> Any:
        target, visit, now = self.target, self.visits[step], self._at and route_of(self._at)
        first = next((index for index, one in enumerate(self.steps) if route_of(one.task) == now), 0)
        pending: dict[str, str] = {}
        for earlier in self.steps[first : self.steps.index(step)]:
            names = [
                name
                for one in writers_at(self.visits[earlier], host, target.origins.files, target.manager)
                for name in one.names
            ]
            names += ["groups", "group_names"] * (short_name(earlier.task.action) in CHANGES_HOSTS)
            pending |= {
                name: f"{name}, which the task at {earlier.task.file}:{earlier.task.line} may set"
                for name in names
            }
        with prediction.within(visit.play, target.loader):
            scope = prediction.quick_scope(target.manager, visit.play, host, visit.task)
            return work(Predictor(scope, lambda name, _: pending.get(name)))
