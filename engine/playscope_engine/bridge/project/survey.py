"""What the whole project has for a name that is undefined in one scope."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from playscope_engine.api.protocol import Json
from playscope_engine.bridge.looking import looking
from playscope_engine.bridge.project import prediction
from playscope_engine.bridge.project.catalogue import catalogue
from playscope_engine.bridge.project.walk import Walk
from playscope_engine.model.paths import Path
from playscope_engine.model.scope import Scope
from playscope_engine.model.target import Survey
from playscope_engine.session.interrupts import in_own_process

if TYPE_CHECKING:
    from playscope_engine.bridge.project.project_target import ProjectTarget

MAX_LISTED = 50
# A catalogue lasts as long as the scope that it was made for, which ends when anything changes.
_catalogues: WeakKeyDictionary[Scope, Json] = WeakKeyDictionary()


def survey(target: ProjectTarget, host: str, path: Path) -> Survey:
    """In a run. Reading the project fills Ansible's caches and plugin paths, so a forked copy does it."""
    scope = target.scope(host)
    if scope not in _catalogues:
        _catalogues[scope] = in_own_process(lambda: _catalogue_of_run(target, host))
    return search(_catalogues[scope], scope, path)


def search(found: Json, scope: Scope, path: Path) -> Survey:
    resolution = scope.stack.resolve(path)
    in_scope = {(one.layer.file, one.line) for one in (*resolution.definitions, *resolution.popped)}
    elsewhere: dict[object, Json] = {}
    for entry, line in having(found["definitions"], path):
        if (entry["file"], line) not in in_scope:
            elsewhere.setdefault((entry["file"], line or entry["owner"]), {**entry, "line": line})
    writers: dict[object, Json] = {}
    for entry, line in having(found["writers"], path):
        loads = {"loads": {"file": entry["loads"], "line": line}} if "loads" in entry else {}
        writers.setdefault((entry["file"], entry["line"], entry["level"]), {**entry, **loads})
    notes = [
        f"Only the first {MAX_LISTED} of {len(listed):,} {what} are listed."
        for listed, what in ((elsewhere, "definitions out of scope"), (writers, "tasks that set it"))
        if len(listed) > MAX_LISTED
    ]
    return Survey(list(elsewhere.values())[:MAX_LISTED], list(writers.values())[:MAX_LISTED], notes)


def having(entries: list[Json], path: Path) -> Iterator[tuple[Json, int | None]]:
    """Each entry that has the path, or a start of it whose value only a run can know; and its line."""
    for entry in entries:
        line, keys = None, entry["keys"]
        for part in map(str, path):
            if keys is not None and part not in keys:
                break
            line, keys = (line, None) if keys is None else keys[part]
        else:
            yield {name: value for name, value in entry.items() if name != "keys"}, line


def _catalogue_of_run(target: ProjectTarget, host: str) -> Json:
    walks = []
    with looking():
        for play in target.plays:
            with prediction.within(play, target.loader):
                hosts = prediction.matching_hosts(target.inventory, prediction.hosts_of(target.manager, play))
            walks.append(
                Walk(target.manager, play, hosts, host if host in hosts else next(iter(hosts), host))
            )
        return catalogue(target.hooks, target.manager, walks, host)
