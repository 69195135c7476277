"""Asks the engine whether a step's goal is met, and puts what it said into words."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass

from playscope.format.text import one_line, place
from playscope.format.wording import level
from playscope.learn.lesson import Step
from playscope.learn.loader import names_layer
from playscope.learn.run import Run
from playscope_engine.api import answers
from playscope_engine.api.answers import Definition, WhyAnswer
from playscope_engine.api.levels import TITLES
from playscope_engine.api.requests import Answer


@dataclass(frozen=True)
class Reading:
    """The answers to `why` for the step's variable, and to `eval` for its `until`."""

    asked_why: Answer | None
    until: Answer | None

    @property
    def why(self) -> WhyAnswer | None:
        return answers.WHY.read(self.asked_why) if self.asked_why else None

    @property
    def definitions(self) -> list[Definition]:
        return self.why["definitions"] if self.why else []

    def added_since(self, start: Reading) -> list[Definition]:
        return [each for each in self.definitions if _identity(each) not in map(_identity, start.definitions)]

    def meets(self, step: Step, start: Reading) -> bool:
        # A path can be undefined although a lower mapping has it.
        winners = self.definitions[:1] if self.why and self.why["defined"] else []
        until = answers.EVAL.read(self.until) if self.until else None
        return (
            (not step.wins or any(names_layer(step.wins, each["level"], each["file"]) for each in winners))
            and (not step.push or any(each["level"] == step.push for each in self.added_since(start)))
            and (not step.until or (until is not None and until.get("value") is True))
        )

    def describe(self) -> str:
        """Such as: port is 80, from group_vars/web.yml:3."""
        if not self.why:
            return ""
        name = self.why["name"]
        if not self.why["defined"] or not self.definitions:
            return f"{name} is {one_line(self.why['value']) if self.why['defined'] else 'undefined'}."
        if self.why.get("problem") or self.why.get("deferred"):
            return f"{name} comes from {self._origin()}."
        value, raw = self.why["value"], self.definitions[0]["raw"]
        if isinstance(value, dict) and isinstance(raw, dict) and value.keys() > raw.keys():
            return f"{name} is {one_line(value)}, merged from several layers."
        return f"{name} is {one_line(value)}, from {self._origin()}."

    def _origin(self) -> str:
        winner = self.definitions[0]
        where, title = place(winner["file"], winner["line"]), TITLES[winner["level"]]
        if not where:
            return level(winner).plain
        # The path of a file of variables says what it is. That of a playbook does not.
        return where if {"group_vars", "host_vars", "defaults"} & {*where.split("/")} else f"{title}, {where}"


def read(run: Run, step: Step) -> asyncio.Future[Reading]:
    """The questions are sent now, so they are answered before the learner's next command."""
    why = run.ask(f"why {step.variable}") if step.variable else None
    until = run.ask(f"eval true if ({step.until}) else false") if step.until else None

    async def collect() -> Reading:
        return Reading(await why if why else None, await until if until else None)

    return asyncio.ensure_future(collect())


def _identity(definition: Definition) -> tuple[object, ...]:
    return definition["layer"], definition["raw"]
