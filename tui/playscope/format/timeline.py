"""The wording of the answers about earlier tasks."""

from __future__ import annotations

from rich.text import Text

from playscope.format.text import some
from playscope.format.wording import (
    NAME,
    QUIET,
    WARNING,
    Lines,
    change,
    indented,
    level,
    location,
    spaced,
    status,
    table,
    variable,
    word,
)
from playscope_engine.api.answers import EarlierTask, ExplainAnswer
from playscope_engine.api.timeline import TimelineAnswer, TimelineRow


def timeline(answer: TimelineAnswer) -> Lines:
    if not answer["timeline"]:
        yield word(f"{answer['host']} has run no task yet.")
    yield from table(
        [
            word("▶" if row["number"] == answer["in_view"] else None, NAME),
            word(row["number"], QUIET),
            status(row["status"]),
            spaced(word(row["role"]), word(row["task"], NAME), gap=" : "),
            location(row),
            _remark(row),
        ]
        for row in answer["timeline"]
    )


def used_by(tasks: list[EarlierTask]) -> Lines:
    if tasks:
        yield word(f"Already used by {some([task['task'] for task in tasks], 4)}.", WARNING)


def trail(answer: ExplainAnswer) -> Lines:
    if not answer.get("trail"):
        return
    yield word("Before this (`goto N` shows one):", NAME)
    yield from indented(
        table(
            [
                word(step["number"], QUIET),
                status(step["status"]),
                word(step["task"], NAME),
                location(step),
                word(", ".join(step["links"]), WARNING),
            ]
            for step in answer["trail"]
        )
    )
    if answer["suspects"]:
        yield word("Suspects, the likeliest first:", NAME)
    for each in answer["suspects"]:
        yield from indented(
            [spaced(word(each["name"], NAME), change(each))] if "was" in each else variable(each)
        )
        where = spaced(location(each) or level(each), word(f"in {each['task']}", QUIET), gap="  ")
        yield from indented([where, word(each["suspect"], WARNING)], "    ")


def _remark(row: TimelineRow) -> Text:
    remarks = ["handler"] * row["handler"] + ["ignored"] * row["ignored"]
    if row["notified"]:
        remarks.append(f"notified {some(row['notified'])}")
    return word(", ".join(remarks), QUIET)
