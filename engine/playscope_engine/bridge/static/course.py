"""One host's way through the playbook without a run: each task, with what earlier ones have written."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

from ansible.playbook.handler import Handler
from ansible.playbook.task_include import TaskInclude

from playscope_engine.analysis.compare.reading import Reader
from playscope_engine.analysis.compare.source import Doubt
from playscope_engine.api.errors import CommandError
from playscope_engine.api.levels import rank
from playscope_engine.bridge import compat
from playscope_engine.bridge.compat import internals
from playscope_engine.bridge.origins.playbook import lineage
from playscope_engine.bridge.project import prediction
from playscope_engine.bridge.project.project_target import Location
from playscope_engine.bridge.project.tasks import is_include, is_meta
from playscope_engine.bridge.project.templating import AnsibleScope
from playscope_engine.bridge.project.walk import Visit, Walk
from playscope_engine.bridge.project.writers import layers_in, writers_at
from playscope_engine.bridge.static.planning import Planner
from playscope_engine.bridge.static.static_target import StaticPlay, StaticTarget
from playscope_engine.masking.secrets import Secrets
from playscope_engine.masking.taint import Taint
from playscope_engine.model.layers import Layer, Place, with_layer
from playscope_engine.model.scope import Scope
from playscope_engine.model.stack import Stack
from playscope_engine.model.tasks import CHANGES_HOSTS, short_name

_WRITERS = ("set_fact", "include_vars")


class _ScopeWithWrites(AnsibleScope):
    # The names that earlier tasks may have written, with values that only a run knows.
    doubts: Mapping[Any, Doubt]


@dataclass(eq=False)
class Station:
    """The host at one task."""

    play: StaticPlay
    walk: Walk
    visit: Visit
    scope: AnsibleScope
    # The number of the dynamic include around it, and that include.
    include: int | None
    around: Station | None
    # What it takes to know whether the host comes to it.
    needs: list[str] = field(default_factory=list)


@dataclass(eq=False)
class _Node:
    """A task, with those that it includes."""

    visit: Visit
    # Equal for tasks that get the same variables.
    context: Hashable
    is_tagged: bool
    is_rescue: bool
    children: list[_Node] = field(default_factory=list)


class Course:
    def __init__(self, target: StaticTarget, planner: Planner, reader: Reader, secrets: Secrets) -> None:
        self.target, self.planner, self.reader, self.secrets = target, planner, reader, secrets
        self.tree = cache(self._tree)
        self._passes: dict[Station, tuple[bool | None, list[str]]] = {}

    def of(self, host: str) -> list[Station]:
        run = _HostRun(self, host)
        for play in self.target.static_plays:
            if host in play.members:
                with prediction.within(play.play, self.target.loader):
                    run.play(play)
        return run.stations

    def _tree(self, walk: Walk) -> list[_Node]:
        top: list[_Node] = []
        includes: dict[str, _Node] = {}
        for visit in walk.visits:
            task, holders = visit.task, list(lineage(visit.task))
            around = (
                includes.get(internals.uuid(one)) for one in holders[1:] if isinstance(one, TaskInclude)
            )
            context = (
                id(visit.play),
                id(internals.role(task)),
                *map(id, task.get_dep_chain() or ()),
                *(internals.uuid(one) for one in holders if one.vars),
            )
            is_rescue = any(
                internals.uuid(inner) in map(internals.uuid, getattr(outer, "rescue", None) or ())
                for inner, outer in pairwise(holders)
            )
            node = _Node(visit, context, self._is_tagged(visit, walk), is_rescue)
            parent = next(filter(None, around), None)
            (parent.children if parent else top).append(node)
            if is_include(task):
                includes[internals.uuid(task)] = node
        return top

    def _is_tagged(self, visit: Visit, walk: Walk) -> bool:
        task, play = visit.task, visit.play
        is_templated = any(map(compat.is_template, task.tags))
        variables = (
            prediction.quick_scope(self.target.manager, play, walk.host, task).variables
            if is_templated
            else {}
        )
        with prediction.attempt():
            return isinstance(task, Handler) or bool(
                task.evaluate_tags(play.only_tags, play.skip_tags, variables)
            )
        return True

    def untagged(self, play: StaticPlay) -> Iterator[Visit]:
        pending = [(node, False) for node in self.tree(self.target.walk(play, None))]
        for node, is_inside in pending:
            pending += ((child, is_inside or not node.is_tagged) for child in node.children)
            if is_inside or not node.is_tagged:
                yield node.visit

    def passes(self, station: Station, needs: list[str]) -> tuple[bool | None, list[AnsibleScope]]:
        """Whether it runs, and the scope of each pass that may. Raises CommandError if it would fail."""
        task, own = station.visit.task, list(station.needs)
        is_reached = self._is_reached(station.around, own) if station.around else True
        if is_reached is False:
            return False, []
        scopes = self.planner.passes(station.scope, task, own)
        verdicts: list[bool | None] = []
        try:
            for scope in scopes or ():
                verdicts.append(self.planner.holds(scope, task.when, own))
            if scopes is None and self._is_skipped_for_any_item(station):
                return False, []
        except CommandError as error:
            if is_reached and not own:
                raise
            needs += [*own, f"a condition that does not fail ({error})"]
            return None, []
        running = [
            scope for scope, verdict in zip(scopes or (), verdicts, strict=True) if verdict is not False
        ]
        if scopes is not None and not running:
            return False, []
        needs += own
        is_certain = is_reached and not own and not isinstance(task, Handler)
        return (True if is_certain else None), running

    def _is_skipped_for_any_item(self, station: Station) -> bool:
        task = station.visit.task
        name = task.loop_control.loop_var or "item"
        others = [one for one in task.when if name not in str(one)]
        return self.planner.holds(station.scope, others, []) is False

    def _is_reached(self, include: Station, needs: list[str]) -> bool | None:
        if include not in self._passes:
            own: list[str] = []
            try:
                self._passes[include] = self.passes(include, own)[0], own
            except CommandError:
                self._passes[include] = False, []
        needs += self._passes[include][1]
        return self._passes[include][0]

    def doubt(self, scope: Scope, name: Any) -> Doubt | None:
        doubt = scope.doubts.get(name) if isinstance(scope, _ScopeWithWrites) else None
        winner = doubt and scope.stack.winners.get(name)
        return (
            None
            if doubt and winner and rank(winner.level) > rank("register") and doubt.level != "magic"
            else doubt
        )

    def unread(self, station: Station) -> str | None:
        """For a task after which a run may go another way than the one that is followed here."""
        if short_name(station.visit.task.action) in CHANGES_HOSTS:
            return "the groups that it makes"
        return "the tasks that it includes" if station.visit in station.walk.unknown else None

    @cached_property
    def written_names(self) -> set[str]:
        target = self.target
        return {
            name
            for play in target.static_plays
            for visit in target.walk(play, None).visits
            for writer in writers_at(
                visit, next(iter(play.hosts), None), target.origins.files, target.manager
            )
            for name in writer.names
        }


class _HostRun:
    def __init__(self, course: Course, host: str) -> None:
        self._course, self._target, self._host = course, course.target, host
        self.stations: list[Station] = []
        self._layers: list[Layer] = []
        self._doubts: dict[Any, Doubt] = {}
        self._bases: dict[Hashable, AnsibleScope] = {}
        self._scopes: dict[Hashable, AnsibleScope] = {}
        self._has_ended = False
        self._may_have_ended: list[str] = []

    def play(self, play: StaticPlay) -> None:
        self._has_ended, self._may_have_ended = False, []
        self._play, self._walk = play, self._target.walk(play, self._host)
        self._follow(self._course.tree(self._walk), None, ())

    def _follow(self, nodes: list[_Node], include: int | None, items: tuple[Layer | str, ...]) -> None:
        """`items` has a layer for each loop around these tasks, or its variable's name if in doubt."""
        for node in nodes:
            if self._has_ended or not node.is_tagged:
                continue
            task, around = node.visit.task, None if include is None else self.stations[include]
            station = Station(self._play, self._walk, node.visit, self._scope(node, items), include, around)
            station.needs += [*self._may_have_ended, *["a failure in its block"] * node.is_rescue]
            station.needs += ["the name of the file that includes it"] * bool(node.visit.guessed_at)
            if not task.run_once or self._host == self._play.hosts[0]:
                self.stations.append(station)
            if node.children:
                number = len(self.stations) - 1 if self.stations[-1:] == [station] else include
                for item in self._items(station):
                    self._follow(node.children, number, (*items, *item))
            elif short_name(task.action) in _WRITERS:
                self._write(station)
            elif is_meta(task) and task.args.get("_raw_params") in ("end_play", "end_host"):
                self._end(station)
            info = self._target.info(node.visit)
            for name in compat.registered_names(task):
                self._doubt(name, Doubt("a task's result", "register", info.file, info.line))

    def _items(self, station: Station) -> list[tuple[Layer | str, ...]]:
        """The walk has a file's tasks once, however many items include it."""
        task = station.visit.task
        if task.loop is None or station.visit in self._walk.templated:
            return [()]
        scopes = None
        with contextlib.suppress(CommandError):
            runs, running = self._course.passes(station, [])
            scopes = running if running or runs is False else None
        if not scopes:
            return [(task.loop_control.loop_var or "item",)]
        layers = (next(iter(scope.stack.layers)) for scope in scopes)
        return [(replace(layer, level="include-params", templates={}, key="item"),) for layer in layers]

    def _scope(self, node: _Node, items: tuple[Any, ...]) -> AnsibleScope:
        key = node.context, items
        if key in self._scopes:
            return self._scopes[key]
        if node.context not in self._bases:
            location = Location(node.visit.play, node.visit.task)
            self._bases[node.context] = self._target.scope_at(self._host, location, accepted=False)
        scope = base = self._bases[node.context]
        layers = [*self._layers, *(one for one in items if isinstance(one, Layer))]
        doubts = self._doubts | {
            one: Doubt("the items of a loop", "magic") for one in items if isinstance(one, str)
        }
        if layers or doubts:
            steps = base.stack.steps
            for layer in layers:
                steps = with_layer(steps, layer, base.stack.order)
            stack = Stack(steps, base.stack.combine, base.stack.order, notes=base.stack.notes)
            folded = stack.fold() if layers else {}
            variables = {**base.variables, **{name: folded[name] for layer in layers for name in layer.data}}
            variables |= {"vars": dict(variables)} if "vars" in variables else {}
            scope = _ScopeWithWrites(self._host, stack, variables, self._target.loader, False)
            scope.doubts = doubts
        self._scopes[key] = scope
        return scope

    def _end(self, station: Station) -> None:
        needs: list[str] = []
        with contextlib.suppress(CommandError):
            self._has_ended = bool(self._course.passes(station, needs)[0])
        self._may_have_ended = list(dict.fromkeys([*self._may_have_ended, *needs]))

    def _write(self, station: Station) -> None:
        needs: list[str] = []
        task, target = station.visit.task, self._target
        try:
            runs, scopes = self._course.passes(station, needs)
        except CommandError:
            runs, scopes = None, []
        if runs is False:
            return
        is_own = not (task.delegate_facts or (task.run_once and self._host != self._play.hosts[0]))
        follow = self._set_facts if short_name(task.action) == "set_fact" else self._include_vars
        layers = follow(station, scopes, needs) if runs and is_own else None
        for layer in layers or ():
            self._layers.append(layer)
            self._doubts = {name: one for name, one in self._doubts.items() if name not in layer.data}
            self._scopes.clear()
        info = target.info(station.visit)
        for writer in (
            () if layers else writers_at(station.visit, self._host, target.origins.files, target.manager)
        ):
            for name in writer.names:
                self._doubt(name, Doubt(needs[0] if needs else "a run", "set-fact", info.file, info.line))

    def _doubt(self, name: str, doubt: Doubt) -> None:
        self._doubts[name] = doubt
        self._scopes.clear()

    def _set_facts(
        self, station: Station, scopes: list[AnsibleScope], needs: list[str]
    ) -> list[Layer] | None:
        task, info = station.visit.task, self._target.info(station.visit)
        raw = {name: one for name, one in task.args.items() if name != "cacheable"}
        data: Mapping[Any, Any] = {}
        secret: set[str] = set(raw) if task.no_log else set()
        for one in scopes:
            # Each pass sees what those before it have set.
            scope = copy.copy(one)
            scope.variables = {**one.variables, **data}
            needs += self._course.reader.of(scope, scope.templates_in(raw)).needs
            looked = scope.look(raw)
            if needs or looked.problem or looked.deferred or any(map(compat.is_template, raw)):
                return None
            data, taint = looked.value, Taint(scope, self._course.secrets)
            secret.update(
                name
                for name in raw
                if any(taint.of_template(text).secrets for text in scope.templates_in(raw[name]))
            )
        key = f"write {len(self._layers)}"
        place = Place(fallback=info.line)
        return [
            Layer(
                "set-fact",
                data,
                f"set-fact:{info.file}",
                key,
                info.file,
                info.name,
                place,
                secret_names=frozenset(secret),
            )
        ]

    def _include_vars(
        self, station: Station, scopes: list[AnsibleScope], needs: list[str]
    ) -> list[Layer] | None:
        task, target, layers = station.visit.task, self._target, []
        named = task.args.get("file") or task.args.get("_raw_params")
        for scope in scopes:
            needs += self._course.reader.of(scope, scope.templates_in(named)).needs
            name = scope.look(named).value
            if needs or not isinstance(name, str) or task.args.keys() - {"file", "_raw_params"}:
                return None
            try:
                file = self._course.planner.find(task, "vars", name.strip())
            except CommandError:
                return None
            layers += layers_in("include-vars", file, target.origins.files, target.loader)
        return [replace(layer, secret=layer.secret or bool(task.no_log)) for layer in layers]
