"""A play's tasks in order, with its dynamic includes loaded as far as that can be done without a run."""

from __future__ import annotations

import contextlib
import copy
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from ansible.playbook.handler import Handler
from ansible.playbook.helpers import load_list_of_blocks
from ansible.playbook.included_file import IncludedFile
from ansible.playbook.task_include import TaskInclude

from playscope_engine.bridge import compat
from playscope_engine.bridge.compat import internals
from playscope_engine.bridge.origins.playbook import lineage
from playscope_engine.bridge.project import details, prediction
from playscope_engine.bridge.project.task_scope import task_scope
from playscope_engine.bridge.project.tasks import is_include, tasks_in
from playscope_engine.bridge.project.templating import AnsibleScope
from playscope_engine.bridge.readonly.looking import looking
from playscope_engine.model.layers import Variables
from playscope_engine.model.references import as_template, references
from playscope_engine.model.sources import absolute_path, shown_path
from playscope_engine.model.tasks import short_name
from playscope_engine.model.values import scalars

MAX_TASKS = 20_000
# An include's templated arguments, if they can be known, with the variables of that item.
_Pass = tuple[Mapping[str, Any] | None, Variables]


@dataclass(frozen=True, eq=False)
class Visit:
    task: Any
    # With the roles that have been included by then.
    play: Any
    # The include whose file name only a run can know, if this task lies in a file that it could name.
    guessed_at: Any = None
    # The dynamic include that it lies in, and the file or role which that loaded.
    include: Visit | None = None
    loaded: str = ""


