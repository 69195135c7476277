"""Commands that say where to stop."""

from __future__ import annotations

from typing import TYPE_CHECKING

from playscope_engine.api.commands import CATCH_KINDS, pattern_for
from playscope_engine.api.errors import CommandError, near
from playscope_engine.api.protocol import Json
from playscope_engine.model import paths
from playscope_engine.model.references import check_expression, looks_templated
from playscope_engine.model.sources import ends_with
from playscope_engine.model.stops import Breakpoint, Watch
from playscope_engine.model.target import Target
from playscope_engine.session.handlers.flow import number
from playscope_engine.session.request import Handler, Request

if TYPE_CHECKING:
    from playscope_engine.session.session import Session


def _break(request: Request) -> Json:
    hosts, condition = request.options.get("--hosts"), request.options.get("--if")
    if hosts:
        matched = request.hosts(hosts)
        hosts = pattern_for(matched) if hosts == "@held" else hosts
    if condition:
        condition = check_expression(condition)
    point = Breakpoint(request.session.rules.next_number(), request.text, hosts, condition)
    request.session.rules.breakpoints.append(point)
    warnings = _doubts(point, request.target)
    return {
        "number": point.number,
        "message": f"Breakpoint {point.number} at {request.text}.",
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


def _watch(request: Request) -> Json:
    watch = Watch(request.session.rules.next_number(), paths.parse(request.text))
    watch.remember(request.target, request.target.host_states())
    request.session.rules.watches.append(watch)
    return {"number": watch.number, "message": f"Watch {watch.number} on {paths.spell(watch.path)}."}


def _catch(request: Request) -> Json:
    if request.text not in CATCH_KINDS:
        raise CommandError(f"catch takes one of {', '.join(CATCH_KINDS)}, not {request.text!r}")
    if "--off" in request.options:
        request.session.rules.catching.discard(request.text)
        return {"message": f"No longer stopping on {request.text} results."}
    request.session.rules.catching.add(request.text)
    return {"message": f"Stopping on {request.text} results."}


def _breakpoints(request: Request) -> Json:
    rules = request.session.rules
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
        entry["condition"] = point.condition and request.encoder.text(point.condition)
        if place := point.place:
            files = request.session.target.sources if request.session.target else ()
            entry |= {
                "file": next((file for file in files if ends_with(file, place[0])), place[0]),
                "line": place[1],
            }
        listed.append(entry)
    return {
        "breakpoints": sorted(listed, key=lambda entry: entry["number"]),
        "catching": [kind for kind in CATCH_KINDS if kind in rules.catching],
    }


def _delete(request: Request) -> Json:
    rules, wanted = request.session.rules, number(request.text, "a breakpoint")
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
