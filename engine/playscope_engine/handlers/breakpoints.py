"""Commands that say where to stop."""

from __future__ import annotations

from typing import TYPE_CHECKING

from playscope_engine import paths
from playscope_engine.ask import Ask, Handler
from playscope_engine.commands import CATCH_KINDS, CommandError, near, pattern_for
from playscope_engine.handlers.flow import number
from playscope_engine.protocol import Json
from playscope_engine.references import check_expression, looks_templated
from playscope_engine.sources import ends_with
from playscope_engine.stops import Breakpoint, Watch
from playscope_engine.target import Target

if TYPE_CHECKING:
    from playscope_engine.session import Session


def _break(ask: Ask) -> Json:
    hosts, condition = ask.options.get("--hosts"), ask.options.get("--if")
    if hosts:
        matched = ask.hosts(hosts)
        hosts = pattern_for(matched) if hosts == "@held" else hosts
    if condition:
        condition = check_expression(condition)
    point = Breakpoint(ask.session.rules.next_number(), ask.text, hosts, condition)
    ask.session.rules.breakpoints.append(point)
    warnings = _doubts(point, ask.target)
    return {
        "number": point.number,
        "message": f"Breakpoint {point.number} at {ask.text}.",
        "warnings": warnings,
    }


def set_first_breakpoints(session: Session, target: Target) -> None:
    """Those of `--break`."""
    for where in session.start.breaks:
        session.rules.breakpoints.append(point := Breakpoint(session.rules.next_number(), where))
        for doubt in _doubts(point, target):
            session.notice(doubt)


def _doubts(point: Breakpoint, target: Target) -> list[str]:
    tasks = list(target.known_tasks())
    if any(point.matches(task, target) for task in tasks):
        return []
    place = point.place
    names = (task.file or "" for task in tasks) if place else (task.name for task in tasks)
    close = [
        name for name in near(place[0] if place else point.where, names) if not place or name != place[0]
    ]
    templated = not place and any(looks_templated(task.name) for task in tasks)
    return [
        f"{point.where!r} matches no task known so far. It stays, for files that are included later"
        f"{' and names that are templates' if templated else ''}."
        + (f" Did you mean {' or '.join(close)}?" if close else "")
    ]


def _watch(ask: Ask) -> Json:
    watch = Watch(ask.session.rules.next_number(), paths.parse(ask.text))
    watch.remember(ask.target, ask.target.host_states())
    ask.session.rules.watches.append(watch)
    return {"number": watch.number, "message": f"Watch {watch.number} on {paths.spell(watch.path)}."}


def _catch(ask: Ask) -> Json:
    if ask.text not in CATCH_KINDS:
        raise CommandError(f"catch takes one of {', '.join(CATCH_KINDS)}, not {ask.text!r}")
    if "--off" in ask.options:
        ask.session.rules.catching.discard(ask.text)
        return {"message": f"No longer stopping on {ask.text} results."}
    ask.session.rules.catching.add(ask.text)
    return {"message": f"Stopping on {ask.text} results."}


def _breakpoints(ask: Ask) -> Json:
    rules = ask.session.rules
    blank = {"file": None, "line": None, "hosts": None, "condition": None}
    listed: list[Json] = [
        {**blank, "number": watch.number, "kind": "watch", "where": paths.spell(watch.path)}
        for watch in rules.watches
    ]
    for point in rules.breakpoints:
        entry: Json = {
            **blank,
            "number": point.number,
            "kind": "break",
            "where": point.where,
            "hosts": point.hosts,
        }
        entry["condition"] = point.condition and ask.encoder.text(point.condition)
        if place := point.place:
            files = ask.session.target.sources if ask.session.target else ()
            entry |= {
                "file": next((file for file in files if ends_with(file, place[0])), place[0]),
                "line": place[1],
            }
        listed.append(entry)
    return {
        "breakpoints": sorted(listed, key=lambda entry: entry["number"]),
        "catching": [kind for kind in CATCH_KINDS if kind in rules.catching],
    }


def _delete(ask: Ask) -> Json:
    rules, wanted = ask.session.rules, number(ask.text, "a breakpoint")
    before = len(rules.breakpoints) + len(rules.watches)
    rules.breakpoints = [point for point in rules.breakpoints if point.number != wanted]
    rules.watches = [watch for watch in rules.watches if watch.number != wanted]
    if len(rules.breakpoints) + len(rules.watches) == before:
        raise CommandError(f"no breakpoint or watch has the number {wanted}; `breakpoints` lists them")
    return {"message": f"Deleted {wanted}."}


COMMANDS: dict[str, Handler] = {
    "break": _break,
    "watch": _watch,
    "catch": _catch,
    "breakpoints": _breakpoints,
    "delete": _delete,
}