class Walk:
    """It loads files and plugins, so in a run it belongs in a process of its own.

    Includes are templated for `host`. With `every_candidate`, a templated name also stands for each other
    file that fits it. A file is guessed at once, or includes that could name each other would multiply.
    Given `written`, the names that earlier plays set, a name that rests on a task's write is guessed at too.
    """

    def __init__(
        self,
        manager: Any,
        play: Any,
        hosts: list[str],
        host: str | None,
        every_candidate: bool = False,
        written: Iterable[str] | None = None,
    ) -> None:
        self._manager, self._loader = manager, internals.loader(manager)
        self._hosts, self.host = hosts, host
        self._every_candidate = every_candidate
        self.play = play
        self._play = play.copy()
        self.visits: list[Visit] = []
        self.varies_by_host = False
        # Includes that could be neither loaded nor guessed at, and those whose target is a template.
        self.unknown: list[Visit] = []
        self.templated: list[Visit] = []
        # Each role that is made public under a condition, with its include.
        self.conditional_roles: list[tuple[Any, Visit]] = []
        self._minds_writes = written is not None
        self.written = set(written or ())
        self._unsure: dict[Visit, set[str]] = {}
        self._named: dict[Visit, object] = {}
        self._guessed: set[object] = set()
        self._matching: dict[object, list[str]] = {}
        with prediction.within(play, self._loader), looking():
            self._walk(self._play.compile(), (), None, None)
            # Blocks, in the order in which Ansible searches them.
            self.handlers = [*self._play.compile_roles_handlers(), *self._play.handlers]
            self._walk(self.handlers, (), None, None)

    def is_the_same_for(self, host: str | None) -> bool:
        """Whether its includes name the same for another host."""
        with prediction.within(self.play, self._loader), looking():
            return all(self._named_by(visit, host)[1] == named for visit, named in self._named.items())

    def _scope_for_names(self, visit: Visit, host: str | None) -> AnsibleScope:
        scope = task_scope(self._manager, visit.play, host, visit.task)
        unsure = self._unsure.setdefault(visit, self.written - self._manager.extra_vars.keys())
        scope.variables = {name: value for name, value in scope.variables.items() if name not in unsure}
        return scope

    def _named_by(self, visit: Visit, host: str | None) -> tuple[list[_Pass], object]:
        """The arguments of an include for each item, and what tells them from another host's."""
        task = visit.task
        naming = {name: raw for name, raw in task.args.items() if name != "apply"}
        scope = self._scope_for_names(visit, host)
        items = [item.variables for item in details.predicted_items(scope, task)] if task.loop else []
        passes = [(_with(scope, loop).look(naming).value, loop) for loop in items or [{}]]
        is_guess = "_raw_params" in naming and not all(args for args, _ in passes)
        return passes, (repr(passes), is_guess and prediction.globs_for(naming["_raw_params"], task, scope))

    def _walk(
        self, blocks: Iterable[Any], open_targets: tuple[str, ...], guessed_at: Any, include: Visit | None
    ) -> None:
        loaded = open_targets[-1].strip() if open_targets else ""
        for task in tasks_in(blocks):
            self.visits.append(visit := Visit(task, self._play, guessed_at, include, loaded))
            if is_include(task):
                self._include(visit, open_targets)
            elif self._minds_writes and short_name(task.action) == "set_fact":
                self.written.update(map(str, task.args))

    def _include(self, visit: Visit, open_targets: tuple[str, ...]) -> None:
        before = self._play
        loaded: list[tuple[str, list[Any], Any]] = []
        targets, complete = self._targets(visit) if len(self.visits) < MAX_TASKS else ({}, False)
        # Ansible loads what every item names before it runs any of it.
        for target, (included, guessed) in targets.items():
            blocks = [] if target in open_targets else self._load(included)
            complete &= guessed or blocks is not None
            loaded.append((target, blocks or [], visit.task if guessed else visit.guessed_at))
        if not complete and not any(guessed for _, guessed in targets.values()):
            self.unknown.append(visit)
        for target, blocks, guessed_at in loaded:
            self._walk(blocks, (*open_targets, target), guessed_at, visit)
        public = [role for role in self._play.roles[len(before.roles) :] if role.public]
        if public and (visit.task.when or any(guessed_at for *_, guessed_at in loaded)):
            self.conditional_roles += ((role, visit) for role in public)
        if public and not self._every_candidate and not self._may_run(visit):
            self._play = before

    def _targets(self, visit: Visit) -> tuple[dict[str, tuple[Any, bool]], bool]:
        """What an include names, each with whether it is a guess; and whether all of it is known."""
        task = visit.task
        naming = {name: raw for name, raw in task.args.items() if name != "apply"}
        is_templated = any(compat.is_template(raw) for raw in naming.values())
        if is_templated:
            self.templated.append(visit)
        passes: list[_Pass] = [(naming, {})]
        if task.loop is None and is_templated and (folders := self._folders_for(task)):
            passes = [(prediction.scope_of(self._manager, None, folders).look(naming).value, {})]
        elif is_templated or task.loop is not None:
            self.varies_by_host = True
            passes, self._named[visit] = self._named_by(visit, self.host)
        # Items that name the same thing are followed once, as the first of them.
        once: dict[str, _Pass] = {}
        for args, loop in passes:
            once.setdefault(repr(args), (args, loop))
        targets: dict[str, tuple[Any, bool]] = {}
        complete = True
        for args, loop in once.values():
            included = args and self._resolve(visit, args, loop)
            complete &= bool(included)
            if included:
                targets[internals.include_key(included)] = included, False
        if "_raw_params" in naming and is_templated and (self._every_candidate or not complete):
            files = self._candidates(visit)
            # Another role, or other parameters, make another scope for the file's tasks.
            scope_key = id(internals.role(task)), *sorted(map(str, task.get_include_params()))
            fresh = [file for file in files if (file, scope_key) not in self._guessed]
            self._guessed.update((file, scope_key) for file in fresh)
            if fresh and fresh != files and not complete:
                self.unknown.append(visit)
            for file in fresh:
                if included := self._resolve(visit, {"_raw_params": absolute_path(file)}, {}):
                    targets.setdefault(internals.include_key(included), (included, True))
        return targets, complete

    def _candidates(self, visit: Visit) -> list[str]:
        task = visit.task
        scope = None if self._every_candidate else self._scope_for_names(visit, self.host)
        patterns = prediction.globs_for(task.args["_raw_params"], task, scope)
        places = (compat.position(internals.as_written(one)) for one in lineage(task))
        around = {shown_path(place[0]) for place in places if place}
        folders = (
            task.get_search_path()
            if internals.role(task)
            else [*task.get_search_path(), self._loader.get_basedir()]
        )
        kind = "handlers" if isinstance(task, Handler) else "tasks"
        key = kind, tuple(patterns), tuple(folders)
        if key not in self._matching:
            found = (file for one in patterns for file in prediction.files_matching(one, folders, kind))
            self._matching[key] = list(found)
        return [
            file
            for file in self._matching[key]
            if file not in around and os.path.splitext(os.path.basename(file))[0] != "main"
        ]

    def _resolve(self, visit: Visit, args: Mapping[str, Any], loop: Variables) -> Any:
        host = self.host and internals.inventory(self._manager).get_host(self.host)
        result = compat.predicted_include(visit.task, host, args, loop)
        with prediction.attempt():
            iterator = internals.iterator_of(visit.play)
            folders = None if loop else self._folders_for(visit.task)
            variables = folders or task_scope(self._manager, visit.play, self.host, visit.task).variables
            manager = SimpleNamespace(get_vars=lambda *args, **kwargs: variables)
            return IncludedFile.process_include_results([result], iterator, self._loader, manager)[0]
        return None

    def _folders_for(self, task: Any) -> Variables | None:
        """All that it and the includes around it need, if that is only folders. `get_vars` costs far more."""
        role = internals.role(task)
        folders = {
            "playbook_dir": self._loader.get_basedir(),
            **({"role_path": internals.role_path(role)} if role else {}),
        }
        naming = [
            [raw for name, raw in one.args.items() if name != "apply"]
            for one in lineage(task)
            if isinstance(one, TaskInclude)
        ]
        texts = [one for one in scalars([naming, task.no_log]) if compat.is_template(one)]
        is_enough = all(found.path[0] in folders for one in texts for found in references(one))
        return folders if is_enough and not any("(" in one for one in texts) else None

    def _load(self, included: Any) -> list[Any] | None:
        # A file that a run never loads may hold anything, and Ansible fails on that in many ways.
        # The include then counts as `unknown`, which answers say.
        with prediction.attempt(), contextlib.suppress(Exception):
            task = internals.copy_include_task(included)
            if internals.includes_role(included):
                play = copy.copy(self._play)
                play.roles = list(play.roles)
                blocks: list[Any] = task.get_block_list(play, self._manager, self._loader)[0]
                self._play = play
                return blocks
            written = compat.load_tasks(self._loader, internals.included_path(included)) or []
            if isinstance(written, list):
                return list(
                    load_list_of_blocks(
                        written,
                        play=self._play,
                        parent_block=task.build_parent_block(),
                        role=internals.role(task),
                        use_handlers=isinstance(task, Handler),
                        loader=self._loader,
                        variable_manager=self._manager,
                    )
                )
        return None

    def _may_run(self, visit: Visit) -> bool:
        """For any host: a role that one host makes public is public for the whole play."""
        task, play = visit.task, visit.play
        for host in dict.fromkeys([self.host, *self._hosts]):
            scope = task_scope(self._manager, play, host, task)
            with prediction.attempt():
                if not task.evaluate_tags(play.only_tags, play.skip_tags, scope.variables):
                    return False
            if not any(_is_false(scope, condition) for condition in task.when):
                return True
        return False


def _with(scope: AnsibleScope, loop: Variables) -> AnsibleScope:
    inner = copy.copy(scope)
    inner.variables = {**scope.variables, **loop}
    return inner


def _is_false(scope: AnsibleScope, condition: Any) -> bool:
    if not isinstance(condition, str):
        return not condition
    looked = scope.look(compat.trusted(as_template(condition)))
    return not (looked.value or looked.deferred or looked.problem)
