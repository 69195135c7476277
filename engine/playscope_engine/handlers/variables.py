"""Commands that look at variables."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from playscope_engine import dispatch, paths
from playscope_engine.ask import Ask, Handler
from playscope_engine.commands import CommandError, near, split_first_word, words
from playscope_engine.differences import may_differ
from playscope_engine.files import write_new_file
from playscope_engine.interrupts import in_own_process
from playscope_engine.levels import TITLES
from playscope_engine.paths import MISSING
from playscope_engine.protocol import MASK, Json
from playscope_engine.references import as_template, check_expression, references
from playscope_engine.scope import Scope, TemplateProblem
from playscope_engine.stack import ShownLayer
from playscope_engine.values import Encoder


def isolated(ask: Ask, work: Callable[[], Json]) -> Json:
    """For work that may run lookups, change values or never end."""
    ask.session.secrets.settle()
    return in_own_process(lambda: dispatch.guarded(ask, work))


def _evaluate(scope: Scope, expression: str) -> Any:
    try:
        return scope.evaluate(expression, lookups=True)
    except TemplateProblem as problem:
        unknown = [
            str(one.path[0])
            for one in references(as_template(expression))
            if one.path[0] not in scope.variables
        ]
        close = near(unknown[0], map(str, scope.variables)) if unknown and problem.undefined else []
        raise CommandError(
            f"{problem}; did you mean {' or '.join(close)}?" if close else str(problem)
        ) from None


def _eval(ask: Ask) -> Json:
    expression = check_expression(ask.text)
    if "--hosts" in ask.options:
        hosts = ask.hosts(ask.options["--hosts"])
        return isolated(ask, lambda: {"groups": _groups(ask, hosts, expression)})
    scope = ask.scope()
    return isolated(
        ask, lambda: {"value": ask.masker(scope).expression(expression, _evaluate(scope, expression))}
    )


def _groups(ask: Ask, hosts: list[str], expression: str) -> list[Json]:
    groups: dict[str, Json] = {}
    for host in hosts:
        scope = ask.scope(host)
        try:
            value = _evaluate(scope, expression)
        except CommandError as error:
            group = {"value": None, "problem": ask.encoder.text(str(error))}
            key = group["problem"] or ""
        else:
            group = {"value": ask.masker(scope).expression(expression, value)}
            key = _comparable(ask, value)
        groups.setdefault(key, {**group, "hosts": []})["hosts"].append(host)
    if len(groups) == 1 and "problem" in (only := next(iter(groups.values()))):
        raise CommandError(only["problem"])
    return sorted(groups.values(), key=lambda group: -len(group["hosts"]))


def _comparable(ask: Ask, value: Any) -> str:
    """Whole and unmasked, so that two different secrets are different. It is never sent."""
    return json.dumps(Encoder(ask.session.secrets, masking=False).encode(value), sort_keys=True)


def _why(ask: Ask) -> Json:
    return ask.why.of(ask.scope(), paths.parse(ask.text))


def _ladder(ask: Ask) -> Json:
    return ask.why.ladder(ask.scope(), paths.parse(ask.text))


def _history(ask: Ask) -> Json:
    path, masker = paths.parse(ask.text), ask.masker(ask.scope())
    changes: list[Json] = []
    last: dict[str, str] = {}
    edited = ask.session.edits.as_writes(ask.host, ask.target.is_in_inventory(ask.host))
    for layer in sorted([*ask.target.writes(ask.host), *edited], key=lambda one: one.serial):
        value = paths.find(layer.data, path)
        # A fact gathered again with the same value is no change.
        kind = layer.level if layer.level in ("facts", "pushed") else "written"
        if value is not MISSING and last.get(kind) != (now := _comparable(ask, value)):
            last[kind] = now
            place = {"level": layer.level, "file": layer.file, "line": layer.place.line(path)}
            task = layer.owner and ask.encoder.text(layer.owner)
            changes.append({"task": task, **place, "value": masker.raw(layer, path, value)})
    return {"name": paths.spell(path), "changes": changes}


def _diff(ask: Ask) -> Json:
    hosts = [ask.known_host(name) for name in words(ask.text)]
    if len(hosts) != 2:
        raise CommandError("diff takes two hosts. Usage: diff HOST HOST")
    scopes = [ask.target.scope(host) for host in hosts]
    names = {
        name
        for scope in scopes
        for name, winner in scope.stack.winners.items()
        if winner.level not in ("facts", "magic")
    }
    differences = []
    for name in sorted(names & may_differ(*scopes), key=str):
        looks = [scope.look_up((name,)) for scope in scopes]
        # Where there is no value to compare, the template stands in for it.
        values = [
            scope.variables[name] if one.deferred or one.problem else one.value
            for scope, one in zip(scopes, looks, strict=True)
        ]
        defined = [not one.undefined for one in looks]
        if defined[0] == defined[1] and (
            values[0] is values[1] or len({_comparable(ask, one) for one in values}) == 1
        ):
            continue
        shown = [
            ask.masker(scope).variable((name,), value) for scope, value in zip(scopes, values, strict=True)
        ]
        difference = {
            "name": str(name),
            "values": [one if there else None for one, there in zip(shown, defined, strict=True)],
        }
        deferred = {"deferred": True} if any(one.deferred for one in looks) else {}
        differences.append({**difference, "defined": defined, **deferred})
    return {"hosts": hosts, "differences": differences}


def describe_layer(ask: Ask, scope: Scope, shown: ShownLayer) -> Json:
    top = shown.top
    one_owner = len({holder.owner for holder in shown.holders.values()}) <= 1
    return {
        "id": top.id,
        "level": top.level,
        "title": TITLES[top.level],
        "owner": ask.encoder.text(top.owner) if top.owner and one_owner else None,
        "file": top.file,
        "popped": scope.stack.is_whole_popped(shown),
    }


def _layers(ask: Ask) -> Json:
    scope = ask.scope()
    layers = []
    for shown in scope.stack.shown:
        layer = describe_layer(ask, scope, shown)
        taken = [name for name, holder in shown.holders.items() if scope.stack.is_popped(holder, (name,))]
        partly = [] if layer["popped"] else taken
        layer["names"] = [str(name) for name in shown.holders if name not in partly]
        layers.append({**layer, "popped_names": [str(name) for name in partly]} if partly else layer)
    return {"layers": layers, "warnings": scope.stack.notes} if scope.stack.notes else {"layers": layers}


def _save(ask: Ask) -> Json:
    file, expression = split_first_word(ask.text)
    scope, outcome = ask.scope(), ask.target.outcome(ask.host)
    if not expression and outcome is None:
        raise CommandError(f"{ask.host} has no result yet; name what to save: save FILE EXPR")
    ask.encoder = Encoder(ask.session.secrets)

    def write() -> Json:
        if expression:
            checked = check_expression(expression)
            value = ask.masker(scope).expression(checked, _evaluate(scope, checked))
        else:
            assert outcome
            value = MASK if outcome.no_log and ask.encoder.masking else ask.encoder.encode(outcome.data)
        write_new_file(file, json.dumps(value, indent=2) + "\n")
        return {"message": f"Wrote {file}."}

    return isolated(ask, write)


COMMANDS: dict[str, Handler] = {
    "eval": _eval,
    "why": _why,
    "ladder": _ladder,
    "history": _history,
    "diff": _diff,
    "layers": _layers,
    "save": _save,
}
