"""The views that fill a screen's panes."""

from __future__ import annotations

import re
from typing import Any

from playscope_engine import paths, typed
from playscope_engine.ask import Ask, Handler
from playscope_engine.commands import CommandError
from playscope_engine.handlers.variables import describe_layer
from playscope_engine.layers import Layer
from playscope_engine.masking import masked_text
from playscope_engine.paths import MISSING, Path
from playscope_engine.protocol import MASK, Json
from playscope_engine.scope import Scope
from playscope_engine.sources import absolute_path
from playscope_engine.stack import ShownLayer
from playscope_engine.stops import end_line
from playscope_engine.values import Encoder

PAGE = 200
ROW_CHARACTERS = 300


def _matching(shown: ShownLayer, wanted: str) -> list[Any]:
    """A filter matches a variable's name, or the whole layer by its file."""
    wanted = wanted.casefold()
    if not wanted or ("/" in wanted and wanted in (shown.top.file or "").casefold()):
        return list(shown.holders)
    return [name for name in shown.holders if wanted in str(name).casefold()]


def _tree(ask: Ask) -> Json:
    scope, wanted = ask.scope(), ask.fields.get("filter") or ""
    stack, layers = scope.stack, []
    for shown in stack.shown:
        names = _matching(shown, wanted)
        if names or not wanted:
            winners = (stack.winners.get(name) for name in names)
            counts = {
                "count": len(names),
                "winning": sum(winner is not None and winner.key in shown.keys for winner in winners),
                "changed": sum(stack.is_fresh(shown.holders[name]) for name in names),
            }
            layers.append({**describe_layer(ask, scope, shown), **counts})
    return {"host": scope.host, "layers": layers, "warnings": stack.notes}


def _shown_layer(ask: Ask, scope: Scope) -> ShownLayer:
    for shown in scope.stack.shown:
        if shown.top.id == ask.fields["layer"]:
            return shown
    raise CommandError(f"{scope.host} has no layer {ask.fields['layer']} here")


def _values(ask: Ask, scope: Scope, layer: Layer, path: Path) -> Json:
    masker, raw = ask.masker(scope), paths.find(layer.data, path)
    values = {"raw": masker.raw(layer, path, raw)}
    if layer.level == "magic" or next(scope.templates_in(raw), None) is None:
        return values
    looked = scope.look(raw)
    hidden = ask.encoder.masking and masker.is_secret(layer, path[0])
    return values | masker.looked(looked, MASK if hidden else masker.derived(looked.value, raw))


def _variables(ask: Ask) -> Json:
    ask.encoder = Encoder(ask.session.secrets, ROW_CHARACTERS)
    scope = ask.scope()
    shown, masker = _shown_layer(ask, scope), ask.masker(scope)
    names, offset = _matching(shown, ask.fields.get("filter") or ""), ask.fields.get("offset", 0)
    rows = []
    for name in names[offset : offset + ask.fields.get("count", PAGE)]:
        layer = shown.holders[name]
        rows.append(
            {
                "name": str(name),
                "line": layer.place.line((name,)),
                "state": scope.stack.state(layer, name),
                "changed": scope.stack.is_fresh(layer),
                "secret": masker.is_secret(layer, name),
                **_values(ask, scope, layer, (name,)),
            }
        )
    return {"total": len(names), "variables": rows}


def _value(ask: Ask) -> Json:
    scope, name = ask.scope(), ask.fields["name"]
    path = next(((key,) for key in scope.stack.winners if str(key) == name), None) or paths.parse(name)
    layer = _shown_layer(ask, scope).holders.get(path[0]) if ask.fields.get("layer") else None
    raw = paths.find(layer.data if layer else scope.variables, path)
    if layer and raw is not MISSING:
        values = _values(ask, scope, layer, path)
        values.setdefault("value", values["raw"])
    else:
        brief = ask.why.brief(scope, path)
        if not brief["defined"]:
            raise CommandError(f"{name} is undefined for {scope.host}")
        values = {key: brief[key] for key in ("value", "deferred", "problem") if key in brief}
        winner = scope.stack.winners.get(path[0])
        values["raw"] = (
            ask.masker(scope).raw(winner, path, raw) if winner and raw is not MISSING else brief["value"]
        )
    whole = raw is not MISSING and not ask.encoder.has_cut and path[0] not in ("hostvars", "vars")
    editable = whole and values["raw"] == Encoder(ask.session.secrets, masking=False).encode(raw)
    editable = editable and not re.search(r"\((circular|a number of \d+ bits)\)", str(values["raw"]))
    return {**values, "yaml": typed.as_yaml(raw, scope.is_template) if editable else None}


def _tasks(ask: Ask) -> Json:
    listed = ask.target.task_list()
    tasks = [
        {
            "name": ask.session.secrets.mask(task.name),
            "role": task.role,
            "file": task.file,
            "line": task.line,
            "end_line": end_line(task, ask.target),
            "depth": sum(frame.kind != "play" for frame in task.frames),
            "state": state,
            "handler": task.handler,
        }
        for task, state in listed.tasks
    ]
    return {"plays": listed.plays, "play": listed.play, "current": listed.current, "tasks": tasks}


def _source(ask: Ask) -> Json:
    file = ask.fields["file"]
    source = ask.target.source(file)
    text = masked_text(source, ask.session.secrets) if ask.encoder.masking else source.text
    path = None if ask.session.start.mode == "replay" else absolute_path(file)
    return {"text": text, "vaulted": source.vaulted, "path": path}


def _leaving(ask: Ask) -> Json:
    return {"warnings": ask.session.losses()}


VIEWS: dict[str, Handler] = {
    "tree": _tree,
    "variables": _variables,
    "value": _value,
    "tasks": _tasks,
    "source": _source,
    "leaving": _leaving,
}
