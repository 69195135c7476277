"""The plan of a project that Ansible has loaded."""

from __future__ import annotations

import os
import re
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

from playscope_engine.bridge import compat
from playscope_engine.bridge.project.predictor import Predictor
from playscope_engine.bridge.project.project_target import ProjectTarget
from playscope_engine.bridge.project.task_rules import TaskRules
from playscope_engine.bridge.project.task_scope import task_scope
from playscope_engine.bridge.project.walk import Visit, Walk
from playscope_engine.model.plan import Plan, PlannedPlay, Predicted, Step
from playscope_engine.model.values import scalars


class ProjectPlan(Plan):
    def __init__(self, target: ProjectTarget) -> None:
        super().__init__([])
        self.target = target
        self.visits: dict[Step, Visit] = {}
        self._has_started = False

    def add(
        self, walk: Walk, members: list[str], matched: list[str], pattern: list[str] | None, is_open: bool
    ) -> None:
        """The next play. `matched` are the hosts of its pattern, whatever --limit says."""
        target, steps = self.target, dict[Visit | None, Step]()
        rules = TaskRules(target.origins, target.manager, walk, self._has_started)
        self._has_started = self._has_started or (bool(members) and rules.start is not None)
        hosts = rules.hosts().having(",".join(pattern or map(str, scalars(walk.play.hosts))))
        beyond = sorted({*matched} - {*members})
        play = PlannedPlay(len(self.plays) + 1, str(walk.play.get_name()), hosts, members, beyond, is_open)
        for visit in walk.visits:
            info = target.origins.tasks.info(visit.task, visit.play)
            steps[visit] = step = Step(info, play, steps.get(visit.include), partial(rules.of, visit))
            self.visits[step] = visit
        play.steps = list(steps.values())
        self.plays.append(play)

    @abstractmethod
    def at(self, step: Step, host: str, work: Callable[[Predictor], Any]) -> Any:
        """What `work` makes of the host's variables as they will be before the step."""

    def conditions(self, step: Step, host: str) -> list[Predicted]:
        task = self.visits[step].task

        def work(predictor: Predictor) -> list[Predicted]:
            passes = [predictor.with_variables(item) for item in predictor.items(task).value or [{}]]
            found = []
            for condition in task.when:
                outcomes = [one.holds(condition) for one in passes]
                found.append(max(outcomes, key=lambda one: (bool(one.value), bool(one.needs))))
                passes = [
                    one for one, holds in zip(passes, outcomes, strict=True) if holds.value or holds.needs
                ] or passes
            return found

        return list(self.at(step, host, work)) if task.when else []

    def has_items(self, step: Step, host: str) -> Predicted:
        found: Predicted = self.at(step, host, lambda predictor: predictor.items(self.visits[step].task))
        return found

    def is_loaded(self, step: Step, host: str) -> Predicted:
        assert step.include
        include, visit = self.visits[step.include].task, self.visits[step]
        if not is_named_by_template(include):
            return Predicted(True)
        found: Predicted = self.at(step.include, host, lambda predictor: names_loaded(predictor, include))
        return found if found.needs else Predicted(is_among(visit, found.value))

    def name_of(self, step: Step, host: str) -> str:
        visit = self.visits[step]
        scope = task_scope(self.target.manager, visit.play, host, visit.task)
        return str(scope.look(step.task.name).value or step.task.name)


def _naming(include: Any) -> list[Any]:
    return [
        include.args[key]
        for key in ("_raw_params", "file", "name", "role", "tasks_from")
        if key in include.args
    ]


def is_named_by_template(include: Any) -> bool:
    return any(map(compat.is_template, _naming(include)))


def names_loaded(predictor: Predictor, include: Any) -> Predicted:
    """For each item of the include, the parts of its name."""
    items = predictor.items(include)
    named = [predictor.with_variables(item).value(_naming(include)) for item in items.value or ()]
    return next((one for one in (items, *named) if one.needs), Predicted([one.value for one in named]))


def is_among(visit: Visit, named: list[list[Any]]) -> bool:
    """Whether the task lies in a file or role that its include names."""
    return any(
        all(os.path.basename(str(part).strip()) in _words(visit.loaded) for part in parts) for parts in named
    )


def _words(loaded: str) -> list[str]:
    return [os.path.basename(word) for word in (loaded, *re.split(r"[\s']", loaded))]
