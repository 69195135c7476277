"""The wording of the answers about earlier tasks."""

from __future__ import annotations

from rich.text import Text

from playscope.format.text import some
from playscope.format.wording import NAME, QUIET, Lines, location, spaced, status, table, word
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


def _remark(row: TimelineRow) -> Text:
    remarks = ["handler"] * row["handler"] + ["ignored"] * row["ignored"]
    if row["notified"]:
        remarks.append(f"notified {some(row['notified'])}")
    return word(", ".join(remarks), QUIET)
