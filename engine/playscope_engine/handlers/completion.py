"""What could follow in a console line."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Mapping

from playscope_engine import paths
from playscope_engine.ask import Ask
from playscope_engine.commands import BY_NAME, CATCH_KINDS, COMMANDS, CommandError
from playscope_engine.levels import LEVELS
from playscope_engine.protocol import Json

MAX_CANDIDATES = 200
_OPTION_SUBJECTS = {
    "--hosts": "pattern",
    "--var": "variable",
    "--at": "level",
    "--if": "variable",
    "--delete": "argument",
}


def complete(ask: Ask) -> Json:
    text = ask.fields["text"]
    subject, start = _subject(text)
    word = text[start:]
    try:
        found = [one for one in dict.fromkeys(_candidates(ask, subject, text, word)) if one.startswith(word)]
    except CommandError:
        found = []
    return {"start": start, "candidates": found[:MAX_CANDIDATES]}


def _subject(text: str) -> tuple[str | None, int]:
    """What is being typed, and where it starts."""
    start = max(text.rfind(" "), text.rfind("\t")) + 1
    before = text[:start].split()
    if not before:
        return "command", start
    command = BY_NAME.get(before[0])
    if command is None:
        return None, start
    if text[start:].startswith("--"):
        return "option", start
    subject = _OPTION_SUBJECTS.get(before[-1]) or command.subject
    if command.name == "push" and subject == "file":
        return ("file", start + 1) if text[start:].startswith("@") else (None, start)
    if command.name == "arg":
        subject = "argument"
    if command.name == "save" and len(before) > 1:
        subject = "variable"
    if subject == "variable":
        return subject, len(text) - len(re.split(r"[^\w.]", text)[-1])
    if subject == "task" and not any(word.startswith("--") for word in before):
        # Task names have spaces.
        return subject, len(text) - len(text.lstrip()[len(before[0]) :].lstrip())
    return subject, start


def _candidates(ask: Ask, subject: str | None, text: str, word: str) -> Iterable[str]:
    if subject == "command":
        return (command.name for command in COMMANDS if ask.session.start.mode in command.modes)
    if subject == "option":
        return BY_NAME[text.split()[0]].options
    if subject == "kind":
        return CATCH_KINDS
    if subject == "level":
        return LEVELS[:-1]
    if subject == "host":
        return ask.target.host_names()
    if subject == "pattern":
        return ["@held", *ask.target.group_names(), *ask.target.host_names()]
    if subject == "layer":
        stack = ask.scope().stack
        shown = [one.top for one in stack.shown if one.top.level != "magic"]
        return [*(layer.id for layer in shown), *(layer.level for layer in shown)]
    if subject == "task":
        tasks = list(ask.target.known_tasks())
        return [
            *(ask.session.secrets.mask(task.name) for task in tasks),
            *(f"{task.file}:" for task in tasks if task.file),
        ]
    if subject == "argument":
        details = ask.target.details(ask.scope(accepted=False))
        return details.args if details else ()
    if subject == "file":
        return sorted(path + os.sep * os.path.isdir(path) for path in glob.glob(glob.escape(word) + "*"))
    return _variable_paths(ask, word) if subject == "variable" else ()


def _variable_paths(ask: Ask, word: str) -> Iterable[str]:
    scope = ask.scope()
    parent, dot, _ = word.rpartition(".")
    if not dot:
        return sorted(map(str, scope.variables))
    path = paths.parse(parent)
    if path == ("hostvars",):
        return (f"hostvars.{host}" for host in ask.target.host_names())
    if path[0] == "hostvars" and ask.target.has_host(str(path[1])):
        scope, path = ask.target.hostvars_scope(str(path[1])), path[2:]
    if path and ask.encoder.masking and ask.masker(scope).is_secret_name(path[0]):
        return ()
    holder = paths.find(scope.variables, path)
    holder = holder if isinstance(holder, Mapping) else scope.look_up(path).value
    return sorted(f"{parent}.{key}" for key in holder) if isinstance(holder, Mapping) else ()
