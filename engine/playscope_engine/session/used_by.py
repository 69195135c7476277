"""Which tasks of this play have already run with what an edit or a `reload` changes."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Collection, Container, Iterable, Mapping
from typing import Any

from playscope_engine.analysis import pass_inputs
from playscope_engine.analysis.why import Why
from playscope_engine.api.answers import Body
from playscope_engine.api.errors import CommandError
from playscope_engine.model.edits import EVERYONE, Edit, Pop, Push, Set
from playscope_engine.model.passes import EditUsers, Had, Pass
from playscope_engine.model.paths import Path
from playscope_engine.model.sources import absolute_path
from playscope_engine.model.tasks import TaskDetails
from playscope_engine.model.values import differ
from playscope_engine.session.handlers.timeline import earlier_task, passes_of
from playscope_engine.session.request import Request

# Each takes a merge of the host's variables.
MAX_PASSES = 1000
MAX_PASSES_OF_OTHER_HOSTS = 100
_PARTIAL = "Not every host's earlier tasks were searched, so others may have used this too."


def first_user(request: Request, hosts: Container[str] | None = None) -> Pass | None:
    """The first task that ran with a variable or file that has been edited since the last resume."""
    standing = (
        one.passes
        for one in passes_of(request).edit_users
        if one.made_at is request.session.stop and (one.edit is None or one.edit in request.edits.log)
    )
    users = (one for passes in standing for one in passes if hosts is None or one.host in hosts)
    return min(users, key=lambda one: one.index, default=None)


def added_to(answer: Mapping[str, Any], request: Request) -> Mapping[str, Any]:
    """For the answer of a command that has just made an edit."""
    users = _of_edit(request, request.edits.log[-1])
    warnings = [*answer.get("warnings", ()), *users.get("warnings", ())]
    return {**answer, **users, **({"warnings": warnings} if warnings else {})}


def _of_edit(request: Request, edit: Edit) -> Body:
    if isinstance(edit, Set):
        names = {edit.path[0]}
    elif isinstance(edit, Push):
        names = set(edit.layer.data)
    elif isinstance(edit, Pop):
        removals = frozenset().union(*edit.removals.values())
        names = {name for one in removals for name in one.path[:1] or one.layer.data}
    else:
        return {}
    hosts = request.target.host_names() if EVERYONE in edit.hosts else list(edit.hosts)

    def is_affected(one: Pass) -> bool:
        named = [path for path in _variables(request, one) if _name(path) in names]
        return bool(named and _changed(request, one, named))

    return _search(request, edit, hosts, is_affected)


def of_reload(request: Request, files: Collection[str]) -> Body:
    def is_affected(one: Pass) -> bool:
        then = _variables(request, one)
        changed = _changed(request, one, then) if files else {}
        in_files = (
            path[0] == "hostvars" or {then[path].file, now.file} & {*files} for path, now in changed.items()
        )
        return any(in_files) or _has_other_text(request, one, files)

    return _search(request, None, request.target.host_names(), is_affected)


def _search(
    request: Request, edit: Edit | None, hosts: list[str], is_affected: Callable[[Pass], bool]
) -> Body:
    if request.session.passes is None:
        return {}
    stop, frames = request.session.stop, [task.frames for task in [request.target.task(request.host)] if task]
    play = stop.task.frames[-1].id if stop and stop.task else frames[0][-1].id if frames else None
    # The focused host may use another's variables through `hostvars`.
    ordered = dict.fromkeys([*([request.host] if request.host in hosts else ()), *hosts, request.host])
    found: dict[str, Pass] = {}
    plain: set[str] = set()
    left, is_partial = MAX_PASSES, False
    for host in ordered:
        for one in passes_of(request).of(host):
            if one.play != play or one.task.id in found or one.task.id in plain:
                continue
            if (left := left - 1) < 0:
                break
            try:
                if is_affected(one):
                    found[one.task.id] = one
                elif not one.variables:
                    plain.add(one.task.id)
            except CommandError:
                is_partial = True
        if left < 0:
            break
        left = min(left, MAX_PASSES_OF_OTHER_HOSTS)
    users = sorted(found.values(), key=lambda one: one.index)
    passes = passes_of(request)
    passes.edit_users = [
        *(one for one in passes.edit_users if one.made_at is stop),
        EditUsers(stop, edit, users),
    ]
    answer: Body = {"used_by": [earlier_task(request, one) for one in users]}
    return {**answer, "warnings": [_PARTIAL]} if is_partial or left < 0 else answer


def _variables(request: Request, one: Pass) -> dict[Path, Had]:
    if one.variables is None:
        with passes_of(request).as_of(one) as target:
            one.variables = pass_inputs.variables_had(Why(target, request.secrets, request.encoder), one.host)
    return one.variables


def _changed(request: Request, one: Pass, paths: Iterable[Path]) -> dict[Path, Had]:
    """What the task would get now, where that is not what it had."""
    then = _variables(request, one)
    with passes_of(request).as_of(one, with_later_edits=True) as target:
        now = {path: pass_inputs.had(target.scope(one.host, accepted=False), path) for path in paths}
    return {
        path: new
        for path, new in now.items()
        if new.reached != then[path].reached or differ(new.raw, then[path].raw)
    }


def _has_other_text(request: Request, one: Pass, files: Collection[str]) -> bool:
    """Whether the task itself, or its template, has changed since it ran."""

    def details(with_later_edits: bool) -> TaskDetails | None:
        with passes_of(request).as_of(one, with_later_edits) as target:
            return target.details(target.scope(one.host, accepted=False))

    if one.task.file not in files and not one.task.action.endswith("template"):
        return False
    then = details(False)
    with contextlib.suppress(OSError):
        if then and then.template_file and os.stat(absolute_path(then.template_file)).st_mtime > one.time:
            return True
    return one.task.file in files and then != details(True)


def _name(path: Path) -> object:
    start = {"hostvars": 2, "vars": 1}.get(str(path[0]), 0)
    return next(iter(path[start:]), None)
