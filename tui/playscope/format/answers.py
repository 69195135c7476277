"""The human wording of stops and answers, for the prompt, scripts, `playscope why` and the console."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable

from rich.text import Text

from playscope.format import origins, wording
from playscope.format.text import block, some
from playscope.format.wording import (
    BAD,
    NAME,
    PLACE,
    QUIET,
    WARNING,
    Lines,
    indented,
    inline,
    location,
    paragraph,
    sentence,
    spaced,
    status,
    table,
    valued,
    word,
)
from playscope_engine.api import commands
from playscope_engine.api.protocol import Json

PROMPT = "(playscope) "
_MOST_HOST_ROWS = 30
# One long value must not push all the others out of view.
_WIDEST_VALUE_COLUMN = 48


def command_name(line: str) -> str:
    """The name of the command that a console line runs."""
    first = next(iter(line.split(None, 1)), "")
    return commands.BY_NAME.get(first, commands.BY_NAME["python"]).name


def describe(command_name: str, answer: Json) -> Text:
    """What to show for a command's answer. It is empty if there is nothing to say."""
    command = commands.BY_NAME.get(command_name)
    return _joined(_answer(command.name if command else command_name, answer))


def describe_stop(stop: Json) -> Text:
    return _joined(_stop(stop))


def describe_command(line: str) -> Text:
    """A script's line for its transcript, without any value that it assigns: that may be a password."""
    name = command_name(line)
    if name in ("set", "arg", "python"):
        line = re.sub(r"(?s)=.*", "=…", line)
    elif name == "push":
        line = re.sub(r"(?s)(\{|: ).*", r"\1…", line)
    return Text.assemble((PROMPT, QUIET), word(line, NAME))


def _joined(lines: Iterable[Text]) -> Text:
    return Text("\n").join(lines)


def _answer(name: str, answer: Json) -> Lines:
    if not answer.get("ok", True):
        yield from sentence("error", answer["error"], f"bold {BAD}")
        if answer.get("file"):
            yield spaced("  at", location(answer))
        return
    if answer.get("message"):
        yield from paragraph(answer["message"])
    if name in _BODIES:
        yield from _BODIES[name](answer)
    elif "value" in answer and not answer.get("message"):
        yield from _value(answer)
    for warning in answer.get("warnings") or []:
        yield from sentence("warning", warning, WARNING)
    if "stop" in answer:
        yield from _stop(answer["stop"])
    if "exit" in answer:
        yield Text(f"The run ended with code {answer['exit']['code']}.")


def _stop(stop: Json) -> Lines:
    task = spaced(word(stop.get("role")), word(stop.get("task")), gap=" : ")
    task.stylize(NAME)
    reason = Text.assemble("(", status(stop.get("reason")), ")")
    if task:
        yield spaced("Stopped", word(stop.get("when")), task, reason, location(stop))
    else:
        yield spaced("In play", word(stop["play"], NAME)) if stop.get("play") else Text("In no play")
    others = [host for host in stop.get("hosts") or [] if host != stop.get("host")]
    item = word(f"item {stop['item']}") if stop.get("item") is not None else None
    if stop.get("host"):
        also = word(f"(also {some(others)})", QUIET) if others else None
        yield spaced("  host", word(stop["host"], NAME), item, status(stop.get("status")), also)
    yield from indented(wording.failures(stop.get("failures")))
    for note in stop.get("notes") or []:
        yield from indented(sentence("note", note, WARNING))


def _value(answer: Json) -> Lines:
    for group in answer.get("groups") or []:
        hosts = word(f"{some(group['hosts'])}:", NAME)
        if problem := group.get("problem") or group.get("error"):
            yield spaced(hosts, word(problem, BAD))
        else:
            yield from valued(hosts, group.get("value"))
    if "value" in answer:
        yield from paragraph(block(answer["value"]))


def _render(answer: Json) -> Lines:
    yield from paragraph(answer["value"])


def _result(answer: Json) -> Lines:
    if answer.get("earlier"):
        lead = word("This task has no result yet. The last one is from", WARNING)
        yield spaced(lead, word(answer["task"], NAME), location(answer))
    if answer.get("status"):
        yield spaced(status(answer["status"]), word("(held)", QUIET) if answer.get("held") else None)
    value = answer.get("value")
    if answer.get("diff") and isinstance(value, dict):
        value = {key: inner for key, inner in value.items() if key != "diff"}
    yield from wording.diff(answer.get("diff"))
    yield from indented(paragraph(block(value)))


