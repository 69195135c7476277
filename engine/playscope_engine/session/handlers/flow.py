"""Commands that move the run or the focus."""

from __future__ import annotations

from playscope_engine.api import commands
from playscope_engine.api.errors import CommandError, unknown
from playscope_engine.api.protocol import Json
from playscope_engine.model.stops import Goal
from playscope_engine.model.tasks import short_name
from playscope_engine.session.request import Handler, Request


def _continue(request: Request) -> Json:
    return request.session.resume()


def _step(request: Request) -> Json:
    return request.session.resume(Goal("step"))


def _next(request: Request) -> Json:
    task = request.session.stop and request.session.stop.task
    return request.session.resume(Goal("step", outside=task.id if task else None))


def _finish(request: Request) -> Json:
    task = request.session.stop and request.session.stop.task
    return request.session.resume(Goal("step", outside=task.frames[0].id if task else None))


def _after(request: Request) -> Json:
    stop = request.session.stop
    assert stop and stop.task
    if short_name(stop.task.action) == "meta":
        return {**_step(request), "warnings": ["A meta task has no result to hold, so this is a step."]}
    resumed = request.session.resume()
    request.session.rules.awaited = stop.task.id, set(request.target.hosts_at(stop.task) or stop.hosts)
    return resumed


def _pause(request: Request) -> Json:
    request.session.rules.goal = Goal("pause")
    return {"message": "Stopping before the next task."}


def _quit(request: Request) -> Json:
    # The server's reader, which takes this command, ends the run once the answer is out.
    return {"resumed": True, "warnings": request.session.losses()}


def _host(request: Request) -> Json:
    request.focus["host"], request.focus["item"] = request.known_host(request.text), None
    in_play = request.target.is_in_play(request.text)
    outside = "" if in_play else " It is not in this play, so it shows as other hosts see it in hostvars."
    return {"host": request.text, "message": f"The focus is on {request.text}.{outside}"}


def _item(request: Request) -> Json:
    items = request.target.items(request.host)
    if not items:
        raise CommandError("this task has no loop, or its items cannot be known before it runs")
    index = number(request.text, "an item")
    if index >= len(items):
        raise CommandError(f"there is no item {index}: they go from 0 to {len(items) - 1}")
    request.focus["item"] = index
    return {"item": index, "message": f"The focus is on item {index} of {len(items)}."}


def _secrets(request: Request) -> Json:
    shown = "--hide" not in request.options and ("--show" in request.options or not request.focus["reveal"])
    request.focus["reveal"] = shown
    return {"message": f"Secrets are {'shown' if shown else 'masked'}."}


def _help(request: Request) -> Json:
    if request.text and request.text not in commands.BY_NAME:
        raise unknown("command", request.text, commands.BY_NAME)
    available = [command for command in commands.COMMANDS if request.session.start.mode in command.modes]
    listed = [commands.BY_NAME[request.text]] if request.text else available
    return {
        "commands": [
            {"usage": c.usage, "aliases": c.aliases, "summary": c.summary, "group": c.group} for c in listed
        ]
    }


def number(text: str, what: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise CommandError(f"{text[:50]!r} is not the number of {what}")
    return int(text)


COMMANDS: dict[str, Handler] = {
    "continue": _continue,
    "step": _step,
    "next": _next,
    "finish": _finish,
    "after": _after,
    "pause": _pause,
    "quit": _quit,
    "host": _host,
    "item": _item,
    "secrets": _secrets,
    "help": _help,
}
