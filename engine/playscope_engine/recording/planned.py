"""The plan in a recording, so that a replay can say why a task is not in it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from playscope_engine.api.findings import finding
from playscope_engine.model.plan import Keyword, Plan, PlannedPlay, Rules, Step
from playscope_engine.model.tasks import TaskInfo
from playscope_engine.recording import entries
from playscope_engine.recording.entries import Damaged
from playscope_engine.recording.reader import task_info

_SINGLE = ("loop", "run_once", "check_mode", "section", "rescuer", "repeats", "hidden_by")


def fields_of(
    play: PlannedPlay,
    task_fields: Callable[[TaskInfo], Mapping[str, Any]],
    number_of: Callable[[str], int],
    is_secret: Callable[[str | None], bool],
) -> dict[str, Any]:
    """`number_of` gives what stands for an id. Of a secret file's expressions, only the place is kept."""

    def keyword(name: str, one: Keyword) -> dict[str, Any]:
        value = number_of(one.value) if name == "rescuer" else one.value
        text = (
            "…"
            if name in ("when", "loop") and is_secret(one.file)
            else str(value)
            if value or name == "when"
            else ""
        )
        return {"keyword": name, "text": text, "file": one.file, "line": one.line}

    def step(one: Step) -> dict[str, Any]:
        rules = one.rules
        keywords = [keyword(name, value) for name in _SINGLE if (value := getattr(rules, name))]
        keywords += (keyword("when", condition) for condition in rules.conditions)
        keywords += (
            (keyword("notify", rules.notify.having(name)) for name in rules.notify.value)
            if rules.notify
            else ()
        )
        return {
            "task": task_fields(one.task),
            "include": indexes[one.include] if one.include else None,
            "keywords": keywords,
            "left_out": [
                {"keyword": why["kind"], "text": why["message"], "file": why["file"], "line": why["line"]}
                for why in rules.left_out
            ],
            "ends": rules.ends,
            "never_changes": rules.never_changes,
            "listens_to": rules.listens_to,
        }

    indexes = {one: index for index, one in enumerate(play.steps)}
    return {
        "name": play.name,
        "hosts": keyword("hosts", play.hosts),
        "members": play.members,
        "beyond_limit": play.beyond_limit,
        "steps": list(map(step, play.steps)),
    }


def plan_of(planned: list[entries.Planned], note_end: Callable[[entries.Task], None]) -> Plan:
    plays = []
    for number, entry in enumerate(planned, 1):
        play = PlannedPlay(
            number, entry["name"], _keyword(entry["hosts"]), entry["members"], entry["beyond_limit"]
        )
        for one in entry["steps"]:
            include = one["include"]
            if include is not None and not 0 <= include < len(play.steps):
                raise Damaged("a task lies in an include that does not come before it")
            note_end(one["task"])
            outer = None if include is None else play.steps[include]
            play.steps.append(Step(task_info(one["task"]), play, outer, partial(_rules, one)))
        plays.append(play)
    return Plan(plays)


def _keyword(entry: entries.Keyword) -> Keyword:
    return Keyword(entry["text"] or None, entry["file"], entry["line"])


def _rules(entry: entries.PlannedTask) -> Rules:
    def named(name: str) -> list[Keyword]:
        return [_keyword(one) for one in entry["keywords"] if one["keyword"] == name]

    notified = named("notify")
    rules = Rules(
        left_out=[
            finding(one["keyword"], one["text"], one["file"], one["line"]) for one in entry["left_out"]
        ],
        conditions=named("when"),
        ends=entry["ends"],
        notify=notified[0].having([str(one.value) for one in notified]) if notified else None,
        never_changes=entry["never_changes"],
        listens_to=entry["listens_to"],
    )
    single: dict[str, Any] = {name: one for name in _SINGLE for one in named(name)}
    return replace(rules, **single)
