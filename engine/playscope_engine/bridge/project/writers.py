"""The variables that a task would write, read from the task without running it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from playscope_engine.bridge import compat
from playscope_engine.bridge.compat import internals
from playscope_engine.bridge.origins.loading import Files
from playscope_engine.bridge.project import prediction
from playscope_engine.bridge.project.task_scope import task_scope
from playscope_engine.bridge.project.walk import Visit
from playscope_engine.model.layers import Layer
from playscope_engine.model.sources import absolute_path, shown_path
from playscope_engine.model.tasks import short_name

_ADD_HOST_OPTIONS = ("name", "hostname", "host", "groups", "group", "groupname")


@dataclass
class Writer:
    visit: Visit
    action: str
    level: str
    names: list[str]
    # For `include_vars`: a file that it could load, unless its content goes under one name.
    loads: Layer | None = None


def writers_at(visit: Visit, host: str | None, files: Files, manager: Any) -> Iterator[Writer]:
    task = visit.task
    action = short_name(task.action)
    names = [str(name) for name in task.args if not str(name).startswith("_")]
    if action == "set_fact":
        yield Writer(visit, action, "set-fact", [name for name in names if name != "cacheable"])
    elif action == "add_host":
        yield Writer(visit, action, "inventory-host", [one for one in names if one not in _ADD_HOST_OPTIONS])
    elif action == "include_vars" and task.args.get("name"):
        yield Writer(visit, action, "include-vars", [str(task.args["name"])])
    elif action == "include_vars":
        for file in _files_to_include(visit, host, manager):
            for layer in layers_in("include-vars", file, files, internals.loader(manager)):
                yield Writer(visit, action, "include-vars", list(map(str, layer.data)), layer)
    if registered := compat.registered_names(task):
        yield Writer(visit, "register", "register", list(map(str, registered)))


def layers_in(level: str, file: str, files: Files, loader: Any) -> list[Layer]:
    """A file of variables as a layer, or nothing if it is no such file or cannot be read."""
    with prediction.attempt():
        data = compat.load_file(loader, absolute_path(file))
        return [files.layer(level, file, data)] if isinstance(data, Mapping) else []
    return []


def _files_to_include(visit: Visit, host: str | None, manager: Any) -> list[str]:
    task, loader = visit.task, internals.loader(manager)
    named = task.args.get("dir") or task.args.get("file") or task.args.get("_raw_params")
    if not isinstance(named, str):
        return []
    with prediction.within(visit.play, loader):
        scope = task_scope(manager, visit.play, host, task) if compat.is_template(named) else None
        folders = [*task.get_search_path(), loader.get_basedir()]
        patterns = prediction.globs_for(named, task, scope)
    if task.args.get("dir"):
        patterns = [os.path.join(pattern, prediction.ALL_BELOW) for pattern in patterns]
    found = (file for pattern in patterns for file in prediction.files_matching(pattern, folders, "vars"))
    # A role has read its own main file already, so a guess is not likely to mean that.
    main = internals.role(task) and shown_path(
        os.path.join(internals.role_path(internals.role(task)), "vars", "main")
    )
    guessing = all("*" in pattern for pattern in patterns) and not task.args.get("dir")
    return [file for file in dict.fromkeys(found) if not (guessing and os.path.splitext(file)[0] == main)]
