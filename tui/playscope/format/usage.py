"""The wording of `uses` and `check`."""

from __future__ import annotations

import json

from rich.text import Text

from playscope.format.text import counted
from playscope.format.wording import (
    NAME,
    QUIET,
    WARNING,
    Lines,
    indented,
    location,
    paragraph,
    sentence,
    table,
    word,
)
from playscope_engine.api.usage import CheckAnswer, Read, UsesAnswer


def uses(answer: UsesAnswer) -> Lines:
    name, reads, tasks = word(answer["name"], NAME), answer["reads"], answer["tasks"]
    if reads:
        yield Text.assemble(name, f" is read on {counted(len(reads), 'line')}:")
        yield from indented(_reads(reads))
        yield Text(f"It reaches {counted(len(tasks), 'task')}:" if tasks else "It reaches no task.")
    else:
        yield Text.assemble(
            "Nothing ", "in this playbook " if answer["elsewhere"] else "", "reads ", name, "."
        )
    yield from indented(
        table(
            ([location(one), word(one["task"]), word(_through(one["through"]), QUIET)] for one in tasks),
            widest=48,
        )
    )
    if answer["elsewhere"]:
        yield Text("Read in files that this playbook does not come to:")
        yield from indented(_reads(answer["elsewhere"]))
    yield from _notes(answer["notes"])


def check(answer: CheckAnswer) -> Lines:
    if "sarif" in answer:
        yield from paragraph(json.dumps(answer["sarif"], indent=2))
        return
    found = answer["findings"]
    for one in found:
        where = [location(one), Text(": ")] if one["file"] else []
        yield Text.assemble(
            *where, word(one["kind"], WARNING), ": ", Text(" ").join(paragraph(one["message"]))
        )
    yield from _notes(answer["notes"])
    total = counted(len(found), "new finding" if "known" in answer else "finding")
    summary = [f"{total}." if found else f"No {total.partition(' ')[2]}."]
    if answer.get("known"):
        summary.append(
            f"The baseline covers {answer['known']} more."
            if found
            else f"The baseline covers {answer['known']}."
        )
    if answer.get("gone"):
        summary.append(f"{answer['gone']} of its entries can go.")
    yield Text(" ".join(summary))


def _reads(reads: list[Read]) -> Lines:
    return table(
        [
            location({"file": one["file"], "line": one["line"]}),
            word(one["within"] and f"in {one['within']}"),
            word("perhaps: the name is computed" if one["computed"] else None, QUIET),
        ]
        for one in reads
    )


def _through(steps: list[str]) -> str | None:
    return f"through {' → '.join(steps)}" if steps else None


def _notes(notes: list[str]) -> Lines:
    for note in notes:
        yield from sentence("note", note, QUIET)
