"""The views that fill a screen's panes."""

from __future__ import annotations

import re
from typing import Any

from playscope_engine.api.errors import CommandError
from playscope_engine.api.protocol import MASK, Json
from playscope_engine.masking.encoder import Encoder
from playscope_engine.masking.masker import masked_text
from playscope_engine.model import paths, yaml_input
from playscope_engine.model.layers import Layer
from playscope_engine.model.paths import MISSING, Path
from playscope_engine.model.scope import Scope
from playscope_engine.model.sources import absolute_path
from playscope_engine.model.stack import ShownLayer
from playscope_engine.model.stops import end_line
from playscope_engine.session.handlers.variables import describe_layer
from playscope_engine.session.request import Handler, Request

PAGE = 200
ROW_CHARACTERS = 300


def _matching(shown: ShownLayer, wanted: str) -> list[Any]:
    """A filter matches a variable's name, or the whole layer by its file."""
    wanted = wanted.casefold()
    if not wanted or ("/" in wanted and wanted in (shown.top.file or "").casefold()):
        return list(shown.holders)
    return [name for name in shown.holders if wanted in str(name).casefold()]


def _tree(request: Request) -> Json:
    scope, wanted = request.scope(), request.fields.get("filter") or ""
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
            layers.append({**describe_layer(request, scope, shown), **counts})
    return {"host": scope.host, "layers": layers, "warnings": stack.notes}


def _shown_layer(request: Request, scope: Scope) -> ShownLayer:
    for shown in scope.stack.shown:
        if shown.top.id == request.fields["layer"]:
            return shown
    raise CommandError(f"{scope.host} has no layer {request.fields['layer']} here")


def _values(request: Request, scope: Scope, layer: Layer, path: Path) -> Json:
    masker, raw = request.masker(scope), paths.find(layer.data, path)
    values = {"raw": masker.raw(layer, path, raw)}
    if layer.level == "magic" or next(scope.templates_in(raw), None) is None:
        return values
    looked = scope.look(raw)
    hidden = request.encoder.masking and masker.is_secret(layer, path[0])
    return values | masker.looked(looked, MASK if hidden else masker.derived(looked.value, raw))


def _variables(request: Request) -> Json:
    request.encoder = Encoder(request.session.secrets, ROW_CHARACTERS)
    scope = request.scope()
    shown, masker = _shown_layer(request, scope), request.masker(scope)
    names, offset = _matching(shown, request.fields.get("filter") or ""), request.fields.get("offset", 0)
    rows = []
    for name in names[offset : offset + request.fields.get("count", PAGE)]:
        layer = shown.holders[name]
        rows.append(
            {
                "name": str(name),
                "line": layer.place.line((name,)),
                "state": scope.stack.state(layer, name),
                "changed": scope.stack.is_fresh(layer),
                "secret": masker.is_secret(layer, name),
                **_values(request, scope, layer, (name,)),
            }
        )
    return {"total": len(names), "variables": rows}


def _value(request: Request) -> Json:
    scope, name = request.scope(), request.fields["name"]
    path = next(((key,) for key in scope.stack.winners if str(key) == name), None) or paths.parse(name)
    layer = _shown_layer(request, scope).holders.get(path[0]) if request.fields.get("layer") else None
    raw = paths.find(layer.data if layer else scope.variables, path)
    if layer and raw is not MISSING:
        values = _values(request, scope, layer, path)
        values.setdefault("value", values["raw"])
    else:
        brief = request.why.brief(scope, path)
        if not brief["defined"]:
            raise CommandError(f"{name} is undefined for {scope.host}")
        values = {key: brief[key] for key in ("value", "deferred", "problem") if key in brief}
        winner = scope.stack.winners.get(path[0])
        values["raw"] = (
            request.masker(scope).raw(winner, path, raw) if winner and raw is not MISSING else brief["value"]
        )
    whole = raw is not MISSING and not request.encoder.has_cut and path[0] not in ("hostvars", "vars")
    editable = whole and values["raw"] == Encoder(request.session.secrets, masking=False).encode(raw)
    editable = editable and not re.search(r"\((circular|a number of \d+ bits)\)", str(values["raw"]))
    return {**values, "yaml": yaml_input.as_yaml(raw, scope.is_template) if editable else None}


def _tasks(request: Request) -> Json:
    listed = request.target.task_list()
    tasks = [
        {
            "name": request.session.secrets.mask(task.name),
            "role": task.role,
            "file": task.file,
            "line": task.line,
            "end_line": end_line(task, request.target),
            "depth": sum(frame.kind != "play" for frame in task.frames),
            "state": state,
            "handler": task.handler,
        }
        for task, state in listed.tasks
    ]
    return {"plays": listed.plays, "play": listed.play, "current": listed.current, "tasks": tasks}


def _source(request: Request) -> Json:
    file = request.fields["file"]
    source = request.target.source(file)
    text = masked_text(source, request.session.secrets) if request.encoder.masking else source.text
    path = None if request.session.start.mode == "replay" else absolute_path(file)
    return {"text": text, "vaulted": source.vaulted, "path": path}


def _leaving(request: Request) -> Json:
    return {"warnings": request.session.losses()}


VIEWS: dict[str, Handler] = {
    "tree": _tree,
    "variables": _variables,
    "value": _value,
    "tasks": _tasks,
    "source": _source,
    "leaving": _leaving,
}
