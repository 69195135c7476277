"""`timeline`, and looking at an earlier task of a live run."""

from __future__ import annotations

from collections.abc import Sequence

from playscope_engine.api import timeline
from playscope_engine.api.answers import EarlierTask
from playscope_engine.api.errors import CommandError
from playscope_engine.model.naming import TaskName
from playscope_engine.model.passes import Pass, Passes
from playscope_engine.model.references import looks_templated
from playscope_engine.model.stops import task_name
from playscope_engine.session import past, reports
from playscope_engine.session.registry import command
from playscope_engine.session.request import Request


def passes_of(request: Request) -> Passes:
    if request.session.passes is None:
        raise CommandError("this run keeps no earlier tasks, since it was started with --no-stop")
    return request.session.passes


def name_of(request: Request, one: Pass) -> str:
    """As it was templated then. It is not masked yet."""
    if not looks_templated(one.task.name):
        return one.task.name
    if one.name is None:
        with passes_of(request).as_of(one) as target:
            one.name = task_name(one.task, target, one.host)
    return one.name


def earlier_task(request: Request, one: Pass) -> EarlierTask:
    name = request.encoder.text(name_of(request, one))
    return {"number": one.number, "task": name, "file": one.task.file, "line": one.task.line}


def latest_pass(request: Request, text: str, passes: Sequence[Pass]) -> Pass | None:
    """Of the task that a user has named, among one host's passes."""
    wanted = TaskName(text)
    if wanted.number is not None:
        return next((one for one in passes if one.number == wanted.number), None)
    tasks, sources = [one.task for one in passes], request.target.sources
    found = list(wanted.matches(tasks, sources)) or list(
        wanted.matches(tasks, sources, lambda index: name_of(request, passes[index]))
    )
    return passes[found[-1]] if found else None


@command(timeline.TIMELINE)
def _timeline(request: Request) -> timeline.TimelineAnswer:
    text, viewed = request.encoder.text, request.in_view
    rows: list[timeline.TimelineRow] = [
        {
            **earlier_task(request, one),
            "role": one.task.role,
            "status": one.status,
            "ignored": one.ignored,
            "handler": one.task.handler,
            "notified": None if one.notified is None else [text(name) for name in one.notified],
        }
        for one in passes_of(request).of(request.host)
    ]
    in_view = viewed.number if viewed and viewed.host == request.host else None
    return {"host": request.host, "timeline": rows, "in_view": in_view}


@command(timeline.GOTO)
def _goto(request: Request) -> timeline.GotoAnswer:
    if request.text == "now":
        return _show(request, None)
    passes, wanted, target = passes_of(request), TaskName(request.text), request.target
    own = passes.of(request.host)
    # Another host may have run it: under `run_once`, in an include, or in another play.
    for host in dict.fromkeys([request.host, *(target.host_names() if wanted.number is None else ())]):
        if found := latest_pass(request, request.text, passes.of(host)):
            return _show(request, found)
    if wanted.number is not None:
        raise wanted.not_among([one.task for one in own])
    stop = request.session.stop
    if stop and stop.task and next(wanted.matches([stop.task], target.sources), None) is not None:
        return _show(request, None)
    wanted.find([*(one.task for one in own), *target.known_tasks()], target.sources)
    raise CommandError(f"{request.text} has not run; `timeline` lists what has, and `break` stops at a task")


@command(timeline.BACK)
def _back(request: Request) -> timeline.GotoAnswer:
    own, viewed = passes_of(request).of(request.host), request.in_view
    earlier = [one for one in own if (one.index < viewed.index if viewed else not _is_held(request, one))]
    if not earlier:
        raise CommandError(f"this is the first task of {request.host}")
    return _show(request, earlier[-1])


def _is_held(request: Request, one: Pass) -> bool:
    stop = request.session.stop
    is_newest = one is passes_of(request).of(one.host)[-1]
    return is_newest and stop is not None and stop.when == "after" and one.host in stop.hosts


def _show(request: Request, one: Pass | None) -> timeline.GotoAnswer:
    session, focus = request.session, request.focus
    if one is not None and session.phase == "running":
        raise CommandError("tasks are running; `pause` stops before the next one", "unavailable")
    focus["item"] = None
    if one is not None and not _is_held(request, one):
        focus["host"], focus["task"] = one.host, one.index
        report = past.report(request)
        assert report
        return {"stop": report}
    focus["task"] = None
    if session.stop is None:
        return {"message": "The present is in view."}
    host = one.host if one else request.host
    focus["host"] = host if host in session.stop.hosts else None
    return {"stop": reports.of_stop(session, session.stop, host=focus["host"])}
