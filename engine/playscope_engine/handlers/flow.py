"""Commands that move the run or the focus."""

from __future__ import annotations

from playscope_engine import commands
from playscope_engine.ask import Ask, Handler
from playscope_engine.commands import CommandError
from playscope_engine.protocol import Json
from playscope_engine.stops import Goal
from playscope_engine.tasks import short_name


def _continue(ask: Ask) -> Json:
    return ask.session.resume()


def _step(ask: Ask) -> Json:
    return ask.session.resume(Goal("step"))


def _next(ask: Ask) -> Json:
    task = ask.session.stop and ask.session.stop.task
    return ask.session.resume(Goal("step", outside=task.id if task else None))


def _finish(ask: Ask) -> Json:
    task = ask.session.stop and ask.session.stop.task
    return ask.session.resume(Goal("step", outside=task.frames[0].id if task else None))


def _after(ask: Ask) -> Json:
    stop = ask.session.stop
    assert stop and stop.task
    if short_name(stop.task.action) == "meta":
        return {**_step(ask), "warnings": ["A meta task has no result to hold, so this is a step."]}
    resumed = ask.session.resume()
    ask.session.rules.awaited = stop.task.id, set(ask.target.hosts_at(stop.task) or stop.hosts)
    return resumed


def _pause(ask: Ask) -> Json:
    ask.session.rules.goal = Goal("pause")
    return {"message": "Stopping before the next task."}


def _quit(ask: Ask) -> Json:
    # The session's reader, which takes this command, ends the run once the answer is out.
    return {"resumed": True, "warnings": ask.session.losses()}


def _host(ask: Ask) -> Json:
    ask.session.host, ask.session.chosen_item = ask.known_host(ask.text), None
    in_play = ask.target.is_in_play(ask.text)
    outside = "" if in_play else " It is not in this play, so it shows as other hosts see it in hostvars."
    return {"host": ask.text, "message": f"The focus is on {ask.text}.{outside}"}


def _item(ask: Ask) -> Json:
    items = ask.target.items(ask.host)
    if not items:
        raise CommandError("this task has no loop, or its items cannot be known before it runs")
    index = number(ask.text, "an item")
    if index >= len(items):
        raise CommandError(f"there is no item {index}: they go from 0 to {len(items) - 1}")
    ask.session.chosen_item = index
    return {"item": index, "message": f"The focus is on item {index} of {len(items)}."}


def _secrets(ask: Ask) -> Json:
    secrets = ask.session.secrets
    secrets.shown = "--hide" not in ask.options and ("--show" in ask.options or not secrets.shown)
    return {"message": f"Secrets are {'shown' if secrets.shown else 'masked'}."}


def _help(ask: Ask) -> Json:
    if ask.text and ask.text not in commands.BY_NAME:
        raise commands.unknown("command", ask.text, commands.BY_NAME)
    available = [command for command in commands.COMMANDS if ask.session.start.mode in command.modes]
    listed = [commands.BY_NAME[ask.text]] if ask.text else available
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
