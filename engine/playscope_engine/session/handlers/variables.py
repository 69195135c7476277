"""Commands that look at variables."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from playscope_engine.analysis.differences import may_differ
from playscope_engine.api.commands import split_first_word, words
from playscope_engine.api.errors import CommandError, near
from playscope_engine.api.levels import TITLES
from playscope_engine.api.protocol import MASK, Json
from playscope_engine.masking.encoder import Encoder
from playscope_engine.model import paths
from playscope_engine.model.paths import MISSING
from playscope_engine.model.references import as_template, check_expression, references
from playscope_engine.model.scope import Scope, TemplateProblem
from playscope_engine.model.stack import ShownLayer
from playscope_engine.session.interrupts import in_own_process
from playscope_engine.session.request import Handler, Request
from playscope_engine.session.user_files import write_new_file


def isolated(request: Request, work: Callable[[], Json]) -> Json:
    """For work that may run lookups, change values or never end."""
    request.session.secrets.settle()
    return in_own_process(lambda: dict(request.guarded(work)))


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


def _eval(request: Request) -> Json:
    expression = check_expression(request.text)
    if "--hosts" in request.options:
        hosts = request.hosts(request.options["--hosts"])
        return isolated(request, lambda: {"groups": _groups(request, hosts, expression)})
    scope = request.scope()
    return isolated(
        request, lambda: {"value": request.masker(scope).expression(expression, _evaluate(scope, expression))}
    )


def _groups(request: Request, hosts: list[str], expression: str) -> list[Json]:
    groups: dict[str, Json] = {}
    for host in hosts:
        scope = request.scope(host)
        try:
            value = _evaluate(scope, expression)
        except CommandError as error:
            group = {"value": None, "problem": request.encoder.text(str(error))}
            key = group["problem"] or ""
        else:
            group = {"value": request.masker(scope).expression(expression, value)}
            key = _comparable(request, value)
        groups.setdefault(key, {**group, "hosts": []})["hosts"].append(host)
    if len(groups) == 1 and "problem" in (only := next(iter(groups.values()))):
        raise CommandError(only["problem"])
    return sorted(groups.values(), key=lambda group: -len(group["hosts"]))


def _comparable(request: Request, value: Any) -> str:
    """Whole and unmasked, so that two different secrets are different. It is never sent."""
    return json.dumps(Encoder(request.session.secrets, masking=False).encode(value), sort_keys=True)


def _why(request: Request) -> Json:
    return request.why.of(request.scope(), paths.parse(request.text))


def _ladder(request: Request) -> Json:
    return request.why.ladder(request.scope(), paths.parse(request.text))


def _history(request: Request) -> Json:
    path, masker = paths.parse(request.text), request.masker(request.scope())
    changes: list[Json] = []
    last: dict[str, str] = {}
    edited = request.session.edits.as_writes(request.host, request.target.is_in_inventory(request.host))
    for layer in sorted([*request.target.writes(request.host), *edited], key=lambda one: one.serial):
        value = paths.find(layer.data, path)
        # A fact gathered again with the same value is no change.
        kind = layer.level if layer.level in ("facts", "pushed") else "written"
        if value is not MISSING and last.get(kind) != (now := _comparable(request, value)):
            last[kind] = now
            place = {"level": layer.level, "file": layer.file, "line": layer.place.line(path)}
            task = layer.owner and request.encoder.text(layer.owner)
            changes.append({"task": task, **place, "value": masker.raw(layer, path, value)})
    return {"name": paths.spell(path), "changes": changes}


def _diff(request: Request) -> Json:
    hosts = [request.known_host(name) for name in words(request.text)]
    if len(hosts) != 2:
        raise CommandError("diff takes two hosts. Usage: diff HOST HOST")
    scopes = [request.target.scope(host) for host in hosts]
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
            values[0] is values[1] or len({_comparable(request, one) for one in values}) == 1
        ):
            continue
        shown = [
            request.masker(scope).variable((name,), value)
            for scope, value in zip(scopes, values, strict=True)
        ]
        difference = {
            "name": str(name),
            "values": [one if there else None for one, there in zip(shown, defined, strict=True)],
        }
        deferred = {"deferred": True} if any(one.deferred for one in looks) else {}
        differences.append({**difference, "defined": defined, **deferred})
    return {"hosts": hosts, "differences": differences}


def describe_layer(request: Request, scope: Scope, shown: ShownLayer) -> Json:
    top = shown.top
    one_owner = len({holder.owner for holder in shown.holders.values()}) <= 1
    return {
        "id": top.id,
        "level": top.level,
        "title": TITLES[top.level],
        "owner": request.encoder.text(top.owner) if top.owner and one_owner else None,
        "file": top.file,
        "popped": scope.stack.is_whole_popped(shown),
    }


def _layers(request: Request) -> Json:
    scope = request.scope()
    layers = []
    for shown in scope.stack.shown:
        layer = describe_layer(request, scope, shown)
        taken = [name for name, holder in shown.holders.items() if scope.stack.is_popped(holder, (name,))]
        partly = [] if layer["popped"] else taken
        layer["names"] = [str(name) for name in shown.holders if name not in partly]
        layers.append({**layer, "popped_names": [str(name) for name in partly]} if partly else layer)
    return {"layers": layers, "warnings": scope.stack.notes} if scope.stack.notes else {"layers": layers}


def _save(request: Request) -> Json:
    file, expression = split_first_word(request.text)
    scope, outcome = request.scope(), request.target.outcome(request.host)
    if not expression and outcome is None:
        raise CommandError(f"{request.host} has no result yet; name what to save: save FILE EXPR")
    request.encoder = Encoder(request.session.secrets)

    def write() -> Json:
        if expression:
            checked = check_expression(expression)
            value = request.masker(scope).expression(checked, _evaluate(scope, checked))
        else:
            assert outcome
            value = (
                MASK if outcome.no_log and request.encoder.masking else request.encoder.encode(outcome.data)
            )
        write_new_file(file, json.dumps(value, indent=2) + "\n")
        return {"message": f"Wrote {file}."}

    return isolated(request, write)


COMMANDS: dict[str, Handler] = {
    "eval": _eval,
    "why": _why,
    "ladder": _ladder,
    "history": _history,
    "diff": _diff,
    "layers": _layers,
    "save": _save,
}
