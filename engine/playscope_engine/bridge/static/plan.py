"""The plan of a project without a run."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from playscope_engine.bridge.project.planning import ProjectPlan
from playscope_engine.bridge.project.predictor import Predictor
from playscope_engine.bridge.project.project_target import ProjectTarget
from playscope_engine.bridge.static.simulation import Simulation
from playscope_engine.model.plan import Step


class StaticPlan(ProjectPlan):
    def __init__(self, target: ProjectTarget, simulation: Simulation, host: str) -> None:
        super().__init__(target)
        self._simulation = simulation
        for play in simulation.plays:
            self.add(simulation.walk(play, host), play.hosts, play.matched, play.pattern, play.is_open)

    def at(self, step: Step, host: str, work: Callable[[Predictor], Any]) -> Any:
        return self._simulation.ask(
            self._simulation.plays[step.play.number - 1], self.visits[step], host, work
        )
