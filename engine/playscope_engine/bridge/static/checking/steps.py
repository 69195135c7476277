"""Each task of each play with what it reads, and what can be decided about it without a run."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, cached_property, partial
from typing import Any

from ansible.playbook.task_include import TaskInclude

from playscope_engine.analysis.usage.documents import Definition, Holder, Site
from playscope_engine.analysis.usage.expressions import parse
from playscope_engine.analysis.usage.index import Index
from playscope_engine.analysis.usage.uses import is_inherited
from playscope_engine.bridge import compat
from playscope_engine.bridge.compat import internals
from playscope_engine.bridge.origins.playbook import lineage
from playscope_engine.bridge.project import prediction
from playscope_engine.bridge.project.project_files import different_hosts
from playscope_engine.bridge.project.project_target import Location
from playscope_engine.bridge.project.task_scope import task_scope
from playscope_engine.bridge.project.templating import AnsibleScope
from playscope_engine.bridge.project.walk import Visit, Walk
from playscope_engine.bridge.static.static_target import StaticPlay, StaticTarget
from playscope_engine.model.layers import Variables
from playscope_engine.model.references import as_template
from playscope_engine.model.tasks import TaskInfo
from playscope_engine.model.values import scalars

_FACTS = (
    "ansible_",
    "facter_",
    "ohai_",
    "getent_",
    "discovered_interpreter",
    "gather_subset",
    "module_setup",
)
_GROUP_OF_FILE = re.compile(r"group_vars/([^/]+?)(?:\.ya?ml|\.json)?(?:/|$)")


@dataclass(eq=False)
class Step:
    play: StaticPlay
    walk: Walk
    # Those of the play's hosts that are known to come this way.
    hosts: list[str]
    visit: Visit
    info: TaskInfo
    # The task itself, and what lies around it.
    holders: list[Holder]

    @cached_property
    def sites(self) -> list[Site]:
        own = self.holders[0] if self.holders and self.holders[0].kind == "task" else None
        return [site for one in self.holders for site in one.sites if one is own or is_inherited(site)]

    @cached_property
    def loop_names(self) -> set[str]:
        return {name for one in self.holders for name, made in one.variables.items() if made.kind == "loop"}

    @property
    def files(self) -> list[str | None]:
        return [self.info.file, *(frame.file for frame in self.info.frames)]


class Steps:
    def __init__(self, target: StaticTarget, index: Index, walks: list[list[Walk]]) -> None:
        self.target, self.index = target, index
        self.all: list[Step] = []
        for play, of_play in zip(target.static_plays, walks, strict=True):
            for walk in of_play:
                # Of a host that only `add_host` brings, nothing is known.
                hosts = play.hosts if len(of_play) == 1 else [str(walk.host)]
                hosts = [host for host in hosts if target.is_in_inventory(host) or host == "localhost"]
                infos = ((visit, target.info(visit)) for visit in walk.visits)
                self.all += (
                    Step(play, walk, hosts, visit, info, index.around(info)) for visit, info in infos
                )
        self.definitions = [one for file in index.files for one in index.document(file).definitions]
        self._own: dict[tuple[str | None, str], Variables] = {}

    @cached_property
    def written(self) -> dict[str, list[Definition]]:
        """What any task may write or load, by name. A name that a task computes is a glob."""
        index, found = self.index, dict[str, list[Definition]]()
        loaded = (one for file in self.loaded_in_a_run for one in index.document(file).definitions)
        for one in (*(one for one in self.definitions if one.kind in ("set_fact", "written")), *loaded):
            if one.file in index.loaded or not compat.is_template(compat.trusted(one.name)):
                found.setdefault(prediction.as_glob(one.name), []).append(one)
        return found

    @cached_property
    def loaded_in_a_run(self) -> dict[str, Holder]:
        """The files that `include_vars` or a templated `vars_files` could name, each with one that does."""
        found: dict[str, Holder] = {}
        for step in self.all:
            for holder in step.holders:
                for pattern in holder.vars_files:
                    if holder.kind != "play" or any(not isinstance(part, str) for part in pattern):
                        folders = self.index.folders_of(step.files)
                        found |= dict.fromkeys(
                            self.index.find(pattern, step.holders, folders, "vars"), holder
                        )
        return found

    @cached_property
    def _written_globs(self) -> list[str]:
        return [name for name in self.written if "*" in name]

    def may_be_written(self, name: str) -> bool:
        return name in self.written or any(fnmatchcase(name, one) for one in self._written_globs)

    def own_variables(self, play: StaticPlay, host: str) -> Variables:
        """What the inventory and its folders give the host."""
        if (key := (prediction.folder_of(play.play), host)) not in self._own:
            with prediction.within(play.play, self.target.loader):
                self._own[key] = prediction.quick_scope(self.target.manager, None, host).variables
        return self._own[key]

    def scope(self, step: Step, host: str | None, templates: Sequence[str] = ()) -> AnsibleScope:
        """Without layers, and only for the task's own templates and these."""
        with prediction.within(step.visit.play, self.target.loader):
            return task_scope(self.target.manager, step.visit.play, host, step.visit.task, templates)

    def whole_scope(self, step: Step, host: str) -> AnsibleScope:
        return self.target.scope_at(host, Location(step.visit.play, step.visit.task))

    def scopes(self, step: Step, templates: list[str]) -> Iterator[AnsibleScope]:
        """Of the hosts for which these templates or the task's conditions may differ."""
        hosts = step.hosts if step.visit.guessed_at is None else []
        scope_of = cache(partial(self.scope, step, templates=templates))
        if len(hosts) > 1:
            own = {host: self.own_variables(step.play, host) for host in hosts}
            conditions = [as_template(str(one)) for holder in _deciders(step) for one in holder.when]
            hosts = different_hosts([*templates, *conditions], own, scope_of(hosts[0]).variables)
        return (scope for host in hosts if (scope := scope_of(host)).variables)

    def decided(self, step: Step, scope: AnsibleScope, template: Any) -> tuple[Any] | None:
        """Its value, unless a run could give it another."""
        pending, seen = [template], set[str]()
        while pending:
            for text in scope.templates_in(pending.pop()):
                parsed = parse(str.__str__(text))
                names = {str(one.path[0]) for one in parsed.reads}
                if parsed.names or parsed.passes_all or not step.loop_names.isdisjoint(names):
                    return None
                for name in names - seen:
                    if self.may_change(name):
                        return None
                    seen.add(name)
                    pending.append(scope.variables.get(name))
        looked = scope.look(template)
        return None if looked.deferred or looked.problem else (looked.value,)

    def may_change(self, name: str) -> bool:
        """Whether a run may give it a value that it does not have now."""
        return name.startswith(_FACTS) or name in self._of_new_groups or self.may_be_written(name)

    @cached_property
    def _of_new_groups(self) -> set[str]:
        """The names that a host may get by joining a group."""
        made = {glob for one in self.all for glob in prediction.groups_made(one.visit.task)}
        inventory = self.target.inventory
        filled = (
            group for name, group in inventory.groups.items() if any(fnmatchcase(name, g) for g in made)
        )
        groups = {one for group in filled for one in (group, *group.get_ancestors()) if one.name != "all"}
        made.update(group.name for group in groups)
        names = {"hostvars", *(["groups", "group_names"] if made else [])}
        names.update(name for group in groups for name in group.vars)
        for one in self.definitions if made else ():
            group = _GROUP_OF_FILE.search(one.file)
            if group and group[1] != "all" and any(fnmatchcase(group[1], glob) for glob in made):
                names.add(one.name)
        return names

    def comes_to(self, step: Step, scope: AnsibleScope, site: Site) -> bool:
        """Whether the host is sure to work out this template of the task, if it gets to the task."""
        task, play = step.visit.task, step.visit.play
        for holder in _deciders(step):
            is_selected = False
            with prediction.attempt():
                is_selected = holder.evaluate_tags(play.only_tags, play.skip_tags, scope.variables)
            if not is_selected:
                return False
            if holder.loop is not None and not (holder is task and site.keyword == "loop"):
                items = self.decided(step, scope, holder.loop)
                if holder.loop_with not in (None, "items", "list", "dict") or not (items and items[0]):
                    return False
            for condition in scalars(holder.when):
                if site.keyword == "when" and condition == site.value:
                    return True
                template = compat.trusted(as_template(condition)) if isinstance(condition, str) else condition
                if self.decided(step, scope, template) != (True,):
                    return False
        return True


def _deciders(step: Step) -> list[Any]:
    """The includes around the task, outermost first, and the task. It has the conditions of all else."""
    around = lineage(internals.parent(step.visit.task))
    includes = [one for one in around if isinstance(one, TaskInclude) and not one.statically_loaded]
    return [*reversed(includes), step.visit.task]
