"""Following the tasks that write variables and groups, as far as they need no fact, result or lookup.

Ansible's variable manager and inventory are brought to where they would be before some task. Each task that
is followed costs a `get_vars`, so only the names and hosts that have been asked about are. When a name turns
out to be needed after one of its tasks was passed over, the whole way is gone again.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

from ansible.inventory.manager import split_host_pattern
from ansible.playbook.handler import Handler

from playscope_engine.bridge import compat
from playscope_engine.bridge.compat import internals, simulation
from playscope_engine.bridge.project import planning, prediction
from playscope_engine.bridge.project.catalogue import names_of_groups
from playscope_engine.bridge.project.predictor import Predictor
from playscope_engine.bridge.project.project_target import ProjectTarget
from playscope_engine.bridge.project.task_rules import ENDINGS, TaskRules
from playscope_engine.bridge.project.task_scope import task_scope
from playscope_engine.bridge.project.tasks import is_include, is_meta
from playscope_engine.bridge.project.templating import AnsibleScope
from playscope_engine.bridge.project.walk import Visit, Walk
from playscope_engine.bridge.project.writers import Writer, writers_at
from playscope_engine.bridge.static import writing
from playscope_engine.bridge.static.given import Given
from playscope_engine.bridge.static.static_play import StaticPlay
from playscope_engine.model.plan import Predicted
from playscope_engine.model.tasks import CHANGES_HOSTS, short_name
from playscope_engine.model.values import scalars

_T = TypeVar("_T")
_FOLLOWED = ("set_fact", "include_vars", *CHANGES_HOSTS)
# Stands for the names of a task that has to be followed for every host.
_ALWAYS = "*"
# Stands for those of an `include_vars` whose file is known only when it is followed.
_ANY = "?"
# With more hosts asked about than this, all are followed, so that the way is not gone once for each.
_FEW_HOSTS = 3


class Regrouping(NamedTuple):
    """A `group_by` or `add_host` that only a run can decide."""

    visit: Visit
    # Globs. With no host, it may be for any.
    groups: list[str]
    host: str | None


class Simulation:
    def __init__(self, target: ProjectTarget, plays: list[StaticPlay], given: Given) -> None:
        self._target, self.plays, self._given = target, plays, given
        self._restore_inventory = simulation.save_inventory(target.inventory)
        self._has_changed_inventory = self._ever_changes_inventory = False
        # What is followed: these names for these hosts, and the shared names for all. It only grows.
        self._hosts: set[str] = set()
        self._names: set[str] = {_ANY}
        self._shared: set[str] = {_ALWAYS}
        self._follows_all_names = False
        self.writers = cache(self._writers)
        self._names_at = cache(self._names_by_visit)
        self.names_of_groups = cache(partial(names_of_groups, target.manager, [one.play for one in plays]))
        # How often the variables have changed.
        self.version = 0
        self.reset()

    def reset(self) -> None:
        """To where no task has run."""
        target, journal = self._target, self._target.origins.journal
        if self._has_changed_inventory:
            self._restore_inventory()
        internals.forget_writes(target.manager)
        journal.hosts.clear()
        hosts = list(dict.fromkeys([*target.inventory.hosts, "localhost"]))
        self._given.put_facts(target.manager, journal, hosts)
        self._given.put_assumed(target.manager, journal, hosts)
        self.version += 1
        # By host and name: the tasks that may have written it since it was last sure.
        self.doubts: defaultdict[str, dict[str, list[Writer]]] = defaultdict(dict)
        self.regroupings: list[Regrouping] = []
        # By task and host: whether it runs, or None if only a run knows. Of an include, also what it names.
        self._runs: dict[tuple[Visit | str, str], bool | None] = {}
        self._loaded: dict[tuple[Visit, str], list[Any]] = {}
        self._passed_over: set[str] = set()
        self._passed_over_for_some: set[str] = set()
        # The walk that was taken through each play so far, and how many visits of the last are behind.
        self._way: list[tuple[Walk, TaskRules]] = []
        self._done = self._hosts_found = 0
        self._has_changed_inventory = self._is_stale = False

    @property
    def has_begun(self) -> bool:
        return bool(self._way) or self._is_stale

    def find_hosts(self) -> None:
        """Of every play. The hosts and groups that were made stay, for looks at the whole project."""
        while self.plays:
            self._go(self.plays[-1], None, None)
            if not self._is_stale:
                break
        self._ever_changes_inventory, self._has_changed_inventory = self._has_changed_inventory, False
        self.reset()
        self._has_changed_inventory = self._is_stale = self._ever_changes_inventory

    def make_groups(self) -> None:
        """Goes to where the inventory has all the hosts and groups that a play can have."""
        if self._ever_changes_inventory:
            self._go(self.plays[-1], None, None)

    def follow(self, hosts: Iterable[str], every_name: bool = False) -> None:
        if new := {*hosts} - self._hosts:
            self._hosts |= new
            if len(self._hosts) > _FEW_HOSTS:
                self._hosts.update(self._target.inventory.hosts)
            self._is_stale |= bool(self._passed_over_for_some)
        if every_name and not self._follows_all_names:
            self._follows_all_names = True
            self._is_stale |= bool(self._passed_over)

    def ask(
        self, play: StaticPlay, visit: Visit | None, host: str, work: Callable[[Predictor], _T] | None
    ) -> _T:
        """Goes to before the visit, or to the play's start, with all followed that `work` reads there."""
        self.follow([host])
        while True:
            self._go(play, visit, host)
            with prediction.within(play.play, self._target.loader):
                found: Any = work and work(self._predictor(play, visit, self._whole_scope(play, visit, host)))
            if not self._is_stale:
                return found  # type: ignore[no-any-return]

    def walk(self, play: StaticPlay, host: str | None) -> Walk:
        if host not in play.members:
            host = next(iter(play.hosts), host)
        walk = play.walks.get(None) or play.walks.get(host)
        if walk is None:
            if self._hosts and len(self._way) < play.number - 1:
                # The groups that earlier plays make may decide what an include names.
                self._go(play, None, host)
            walk = next(
                (one for one in dict.fromkeys(play.walks.values()) if one.is_the_same_for(host)), None
            )
            earlier = (one for before in self.plays[: play.number - 1] for one in before.walks.values())
            written = {name for one in earlier for name in one.written}
            walk = walk or Walk(self._target.manager, play.play, play.hosts, host, written=written)
            play.walks[host if walk.varies_by_host else None] = walk
        return walk

    def _go(self, play: StaticPlay, visit: Visit | None, host: str | None) -> None:
        begun = play.number - (visit is None)
        goal = self.walk(play, host).visits.index(visit) if visit else None
        is_beyond = len(self._way) > begun or (
            len(self._way) == begun and goal is not None and self._done > goal
        )
        if (
            self._is_stale
            or is_beyond
            or any(
                self.walk(one, host) is not walk
                for one, (walk, _) in zip(self.plays, self._way, strict=False)
            )
        ):
            self.reset()
        while True:
            if self._way:
                current, (walk, rules) = self.plays[len(self._way) - 1], self._way[-1]
                end = goal if current is play and goal is not None else len(walk.visits)
                with prediction.within(current.play, self._target.loader):
                    while self._done < end:
                        self._pass(current, walk.visits[self._done], walk, rules)
                        self._done += 1
                if current is play:
                    return
            upcoming = self.plays[len(self._way)]
            if self._hosts_found < upcoming.number:
                self._find_hosts(upcoming)
                self._hosts_found = upcoming.number
            if upcoming is play and visit is None:
                return
            has_started = any(rules.start is not None for _, rules in self._way)
            walk = self.walk(upcoming, host)
            self._way.append((walk, TaskRules(self._target.origins, self._target.manager, walk, has_started)))
            self._done = 0

    def _find_hosts(self, play: StaticPlay) -> None:
        target = self._target
        with prediction.within(play.play, target.loader):
            play.pattern = prediction.hosts_of(target.manager, play.play)
        allowed = prediction.matching_hosts(target.inventory, play.pattern, ignore_limits=False)
        play.hosts, play.members = target.in_inventory_order(allowed), frozenset(allowed)
        play.matched = prediction.matching_hosts(target.inventory, play.pattern)
        named = [part.lstrip("&") for part in split_host_pattern(play.pattern or []) if part[0] not in "!"]
        made = {group for one in self.regroupings for group in one.groups}
        play.is_open = play.pattern is None or any(
            fnmatchcase(a, b) or fnmatchcase(b, a) for a in named for b in made if a != "all"
        )

    def _writers(self, visit: Visit, host: str | None) -> list[Writer]:
        return list(writers_at(visit, host, self._target.origins.files, self._target.manager))

    def _names_by_visit(self, walk: Walk) -> dict[Visit, set[str]]:
        """What each task writes. An include counts as writing what its tasks do."""
        found: defaultdict[Visit, set[str]] = defaultdict(set)
        for visit in walk.visits:
            task, action = visit.task, short_name(visit.task.action)
            is_open = action == "include_vars" and any(map(compat.is_template, scalars(task.args)))
            names = {_ANY} if is_open else {name for one in self.writers(visit, None) for name in one.names}
            ends = is_meta(task) and task.args.get("_raw_params") in ENDINGS
            if (
                action in CHANGES_HOSTS
                or ends
                or (action == "set_fact" and any(map(compat.is_template, task.args)))
            ):
                names.add(_ALWAYS)
            holder: Visit | None = visit
            while names and holder:
                found[holder] |= names
                holder = holder.include
        return dict(found)

    def _pass(self, play: StaticPlay, visit: Visit, walk: Walk, rules: TaskRules) -> None:
        names = self._names_at(walk).get(visit)
        if not names or rules.is_before_start(visit) or not rules.has_tags_to_run(visit):
            return
        task, action = visit.task, short_name(visit.task.action)
        is_shared = not names.isdisjoint(self._shared)
        is_wanted = is_shared or self._follows_all_names or not names.isdisjoint(self._names)
        if not is_shared:
            self._passed_over_for_some |= names
        if not is_wanted:
            self._passed_over |= names
            return
        candidates = self._target.host_names() if play.is_open or task.delegate_facts else []
        hosts = [one for one in dict.fromkeys([*play.hosts, *candidates]) if is_shared or one in self._hosts]
        if action not in _FOLLOWED and not is_include(task) and not is_meta(task):
            # Even a skipped task registers.
            for host in hosts:
                if self._reaches(play, visit, host, rules) is not False:
                    self._doubt(host, self.writers(visit, None))
            return
        once = rules.runs_once(visit) and bool(play.hosts)
        # All hosts read their variables before any writes.
        outcomes = {
            host: self._decide(play, visit, host, rules, is_shared or once)
            for host in (play.hosts[:1] if once else hosts)
        }
        for host in hosts[:1] if action == "add_host" else hosts:
            results, unsure = outcomes[play.hosts[0] if once else host]
            if once and action == "group_by" and host != play.hosts[0]:
                continue
            self._apply(visit, host, results, unsure)

    def _reaches(self, play: StaticPlay, visit: Visit, host: str, rules: TaskRules) -> bool | None:
        """Whether the host comes to the task."""
        answers: list[bool | None] = [
            host in play.members or None,
            not isinstance(visit.task, Handler) or None,
        ]
        role = internals.role(visit.task)
        for scope in (f"play {play.number}", f"role {id(role)}"):
            ended = self._runs.get((scope, host), False)
            answers.append(None if ended is None else not ended)
        if visit.include:
            answers.append(self._runs.get((visit.include, host), False))
            if (named := self._loaded.get((visit.include, host))) is not None:
                answers.append(planning.is_among(visit, named))
        section = rules.blocks_around(visit)[0]
        answers.append(None if section and section.value == "rescue" else True)
        if first := rules.first_runs.get(id(role)):
            # Ansible passes over a role of which a task has run.
            answers.append(False if self._runs.get((f"ran {id(first)}", host)) else None)
        return False if False in answers else None if None in answers else True

    def _decide(
        self, play: StaticPlay, visit: Visit, host: str, rules: TaskRules, is_shared: bool
    ) -> tuple[list[dict[str, Any]], set[str]]:
        """The results that are sure, and the names that stay in doubt."""
        task = visit.task
        runs = self._reaches(play, visit, host, rules)
        if runs is False or (
            is_include(task)
            and not task.when
            and task.loop is None
            and not planning.is_named_by_template(task)
        ):
            self._runs[visit, host] = runs
            return [], set()
        is_sure = runs and not task.delegate_facts and not (play.play.serial and task.run_once)
        scope = task_scope(self._target.manager, visit.play, host, task)
        predictor = self._predictor(play, visit, scope, is_shared)
        items, results, unsure = predictor.items(task), list[dict[str, Any]](), set[str]()
        outcomes: list[bool | None] = []
        for item in [{}] if items.needs else items.value:
            inner = predictor.with_variables(item)
            holds = _all_hold(inner.holds(one) for one in task.when)
            outcomes.append(holds and (True if is_sure and not items.needs else None))
            if outcomes[-1] is None:
                unsure.add(_ALWAYS)
            elif holds and short_name(task.action) in _FOLLOWED:
                result = None if unsure & {_ALWAYS} else self._result(visit, inner, unsure)
                results += [result] if result else []
                # The next item sees what this one has set.
                predictor = predictor.with_variables(result.get("ansible_facts", {}) if result else {})
        runs = None if None in outcomes else any(outcomes)
        if runs:
            self._runs[f"ran {id(internals.role(task))}", host] = True
        if is_meta(task):
            self._end(play, visit, host, runs)
        elif is_include(task):
            # The walk has the tasks of a loop over an include only for the first item.
            self._runs[visit, host] = None if runs and len(outcomes) > 1 else runs
            if runs is not False and planning.is_named_by_template(task):
                named = planning.names_loaded(predictor, task)
                if named.needs:
                    self._runs[visit, host] = None
                else:
                    self._loaded[visit, host] = named.value
        return results, unsure

    def _end(self, play: StaticPlay, visit: Visit, host: str, runs: bool | None) -> None:
        ending = visit.task.args["_raw_params"]
        scope = f"role {id(internals.role(visit.task))}" if ending == "end_role" else f"play {play.number}"
        # The first host decides the end of a play or batch for all.
        hosts = (
            [host] if ending in ("end_host", "end_role") else play.hosts if play.hosts[:1] == [host] else []
        )
        for one in hosts if runs is not False else ():
            self._runs[scope, one] = self._runs.get((scope, one)) or runs

    def _result(self, visit: Visit, predictor: Predictor, unsure: set[str]) -> dict[str, Any] | None:
        """Adds to `unsure` what it cannot tell."""
        args: dict[str, Any] = {}
        for name, raw in visit.task.args.items():
            key, value = predictor.value(name), predictor.value({"value": raw})
            is_own = (
                short_name(visit.task.action) == "set_fact"
                and not key.needs
                and not str(name).startswith("_")
            )
            if key.needs or value.needs:
                unsure.add(str(key.value) if is_own else _ALWAYS)
            elif "value" in value.value:
                args[key.value] = value.value["value"]
        if _ALWAYS in unsure or not args.keys() - {"cacheable"}:
            return None
        result = writing.result_of(visit, predictor, args)
        if result is None:
            unsure.add(_ALWAYS)
        return result

    def _apply(self, visit: Visit, host: str, results: list[dict[str, Any]], unsure: set[str]) -> None:
        action = short_name(visit.task.action)
        for result in results:
            writing.write(self._target, visit, host, result)
            self.version += 1
            self._has_changed_inventory |= action in CHANGES_HOSTS
            for name in result.get("ansible_facts", ()):
                earlier = self.doubts[host].pop(name, [])
                if higher := [
                    one for one in earlier if action == "include_vars" and one.level != "include-vars"
                ]:
                    self.doubts[host][name] = higher
        if unsure and action in CHANGES_HOSTS:
            scope = task_scope(self._target.manager, visit.play, host, visit.task)
            groups = prediction.groups_made(visit.task, scope if action == "group_by" else None)
            self.regroupings.append(Regrouping(visit, groups, host if action == "group_by" else None))
        # Not the kept ones: the name of a file may rest on what has been written since.
        for writer in self._writers(visit, host) if unsure or visit.task.register else ():
            names = (
                writer.names
                if _ALWAYS in unsure or writer.level == "register"
                else [one for one in writer.names if one in unsure]
            )
            others = (
                [one for one in self._target.host_names() if prediction.reaches(visit.task, one, False)]
                if writer.action == "add_host"
                else [host]
            )
            for one in others:
                self._doubt(one, [writer], names)

    def _doubt(self, host: str, writers: list[Writer], names: list[str] | None = None) -> None:
        for writer in writers:
            for name in writer.names if names is None else names:
                if name not in self._given.assumed:
                    self.doubts[host].setdefault(name, []).append(writer)

    def _whole_scope(self, play: StaticPlay, visit: Visit | None, host: str) -> AnsibleScope:
        return prediction.quick_scope(self._target.manager, (visit or play).play, host, visit and visit.task)

    def _predictor(
        self, play: StaticPlay, visit: Visit | None, scope: AnsibleScope, is_shared: bool = False
    ) -> Predictor:
        manager, host = self._target.manager, scope.host
        prompted = {one["name"] for one in play.play.vars_prompt or ()} - self._given.assumed.keys()
        conditional = [role for role, _ in self._way[-1][0].conditional_roles] if visit else []
        has_unknown_files = cache(
            lambda: any(
                compat.is_template(one) and prediction.needs_a_run(one, scope)
                for one in scalars(play.play.vars_files)
            )
        )

        def doubt(name: str, of_another_host: bool) -> str | None:
            self._want(name, is_shared or of_another_host)
            if name in manager.extra_vars:
                return None
            for holder in self.doubts.values() if of_another_host else [self.doubts[host]]:
                for writer in holder.get(name, ()):
                    info = self._target.origins.tasks.info(writer.visit.task, writer.visit.play)
                    return f"{name}, which the {writer.action} at {info.file}:{info.line} may set"
            for one in self.regroupings:
                is_own = of_another_host or one.host in (host, None)
                if name == "groups" or (
                    is_own and (name == "group_names" or name in self.names_of_groups(*one.groups))
                ):
                    return f"{name}, which rests on groups that a run makes"
            if name in prompted:
                return f"{name}, which is asked for when the play starts"
            if any(name in role.get_default_vars() or name in role.get_vars() for role in conditional):
                return f"{name}, which a role under a condition defines"
            return (
                f"{name}, which a file in vars_files may define"
                if name not in scope.variables and has_unknown_files()
                else None
            )

        return Predictor(scope, doubt)

    def _want(self, name: str, is_shared: bool) -> None:
        wanted, passed_over = (
            (self._shared, self._passed_over_for_some) if is_shared else (self._names, self._passed_over)
        )
        self._is_stale |= name not in wanted and name in passed_over
        wanted.add(name)
        if is_shared and name != _ANY:
            self._want(_ANY, is_shared)


def _all_hold(conditions: Iterable[Predicted]) -> bool | None:
    holds: bool | None = True
    for one in conditions:
        if not one.needs and not one.value:
            return False
        holds = None if one.needs else holds
    return holds
