"""The wording of answers that say where values come from."""

from __future__ import annotations

from rich.text import Text

from playscope.format import wording
from playscope.format.text import counted, some
from playscope.format.wording import (
    BAD,
    GOOD,
    NAME,
    PLACE,
    QUIET,
    WARNING,
    Lines,
    indented,
    inline,
    level,
    location,
    spaced,
    table,
    word,
)
from playscope_engine.api.protocol import Json

_LONGEST_RAW_VALUE = 200


def why(answer: Json) -> Lines:
    yield from wording.variable(answer)
    uses = answer.get("uses") or []
    yield from indented(_chain(answer), "│ " if uses else "  ")
    for index, use in enumerate(uses, 1):
        first, *rest = why(use)
        last = index == len(uses)
        yield Text.assemble("└─ " if last else "├─ ", ("uses ", QUIET), first)
        yield from indented(rest, "   " if last else "│  ")


def _chain(answer: Json) -> Lines:
    definitions = answer.get("definitions") or []
    wins = bool(answer.get("defined", True))
    marked = [
        *((word("wins", GOOD) if wins else word("loses"), each) for each in definitions[:1]),
        *((word("loses", WARNING), each) for each in definitions[1:]),
        *((word("popped", QUIET), each) for each in answer.get("popped") or []),
        *((word("hidden by", BAD), each) for each in filter(None, [answer.get("hidden_by")])),
    ]
    rows = table([mark, location(each), level(each), _raw(each)] for mark, each in marked)
    indent = " " * (max((len(mark) for mark, _ in marked), default=0) + 2)
    for row, (_, definition) in zip(rows, marked, strict=True):
        yield row
        if definition.get("because"):
            yield from indented(wording.paragraph(definition["because"], QUIET), indent)
    for other in answer.get("elsewhere") or []:
        yield spaced("defined out of this scope:", location(other), level(other), gap="  ")
        if other.get("because"):
            yield from indented(wording.paragraph(other["because"], QUIET))
    for writer in answer.get("writers") or []:
        action = word(f"({writer['action']})", QUIET) if writer.get("action") else None
        source = spaced("from", location(writer["loads"])) if writer.get("loads") else None
        yield spaced("set by a task:", location(writer), word(writer.get("task")), action, source, gap="  ")
    yield from _similar(answer)
    for note in answer.get("notes") or []:
        yield from wording.sentence("note", note, WARNING)


def _raw(definition: Json) -> Text:
    if "raw" not in definition:
        return Text()
    raw = inline(definition["raw"])
    raw.truncate(_LONGEST_RAW_VALUE, overflow="ellipsis")
    return raw


def _similar(answer: Json) -> Lines:
    if answer.get("similar"):
        yield Text(f"similar names: {some(answer['similar'])}")


def ladder(answer: Json) -> Lines:
    yield from wording.variable(answer)
    rows = []
    for rung in answer["rungs"]:
        if not rung["definitions"]:
            rows.append([word(rung["title"], QUIET), word("-", QUIET), Text(), Text()])
        for each in rung["definitions"]:
            mark = word("wins", GOOD) if each.get("wins") else word("loses", WARNING)
            mark = word("popped", QUIET) if each.get("popped") else mark
            rows.append([word(rung["title"], NAME), mark, location(each), _raw(each)])
    yield from indented(table(rows))


def history(answer: Json) -> Lines:
    if not answer["changes"]:
        yield Text("No task has changed it on this host.")
    yield from table(
        [word(each.get("task"), NAME), level(each), location(each), inline(each.get("value"))]
        for each in answer["changes"]
    )


def explain(answer: Json) -> Lines:
    if answer.get("condition"):
        yield from wording.sentence("false", answer["condition"], WARNING)
    if not answer["variables"]:
        yield Text("This task uses no variables.")
    for each in answer["variables"]:
        if "was" in each:
            yield spaced(word(each["name"], NAME), wording.change(each))
        else:
            yield from wording.variable(each)
        used = word(f"used in {some(each['used_in'])}", QUIET) if each.get("used_in") else None
        if origin := spaced(location(each), level(each), used, gap="  "):
            yield from indented([origin])
        if each.get("suspect"):
            yield from indented(wording.sentence("suspect", each["suspect"], WARNING))
        yield from indented(_similar(each))


def layers(answer: Json) -> Lines:
    yield from table(
        [
            word(each["level"], QUIET if each["popped"] else NAME),
            word(_popped(each), WARNING),
            word(each["file"], PLACE) if each.get("file") else word(each.get("owner")),
            word(some(each["names"], 4), QUIET),
        ]
        for each in answer["layers"]
    )


def _popped(layer: Json) -> str | None:
    if layer["popped"]:
        return "popped"
    return f"popped: {some(layer['popped_names'], 3)}" if layer.get("popped_names") else None


def shadowed(answer: Json) -> Lines:
    found = answer["shadowed"]
    for each in found:
        where = location(each) or level(each)
        yield Text.assemble(where, ": ", word(each["name"], NAME), " never wins")
        winners = table([Text("loses to"), location(by), level(by)] for by in each.get("by") or [])
        yield from indented(winners)
        if each.get("because"):
            yield from indented(wording.paragraph(each["because"], QUIET))
    yield Text(f"{counted(len(found), 'definition')} can never win." if found else "Nothing is shadowed.")
