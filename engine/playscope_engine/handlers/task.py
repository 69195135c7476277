"""Commands that look at the task and its results."""

from __future__ import annotations

from typing import Any

from playscope_engine import reports
from playscope_engine.ask import Ask, Handler
from playscope_engine.commands import CommandError
from playscope_engine.handlers.explain import explain
from playscope_engine.handlers.variables import isolated
from playscope_engine.paths import MISSING
from playscope_engine.protocol import MASK, Json
from playscope_engine.scope import Scope
from playscope_engine.stops import task_name
from playscope_engine.tasks import BAD, Outcome, TaskDetails, TaskInfo


def current_task(ask: Ask) -> TaskInfo:
    task = ask.target.task(ask.host)
    if task is None:
        raise CommandError(f"{ask.host} is at no task")
    return task


def _details(ask: Ask, scope: Scope) -> TaskDetails:
    details = ask.target.details(scope)
    if details is None:
        raise CommandError(f"{ask.host} is at no task")
    return details


def _args(ask: Ask) -> Json:
    # As the task saw them: its own result is not among the variables yet.
    scope = ask.scope(accepted=False)
    details, masker = _details(ask, scope), ask.masker(scope)
    source = ask.target.sources.get(current_task(ask).file or "")
    hidden = (details.no_log or bool(source and source.vaulted)) and ask.encoder.masking
    answer: Json = {
        "action": current_task(ask).action,
        "raw": {},
        "value": {},
        "deferred": [],
        "problems": {},
    }
    for name, raw in details.args.items():
        # Inside a mapping, as Ansible has it, since that is where `omit` works.
        looked = scope.look({name: raw})
        value = (looked.value or {}).get(name, MISSING)
        answer["raw"][name] = MASK if hidden else ask.encoder.encode(raw)
        if looked.deferred:
            answer["deferred"].append(name)
        elif looked.problem:
            answer["problems"][name] = ask.encoder.text(looked.problem)
        elif value is MISSING or (isinstance(value, str) and value == scope.variables.get("omit")):
            continue
        answer["value"][name] = MASK if hidden else masker.derived(None if value is MISSING else value, raw)
    return {**answer, "connection": ask.encoder.encode(ask.target.connection(scope))}


def shown_outcome(ask: Ask, outcome: Outcome) -> Json:
    hidden = outcome.no_log and ask.encoder.masking
    value: Any = MASK if hidden else ask.encoder.encode(outcome.data)
    diff = None if hidden or not outcome.diff else ask.encoder.text(outcome.diff)
    return {"status": outcome.status, "value": value, "diff": diff}


def _result(ask: Ask) -> Json:
    outcome, task = ask.target.outcome(ask.host), ask.target.task_of_outcome(ask.host)
    if outcome is None or task is None:
        raise CommandError(f"{ask.host} has no result yet; `after` runs this task and holds its result")
    return {
        **shown_outcome(ask, outcome),
        "held": outcome.held,
        "earlier": not ask.target.is_past_task(ask.host),
        "task": ask.encoder.text(task.name),
        "file": task.file,
        "line": task.line,
    }


def _render(ask: Ask) -> Json:
    scope = ask.scope(accepted=False)
    details = ask.target.details(scope)

    def render() -> Json:
        file, text = ask.target.render(scope, ask.text or None)
        source = ask.target.source(file)
        if ask.encoder.masking and (source.vaulted or (details and details.no_log and not ask.text)):
            return {"file": file, "value": MASK, "message": "The text is hidden by no_log or the vault."}
        masked = ask.masker(scope).rendered(
            text, source.text, lambda other: ask.target.render(other, ask.text or None)[1]
        )
        return {"file": file, "value": masked}

    return isolated(ask, render)


def _where(ask: Ask) -> Json:
    task = current_task(ask)
    frames = [("task", task_name(task, ask.target, ask.host), task.file, task.line)]
    frames += ((frame.kind, frame.name, frame.file, frame.line) for frame in task.frames)
    return {
        "frames": [
            {"kind": kind, "name": ask.encoder.text(name), "file": file, "line": line}
            for kind, name, file, line in frames
        ]
    }


def _hosts(ask: Ask) -> Json:
    states, stop = ask.target.host_states(), ask.session.stop
    held = set(stop.hosts if stop and stop.when == "after" else ())
    bad = (name for name, state in states.items() if state in BAD)
    return {
        "hosts": [{"name": name, "state": state, "held": name in held} for name, state in states.items()],
        "failures": reports.failures(ask.target, bad, ask.encoder),
    }


COMMANDS: dict[str, Handler] = {
    "args": _args,
    "result": _result,
    "explain": explain,
    "render": _render,
    "where": _where,
    "hosts": _hosts,
}
