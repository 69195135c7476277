"""The plan of a project without a run."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from playscope_engine.bridge.project.knowing import Knowing
from playscope_engine.bridge.project.planning import ProjectPlan
from playscope_engine.bridge.project.project_target import ProjectTarget
from playscope_engine.bridge.static.foresight import Foresight
from playscope_engine.model.plan import Step


class StaticPlan(ProjectPlan):
    def __init__(self, target: ProjectTarget, foresight: Foresight, host: str) -> None:
        super().__init__(target)
        self._foresight = foresight
        for play in foresight.plays:
            self.add(foresight.walk(play, host), play.hosts, play.matched, play.pattern, play.is_open)

    def at(self, step: Step, host: str, work: Callable[[Knowing], Any]) -> Any:
        return self._foresight.ask(self._foresight.plays[step.play.number - 1], self.visits[step], host, work)
