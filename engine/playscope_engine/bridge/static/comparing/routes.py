"""One host's way through the playbook without a run: each task, with what earlier ones have written."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import Any

from ansible.playbook.handler import Handler

from playscope_engine.analysis.compare.reading import Reader
from playscope_engine.analysis.compare.source import Doubt
from playscope_engine.api.errors import CommandError
from playscope_engine.api.levels import rank
from playscope_engine.bridge import compat
from playscope_engine.bridge.compat import internals
from playscope_engine.bridge.origins.playbook import lineage
from playscope_engine.bridge.project import prediction
from playscope_engine.bridge.project.predictor import Predictor
from playscope_engine.bridge.project.project_target import Location
from playscope_engine.bridge.project.task_rules import TaskRules
from playscope_engine.bridge.project.tasks import is_meta
from playscope_engine.bridge.project.templating import AnsibleScope
from playscope_engine.bridge.project.walk import Visit, Walk
from playscope_engine.bridge.project.writers import layers_in, writers_at
from playscope_engine.bridge.readonly.looking import looking
from playscope_engine.bridge.static import writing
from playscope_engine.bridge.static.comparing.calls import Planner
from playscope_engine.bridge.static.simulation import Regrouping
from playscope_engine.bridge.static.static_target import StaticPlay, StaticTarget
from playscope_engine.masking.secrets import Secrets
from playscope_engine.masking.taint import Taint
from playscope_engine.model.layers import Layer, Place, with_layer
from playscope_engine.model.scope import Scope
from playscope_engine.model.sources import shown_path
from playscope_engine.model.stack import Stack
from playscope_engine.model.tasks import CHANGES_HOSTS, short_name
from playscope_engine.model.values import scalars

_WRITERS = ("set_fact", "include_vars")


class _ScopeWithWrites(AnsibleScope):
    # The names that earlier tasks may have written, with values that only a run knows.
    doubts: Mapping[Any, Doubt]


@dataclass(eq=False)
class RouteStep:
    """The host at one task."""

    play: StaticPlay
    walk: Walk
    visit: Visit
    scope: AnsibleScope
    # The number of the dynamic include around it, and that include.
    include: int | None
    around: RouteStep | None
    # What it takes to know whether the host comes to it.
    needs: list[str] = field(default_factory=list)


@dataclass(eq=False)
class _Node:
    """A task, with those that it includes."""

    visit: Visit
    # Equal for tasks that get the same variables.
    context: Hashable
    is_tagged: bool
    runs_once: bool
    needs: list[str]
    children: list[_Node] = field(default_factory=list)


class Routes:
    def __init__(self, target: StaticTarget, planner: Planner, reader: Reader, secrets: Secrets) -> None:
        self.target, self.planner, self.reader, self.secrets = target, planner, reader, secrets
        self.tree = cache(self._tree)
        self._passes: dict[RouteStep, tuple[bool | None, list[str]]] = {}
        visits = [(play, visit) for play in target.static_plays for visit in target.walk(play, None).visits]
        target.simulation.reset()
        self._groups_at_first = {name: list(host.groups) for name, host in target.inventory.hosts.items()}
        self._rules: dict[Walk, TaskRules] = {}
        self._has_started: dict[StaticPlay, bool] = {}
        has_started = False
        for play in target.static_plays:
            self._has_started[play] = has_started
            has_started |= self.rules(play, target.walk(play, None)).start is not None
        self.regroupings: list[Regrouping] = []
        if changes := [
            at for at, (_, one) in enumerate(visits) if short_name(one.task.action) in CHANGES_HOSTS
        ]:
            last = visits[min(changes[-1] + 1, len(visits) - 1)]
            self._make_groups(
                *((target.static_plays[-1], None) if last[0] is not target.static_plays[-1] else last)
            )

    def _make_groups(self, play: StaticPlay, visit: Visit | None) -> None:
        """For all hosts at once. Each host then joins its groups when it comes to the task."""
        target, journal = self.target, self.target.origins.journal
        target.simulation.ask(play, visit, next(iter(play.hosts), "localhost"), None)
        self.regroupings = list(target.simulation.regroupings)
        internals.forget_writes(target.manager)
        journal.hosts.clear()
        hosts = list(dict.fromkeys([*target.inventory.hosts, "localhost"]))
        target.given.put_facts(target.manager, journal, hosts)
        target.given.put_assumed(target.manager, journal, hosts)

    def rules(self, play: StaticPlay, walk: Walk) -> TaskRules:
        if walk not in self._rules:
            self._rules[walk] = TaskRules(
                self.target.origins, self.target.manager, walk, self._has_started[play]
            )
        return self._rules[walk]

    def groups_of(self, name: str) -> list[Any]:
        """Before any task has run."""
        return self._groups_at_first.get(name) or list(self.target.inventory.get_host(name).groups)

    def of(self, name: str) -> list[RouteStep]:
        with looking():
            host = self.target.inventory.get_host(name)
        at_last, host.groups = host.groups, list(self.groups_of(name))
        run = _HostRun(self, host, at_last)
        try:
            for play in self.target.static_plays:
                may_join = play.pattern is None or any(one.host in (name, None) for one in self.regroupings)
                if name in play.members or (play.is_open and may_join):
                    with prediction.within(play.play, self.target.loader):
                        run.play(play)
        finally:
            host.groups = at_last
        return run.route_steps

    def _tree(self, play: StaticPlay, walk: Walk) -> list[_Node]:
        top: list[_Node] = []
        nodes: dict[Visit, _Node] = {}
        rules = self.rules(play, walk)
        for visit in walk.visits:
            task = visit.task
            context = (
                id(visit.play),
                id(internals.role(task)),
                *map(id, task.get_dep_chain() or ()),
                *(internals.uuid(one) for one in lineage(task) if one.vars),
            )
            is_repeated = id(internals.role(task)) in rules.first_runs and not isinstance(task, Handler)
            is_tagged = rules.has_tags_to_run(visit) and not rules.is_before_start(visit)
            section = rules.blocks_around(visit)[0]
            needs = ["a failure in its block"] * bool(section and section.value == "rescue")
            needs += ["the name of the file that includes it"] * bool(visit.guessed_at)
            needs += ["whether its role has run before"] * is_repeated
            nodes[visit] = _Node(visit, context, is_tagged, rules.runs_once(visit), needs)
            (nodes[visit.include].children if visit.include else top).append(nodes[visit])
        return top

    def untagged(self, play: StaticPlay) -> Iterator[Visit]:
        pending = [(node, False) for node in self.tree(play, self.target.walk(play, None))]
        for node, is_inside in pending:
            pending += ((child, is_inside or not node.is_tagged) for child in node.children)
            if is_inside or not node.is_tagged:
                yield node.visit

    def passes(self, route_step: RouteStep, needs: list[str]) -> tuple[bool | None, list[AnsibleScope]]:
        """Whether it runs, and the scope of each pass that may. Raises CommandError if it would fail."""
        task, own = route_step.visit.task, list(route_step.needs)
        is_reached = self._is_reached(route_step.around, own) if route_step.around else True
        if is_reached is False:
            return False, []
        scopes = self.planner.passes(route_step.scope, task, own)
        verdicts: list[bool | None] = []
        try:
            for scope in scopes or ():
                verdicts.append(self.planner.holds(scope, task.when, own))
            if scopes is None and self._is_skipped_for_any_item(route_step):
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

    def _is_skipped_for_any_item(self, route_step: RouteStep) -> bool:
        task = route_step.visit.task
        name = task.loop_control.loop_var or "item"
        others = [one for one in task.when if name not in str(one)]
        return self.planner.holds(route_step.scope, others, []) is False

    def _is_reached(self, include: RouteStep, needs: list[str]) -> bool | None:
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

    def unread(self, route_step: RouteStep) -> str | None:
        """For a task after which a run may go another way than the one that is followed here."""
        return "the tasks that it includes" if route_step.visit in route_step.walk.unknown else None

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
    def __init__(self, routes: Routes, host: Any, groups_at_last: list[Any]) -> None:
        self._routes, self._target, self._host = routes, routes.target, host.name
        self._groups, self._groups_at_last = host.groups, groups_at_last
        self.route_steps: list[RouteStep] = []
        self._layers: list[Layer] = []
        self._doubts: dict[Any, Doubt] = {}
        self._bases: dict[Hashable, AnsibleScope] = {}
        self._scopes: dict[Hashable, AnsibleScope] = {}
        self._of_play: dict[Any, Doubt] = {}
        self._has_ended = False
        self._may_have_ended: list[str] = []

    def play(self, play: StaticPlay) -> None:
        self._has_ended = False
        self._may_have_ended = [] if self._host in play.members else ["the hosts that a run gives its play"]
        self._of_play = self._in_unknown_vars_files(play)
        self._play, self._walk = play, self._target.walk(play, self._host)
        self._follow(self._routes.tree(play, self._walk), None, ())

    def _follow(self, nodes: list[_Node], include: int | None, items: tuple[Layer | str, ...]) -> None:
        """`items` has a layer for each loop around these tasks, or its variable's name if in doubt."""
        for node in nodes:
            if self._has_ended or not node.is_tagged:
                continue
            task, around = node.visit.task, None if include is None else self.route_steps[include]
            route_step = RouteStep(
                self._play, self._walk, node.visit, self._scope(node, items), include, around
            )
            route_step.needs += [*self._may_have_ended, *node.needs]
            if not node.runs_once or self._is_first:
                self.route_steps.append(route_step)
            if node.children:
                number = len(self.route_steps) - 1 if self.route_steps[-1:] == [route_step] else include
                for item in self._items(route_step):
                    self._follow(node.children, number, (*items, *item))
            elif short_name(task.action) in _WRITERS:
                self._write(route_step)
            elif short_name(task.action) in CHANGES_HOSTS:
                self._join_groups(route_step)
            elif is_meta(task) and task.args.get("_raw_params") in ("end_play", "end_host"):
                self._end(route_step)
            info = self._target.info(node.visit)
            for name in compat.registered_names(task):
                self._doubt(name, Doubt("a task's result", "register", info.file, info.line))

    def _items(self, route_step: RouteStep) -> list[tuple[Layer | str, ...]]:
        """The walk has a file's tasks once, however many items include it."""
        task = route_step.visit.task
        if task.loop is None or route_step.visit in self._walk.templated:
            return [()]
        scopes = None
        with contextlib.suppress(CommandError):
            runs, running = self._routes.passes(route_step, [])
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
        doubts = (
            self._of_play
            | self._doubts
            | {one: Doubt("the items of a loop", "magic") for one in items if isinstance(one, str)}
        )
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

    @property
    def _is_first(self) -> bool:
        return self._play.hosts[:1] in ([self._host], [])

    def _join_groups(self, route_step: RouteStep) -> None:
        target, info = self._target, self._target.info(route_step.visit)
        globs = prediction.groups_made(route_step.visit.task)
        joined = (one for one in self._groups_at_last if any(fnmatchcase(one.name, glob) for glob in globs))
        made = {group for one in joined for group in (one, *one.get_ancestors())}
        self._groups += (one for one in self._groups_at_last if one in made and one not in self._groups)
        self._bases.clear()
        self._scopes.clear()
        for one in self._routes.regroupings:
            if one.host in (self._host, None) and target.info(one.visit).key == info.key:
                for name in ("groups", "group_names", *target.simulation.names_of_groups(*one.groups)):
                    self._doubt(name, Doubt("the groups that a run makes", "magic", info.file, info.line))

    def _in_unknown_vars_files(self, play: StaticPlay) -> dict[Any, Doubt]:
        target, layers = self._target, []
        for named in filter(compat.is_template, scalars(play.play.vars_files)):
            scope = prediction.quick_scope(target.manager, play.play, self._host)
            if prediction.needs_a_run(named, scope):
                folders = [*play.play.get_search_path(), target.loader.get_basedir()]
                for file in prediction.files_matching(prediction.as_glob(named, scope), folders, "vars"):
                    layers += layers_in("vars-files", file, target.origins.files, target.loader)
        doubt = Doubt("the name of a file in vars_files", "vars-files")
        return {name: _with_candidates(doubt, name, layers) for layer in layers for name in layer.data}

    def _end(self, route_step: RouteStep) -> None:
        needs: list[str] = []
        with contextlib.suppress(CommandError):
            self._has_ended = bool(self._routes.passes(route_step, needs)[0])
        self._may_have_ended = list(dict.fromkeys([*self._may_have_ended, *needs]))

    def _write(self, route_step: RouteStep) -> None:
        needs: list[str] = []
        task, target = route_step.visit.task, self._target
        try:
            runs, scopes = self._routes.passes(route_step, needs)
        except CommandError:
            runs, scopes = None, []
        if runs is False:
            return
        is_own = not (task.delegate_facts or (task.run_once and not self._is_first))
        layers = self._written(route_step, scopes, needs) if runs and is_own else None
        for layer in layers or ():
            self._layers.append(layer)
            self._doubts = {name: one for name, one in self._doubts.items() if name not in layer.data}
            self._scopes.clear()
        if layers is None:
            info = target.info(route_step.visit)
            doubt = Doubt(needs[0] if needs else "a run", "set-fact", info.file, info.line)
            writers = list(writers_at(route_step.visit, self._host, target.origins.files, target.manager))
            for name in dict.fromkeys(name for writer in writers for name in writer.names):
                self._doubt(name, _with_candidates(doubt, name, [one.loads for one in writers if one.loads]))

    def _doubt(self, name: str, doubt: Doubt) -> None:
        if name not in self._target.given.assumed:
            self._doubts[name] = doubt
        self._scopes.clear()

    def _written(
        self, route_step: RouteStep, scopes: list[AnsibleScope], needs: list[str]
    ) -> list[Layer] | None:
        """By Ansible's own action. None if that takes a run."""
        task, info, files = (
            route_step.visit.task,
            self._target.info(route_step.visit),
            self._target.origins.files,
        )
        layers: list[Layer] = []
        for one in scopes:
            # Each pass sees what those before it have set.
            scope = copy.copy(one)
            scope.variables = {**one.variables, **{k: v for layer in layers for k, v in layer.data.items()}}
            needs += self._routes.reader.of(scope, scope.templates_in(task.args)).needs
            args = None if needs or any(map(compat.is_template, task.args)) else scope.look(task.args).value
            result = args and writing.result_of(route_step.visit, Predictor(scope, lambda *_: None), args)
            if not result:
                return None
            data, loaded = result.get("ansible_facts", {}), result.get("ansible_included_var_files")
            if loaded is None:
                taint = Taint(scope, self._routes.secrets)
                uses = {
                    name: map(taint.of_template, scope.templates_in(task.args.get(name))) for name in data
                }
                secret = frozenset(name for name in data if any(found.secrets for found in uses[name]))
                key, place = f"write {len(self._layers)}", Place(fallback=info.line)
                made = [Layer("set-fact", data, key, key, info.file, info.name, place, secret_names=secret)]
                layers = []
            else:
                named = map(shown_path, loaded)
                made = [
                    part
                    for file in named
                    for part in layers_in("include-vars", file, files, self._target.loader)
                ]
                if made and task.args.get("name"):
                    place, is_secret = (
                        replace(made[-1].place, wrapped=True),
                        any(part.secret for part in made),
                    )
                    made = [replace(made[-1], data=data, place=place, secret=is_secret)]
            layers += (replace(layer, secret=True) if result["no_log"] else layer for layer in made)
        return layers


def _with_candidates(doubt: Doubt, name: Any, layers: list[Layer]) -> Doubt:
    return replace(doubt, candidates=[layer.data[name] for layer in layers if name in layer.data])