def _try(answer: Json) -> Lines:
    if not answer.get("refused"):
        value = {key: inner for key, inner in answer["value"].items() if key != "invocation"}
        yield from _result(answer | {"value": value})


def _args(answer: Json) -> Lines:
    yield word(answer.get("action"), NAME)
    raw, templated = answer["raw"], answer["value"]
    if isinstance(raw, dict) and isinstance(templated, dict):
        for name in raw | templated:
            argument = {
                "name": name,
                "value": templated.get(name),
                "deferred": name in (answer.get("deferred") or []),
                "problem": (answer.get("problems") or {}).get(name),
            }
            yield from indented(wording.variable(argument))
            if name in raw and raw[name] != templated.get(name):
                yield from indented(valued(word("from", QUIET), raw[name]), "    ")
    else:
        yield from indented([*valued(Text("raw:"), raw), *valued(Text("value:"), templated)])
    connection = answer.get("connection") or {}
    settings = [word(f"{key}={value}") for key, value in connection.items() if value not in (None, False)]
    if settings:
        yield spaced(word("via", QUIET), *settings)


def _diff(answer: Json) -> Lines:
    if not answer["differences"]:
        yield Text("No variable differs.")
        return
    rows = [[Text(), *(word(host, QUIET) for host in answer["hosts"])]] if "hosts" in answer else []
    for each in answer["differences"]:
        sides = zip(each["values"], each.get("defined", (True, True)), strict=True)
        cells = [inline(value) if defined else word("undefined", BAD) for value, defined in sides]
        rows.append([word(each["name"], NAME), *cells])
    yield from table(rows, _WIDEST_VALUE_COLUMN)


def _where(answer: Json) -> Lines:
    yield from table(
        [word(frame["kind"], QUIET), word(frame["name"], NAME), location(frame)] for frame in answer["frames"]
    )


def _hosts(answer: Json) -> Lines:
    states: dict[tuple[str, bool], list[str]] = {}
    for host in answer["hosts"]:
        states.setdefault((host["state"], bool(host.get("held"))), []).append(host["name"])
    yield from table(
        [status(state), word("held" if held else None, QUIET), word(some(names, _MOST_HOST_ROWS))]
        for (state, held), names in states.items()
    )
    yield from wording.failures(answer.get("failures"))


def _breakpoints(answer: Json) -> Lines:
    if not answer["breakpoints"]:
        yield Text("No breakpoints or watches.")
    yield from table(
        [
            word(each["number"]),
            word(each["kind"], QUIET),
            word(each["where"], PLACE),
            word(f"on {each['hosts']}" if each.get("hosts") else None),
            word(f"if {each['condition']}" if each.get("condition") else None),
        ]
        for each in answer["breakpoints"]
    )
    yield Text(f"Catching: {some(answer['catching']) or 'nothing'}.")


def _edits(answer: Json) -> Lines:
    if not answer["edits"]:
        yield Text("No edits.")
    yield from table([word(number), word(edit["command"])] for number, edit in enumerate(answer["edits"], 1))


def _help(answer: Json) -> Lines:
    for group, members in itertools.groupby(answer["commands"], lambda command: command["group"]):
        yield word(group, "bold underline")
        for command in members:
            aliases = word(f"(or {some(command['aliases'])})", QUIET) if command["aliases"] else None
            yield spaced(" ", word(command["usage"], NAME), aliases)
            yield from indented(paragraph(command["summary"]), "      ")


_BODIES: dict[str, Callable[[Json], Lines]] = {
    "args": _args,
    "breakpoints": _breakpoints,
    "diff": _diff,
    "edits": _edits,
    "eval": _value,
    "explain": origins.explain,
    "help": _help,
    "history": origins.history,
    "hosts": _hosts,
    "ladder": origins.ladder,
    "layers": origins.layers,
    "p": _value,
    "render": _render,
    "result": _result,
    "shadowed": origins.shadowed,
    "try": _try,
    "where": _where,
    "why": origins.why,
}
