"""A project without a run as one side of a comparison."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from ansible.vars.clean import clean_facts

from playscope_engine.analysis.compare.reading import Reader
from playscope_engine.analysis.compare.source import Call, Doubt, Moment, Plan, SideSource
from playscope_engine.api.errors import CommandError
from playscope_engine.bridge import compat
from playscope_engine.bridge.project import details, prediction
from playscope_engine.bridge.project.project_target import Location
from playscope_engine.bridge.project.templating import AnsibleScope
from playscope_engine.bridge.readonly.looking import looking
from playscope_engine.bridge.static.comparing.calls import Planner
from playscope_engine.bridge.static.comparing.routes import Routes, RouteStep
from playscope_engine.bridge.static.static_target import UNANSWERED, Selection, StaticTarget
from playscope_engine.masking.secrets import Secrets
from playscope_engine.model.paths import Path
from playscope_engine.model.scope import Scope
from playscope_engine.model.tasks import TaskInfo, short_name

_KEPT_COURSES = 32
_FACT = Doubt("facts", "facts")
# Ansible sets these itself, or leaves them undefined.
_NO_FACT = re.compile(
    r"ansible_(managed|limit|loop.*|index_var|(parent_|dependent_|play_)?role_.*|collection_name)"
).fullmatch


class ProjectSide(SideSource):
    is_recording = False

    def __init__(self, target: StaticTarget, secrets: Secrets) -> None:
        if target.missing.refusal and target.missing.roles:
            raise CommandError(target.missing.refusal)
        self.missing_modules = list(target.missing.modules)
        self._target = target
        self._reader = Reader(self, secrets)
        self._planner = Planner(target, self._reader)
        self._routes = Routes(target, self._planner, self._reader, secrets)
        self._route_steps = lru_cache(_KEPT_COURSES)(self._routes.of)
        self._selections: dict[str, list[Selection]] = {}
        self._is_fact = lru_cache(None)(_could_be_a_fact)

    def groups(self) -> dict[str, list[str]]:
        target = self._target
        names = (
            target.host_states()
            if target.static_plays
            else prediction.matching_hosts(target.inventory, ["all"], False)
        )
        with looking():
            found = (name for name in names if target.inventory.get_host(name))
            return {name: [group.name for group in self._routes.groups_of(name)] for name in found}

    def moments(self, host: str) -> Iterator[Moment]:
        self._selections[host] = [Selection(one.play, one.visit, host) for one in self._route_steps(host)]
        for one in self._route_steps(host):
            with prediction.within(one.visit.play, self._target.loader):
                call = self._planner.call(one.scope, one.visit.task)
            if needs := self._routes.unread(one):
                call = Call(call.details, call.keywords, call.templates, call.sent, [*call.needs, needs])
            yield Moment(self._target.info(one.visit), one.scope, call, one.include)

    def left_out(self) -> Iterator[tuple[TaskInfo, Call]]:
        target = self._target
        for play in target.static_plays:
            scope = prediction.quick_scope(target.manager, play.play, None)
            for visit in target.walk(play, None).visits if not play.hosts else self._routes.untagged(play):
                yield target.info(visit), Call(details.of(scope, visit.task, target.loader))

    def scope(self, host: str, step: int | None) -> Scope:
        return (
            self._target.scope_at(host, Location()) if step is None else self._route_steps(host)[step].scope
        )

    def visit(self, host: str, step: int | None) -> Scope:
        self._target.selection = None if step is None else self._selections[host][step]
        self._target.follows_every_name = True
        self._target.forget()
        return self._target.hostvars_scope(host) if step is None else self._target.scope(host)

    def plan(self, host: str, step: int) -> Plan:
        route_step = self._route_steps(host)[step]
        task = route_step.visit.task
        with prediction.within(route_step.visit.play, self._target.loader):
            plan = Plan(None, self._planner.call(route_step.scope, task))
            plan.keywords = plan.call.conditions
            try:
                runs, scopes = self._routes.passes(route_step, plan.needs)
                plan.status = {True: "runs", False: "skipped", None: None}[runs]
                plan.scopes = list(scopes)
                plan.files = [file for one in scopes for file in self._planner.files(one, task, plan.needs)]
                if runs:
                    self._check(route_step, scopes, plan)
            except CommandError as error:
                plan.status, plan.message = "failed", str(error)
        plan.needs += filter(None, [self._routes.unread(route_step)])
        return plan

    def _check(self, route_step: RouteStep, scopes: list[AnsibleScope], plan: Plan) -> None:
        task = route_step.visit.task
        for scope in scopes if short_name(task.action) == "assert" else ():
            if self._planner.holds(scope, task.args.get("that"), plan.needs) is False:
                raise CommandError("its assertion does not hold")

    def render(self, host: str, step: int, scope: Scope, file: str, text: str) -> str:
        assert isinstance(scope, AnsibleScope)
        visit = self._route_steps(host)[step].visit
        with prediction.within(visit.play, self._target.loader):
            return self._planner.render(scope, visit.task, file, text)

    def trusted(self, template: str) -> str:
        text: str = compat.trusted(template)
        return text

    def doubt(self, scope: Scope, path: Path) -> Doubt | None:
        name, variables = path[0], scope.variables
        if doubt := self._routes.doubt(scope, name):
            return doubt
        if name == "ansible_facts":
            return None if variables.get(name) and (path[1:2] == () or path[1] in variables[name]) else _FACT
        if name == "ansible_local":
            return None if variables.get(name) or variables.get("ansible_facts") else _FACT
        if name not in variables:
            return _FACT if self._is_fact(str(name)) else None
        is_asked = isinstance(variables[name], str) and variables[name] == UNANSWERED
        return Doubt("the answer to a prompt", "vars-prompt") if is_asked else None

    def doubt_of_others(self, scope: Scope, pattern: str) -> str | None:
        if any(re.fullmatch(pattern, name) for name in self._routes.written_names):
            return "what tasks write for other hosts"
        may_be_a_fact = pattern.startswith(".*") or self._is_fact(pattern)
        return _FACT.needs if may_be_a_fact and not scope.variables.get("ansible_facts") else None


def _could_be_a_fact(name: str) -> bool:
    """Ansible keeps connection settings out of facts."""
    with looking():
        return name.startswith("ansible_") and not _NO_FACT(name) and bool(clean_facts({name: True}))
