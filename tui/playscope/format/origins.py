"""The wording of answers that say where values come from."""

from __future__ import annotations

from rich.text import Text

from playscope.format import wording
from playscope.format.findings import findings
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
from playscope_engine.api import answers

_LONGEST_RAW_VALUE = 200


def why_everywhere(answer: answers.WhyAnswer) -> Lines:
    """For each group of hosts: the value in each play, where those differ, and then the whole answer."""
    for group in answer.get("groups") or [answer]:
        lines = [*_plays(group), *why(group)]
        if "groups" in answer:
            yield word(f"{some(group['hosts'], 10)}:", NAME)
        yield from indented(lines) if "groups" in answer else lines


def _plays(answer: answers.WhyAnswer) -> Lines:
    equal: dict[str, list[answers.PlayValue]] = {}
    for play in sorted(answer.get("plays", []), key=lambda play: not play["defined"]):
        equal.setdefault(repr({**play, "play": 0, "name": ""}), []).append(play)
    if len(equal) < 2:
        return
    for first, *others in equal.values():
        numbers = some([str(play["play"]) for play in (first, *others)], 12)
        plays = word(f"plays {numbers}:" if others else f"play {numbers} ({first['name']}):", NAME)
        is_known = first["defined"] and not (first.get("deferred") or first.get("problem"))
        value = (
            inline(first["value"])
            if is_known
            else word("no value yet" if first["defined"] else "undefined", QUIET)
        )
        value.truncate(_LONGEST_RAW_VALUE, overflow="ellipsis")
        yield spaced(
            plays,
            value,
            location(first),
            word("(in doubt)" if first["in_doubt"] else None, WARNING),
            gap="  ",
        )
    yield Text(f"\nAt the start of play {answer['play']}:" if answer["play"] else "")


def _winner(answer: answers.WhyAnswer | answers.LadderAnswer) -> Text:
    return word("may win", WARNING) if answer.get("in_doubt") else word("wins", GOOD)


def why(answer: answers.WhyAnswer) -> Lines:
    yield from wording.variable(answer)
    uses = answer["uses"]
    yield from indented(_chain(answer), "│ " if uses else "  ")
    for index, use in enumerate(uses, 1):
        first, *rest = why(use)
        last = index == len(uses)
        yield Text.assemble("└─ " if last else "├─ ", ("uses ", QUIET), first)
        yield from indented(rest, "   " if last else "│  ")
    yield from findings(answer.get("findings", ()))


def _chain(answer: answers.WhyAnswer) -> Lines:
    definitions, wins = answer["definitions"], answer["defined"]
    marked = [
        *((_winner(answer) if wins else word("loses"), each) for each in definitions[:1]),
        *((word("loses", WARNING), each) for each in definitions[1:]),
        *((word("popped", QUIET), each) for each in answer.get("popped") or []),
        *((word("hidden by", BAD), each) for each in filter(None, [answer.get("hidden_by")])),
    ]
    rows = table([mark, location(each), level(each), _raw(each)] for mark, each in marked)
    indent = " " * (max((len(mark) for mark, _ in marked), default=0) + 2)
    for row, (_, definition) in zip(rows, marked, strict=True):
        yield spaced(row, _type(answer) if wins and definition is definitions[0] else None, gap="  ")
        if definition.get("because"):
            yield from indented(wording.paragraph(definition["because"], QUIET), indent)
    for other in answer.get("elsewhere") or []:
        yield spaced("defined out of this scope:", location(other), level(other), gap="  ")
        if other["because"]:
            yield from indented(wording.paragraph(other["because"], QUIET))
    for writer in answer.get("writers") or []:
        action = word(f"({writer['action']})", QUIET) if "action" in writer else None
        source = spaced("from", location(writer["loads"])) if writer.get("loads") else None
        yield spaced("set by a task:", location(writer), word(writer["task"]), action, source, gap="  ")
    yield from _similar(answer)
    for note in answer.get("notes", []):
        yield from wording.sentence("note", note, WARNING)


def _type(answer: answers.Variable) -> Text:
    return word(f"({kind})" if (kind := answer.get("type")) else None, QUIET)


def _raw(definition: answers.Definition) -> Text:
    raw = inline(definition["raw"])
    raw.truncate(_LONGEST_RAW_VALUE, overflow="ellipsis")
    return raw


def _similar(answer: answers.Variable) -> Lines:
    if answer.get("similar"):
        yield Text(f"similar names: {some(answer['similar'])}")


def ladder(answer: answers.LadderAnswer) -> Lines:
    yield from wording.variable(answer)
    rows = []
    for rung in answer["rungs"]:
        if not rung["definitions"]:
            rows.append([word(rung["title"], QUIET), word("-", QUIET), Text(), Text()])
        for each in rung["definitions"]:
            mark = _winner(answer) if each.get("wins") else word("loses", WARNING)
            mark = word("popped", QUIET) if each["popped"] else mark
            rows.append([word(rung["title"], NAME), mark, location(each), _raw(each)])
    yield from indented(table(rows))


def history(answer: answers.HistoryAnswer) -> Lines:
    if not answer["changes"]:
        yield Text("No task has changed it on this host.")
    yield from table(
        [word(each["task"], NAME), level(each), location(each), inline(each["value"])]
        for each in answer["changes"]
    )


def explain(answer: answers.ExplainAnswer) -> Lines:
    if answer["condition"]:
        yield from wording.sentence("false", answer["condition"], WARNING)
    if not answer["variables"]:
        yield Text("This task uses no variables.")
    for each in answer["variables"]:
        if "was" in each:
            yield spaced(word(each["name"], NAME), wording.change(each))
        else:
            yield from wording.variable(each)
        used = word(f"used in {some(each['used_in'])}", QUIET) if each["used_in"] else None
        if origin := spaced(location(each), level(each), used, _type(each), gap="  "):
            yield from indented([origin])
        if each["suspect"]:
            yield from indented(wording.sentence("suspect", each["suspect"], WARNING))
        yield from indented(_similar(each))
    for read in answer["files"]:
        yield spaced(word("reads", QUIET), word(read["file"], PLACE))
    yield from findings(answer["findings"])


def layers(answer: answers.LayersAnswer) -> Lines:
    yield from table(
        [
            word(each["level"], QUIET if each["popped"] else NAME),
            word(_popped(each), WARNING),
            word(each["file"], PLACE) if each["file"] else word(each["owner"]),
            word(some(each["names"], 4), QUIET),
        ]
        for each in answer["layers"]
    )


def _popped(layer: answers.ListedLayer) -> str | None:
    if layer["popped"]:
        return "popped"
    return f"popped: {some(layer['popped_names'], 3)}" if layer.get("popped_names") else None


def shadowed(answer: answers.ShadowedAnswer) -> Lines:
    found = answer["shadowed"]
    for each in found:
        where = location(each) or level(each)
        yield Text.assemble(where, ": ", word(each["name"], NAME), " never wins")
        winners = table([Text("loses to"), location(by), level(by)] for by in each["by"])
        yield from indented(winners)
        yield from indented(wording.paragraph(each["because"], QUIET))
    if any(each["level"] == "role-defaults" for each in found):
        yield Text("`check` leaves out overridden role defaults, and finds other mistakes too.", QUIET)
    yield Text(f"{counted(len(found), 'definition')} can never win." if found else "Nothing is shadowed.")
