"""As many of a host's variables as it takes to template one task.

`get_vars` merges each role of the play into all that came before, in time quadratic in their number. Asked at
every task, that would be cubic. So Ansible is asked about the play with only the roles that the task needs.
"""

from __future__ import annotations

import copy
import re
from collections import defaultdict
from functools import cache
from typing import Any

from ansible.playbook.task_include import TaskInclude

from playscope_engine.bridge.compat import internals
from playscope_engine.bridge.origins.playbook import lineage
from playscope_engine.bridge.project import prediction
from playscope_engine.bridge.project.templating import AnsibleScope
from playscope_engine.bridge.readonly.looking import looking
from playscope_engine.model.layers import Variables
from playscope_engine.model.references import looks_templated
from playscope_engine.model.values import scalars

_WORD = re.compile(r"\w+")
# With one of these, a task may read a variable that it does not name, or the list of roles.
_READS_ANY = re.compile(r"(?<![\w/])(?:vars|varnames|hash_behaviour)(?![\w/])|role_names")
# Each role that is added may lead to others. A long chain costs more than asking for all.
_MAX_ROUNDS = 4


class _Exports:
    """The roles that give each name to their whole play. In a run, only forks keep it."""

    def __init__(self) -> None:
        self.by_name: defaultdict[str, set[int]] = defaultdict(set)
        # By their ids, and kept so that no other object gets one.
        self._known: dict[int, Any] = {}

    def add(self, roles: list[Any]) -> None:
        if id(roles) in self._known:
            return
        for role in (one for one in roles if id(one) not in self._known):
            self._known[id(role)] = role
            with looking():
                exported = role.get_vars(include_params=False, only_exports=True)
                for name in (*role.get_default_vars(), *exported):
                    self.by_name[name].add(id(role))
        self._known[id(roles)] = roles


@cache
def _exports_of(manager: Any) -> _Exports:
    return _Exports()


def task_scope(manager: Any, play: Any, host: str | None, task: Any, more: Any = None) -> AnsibleScope:
    """For the task's arguments and keywords, those of the includes around it, and the templates in `more`."""
    exports = _exports_of(manager)
    exports.add(play.roles)
    texts = [one for one in scalars([_written_at(task), play.vars_files, more], keys=True) if one]
    # What a condition in braces gives is evaluated in turn.
    names = None if any(looks_templated(str(one)) for one in task.when) else _names_behind(texts, {})
    narrow, chosen = copy.copy(play), set[int]()
    scope = None
    for _ in range(_MAX_ROUNDS):
        if names is None:
            break
        needed = chosen.union(*(exports.by_name.get(name, ()) for name in names))
        if scope and needed == chosen:
            return scope
        narrow.roles, chosen = [role for role in play.roles if id(role) in needed] if needed else [], needed
        scope = prediction.quick_scope(manager, narrow, host, task)
        names = _names_behind(texts, scope.variables)
    return prediction.quick_scope(manager, play, host, task)


def _written_at(task: Any) -> list[Any]:
    includes = [one for one in lineage(internals.parent(task)) if isinstance(one, TaskInclude)]
    conditions = [[one.when, getattr(one, "until", None)] for one in (task, *includes)]
    keywords = [getattr(task, name) for name in task.fattributes]
    loop_controls = [internals.as_written(one.loop_control) for one in (task, *includes) if one.loop_control]
    values = [keywords, loop_controls, *([one.args, one.loop, one.tags] for one in includes)]
    templates = [one for one in scalars(values, keys=True) if isinstance(one, str) and looks_templated(one)]
    return [templates, conditions, list(task.args)]


def _names_behind(texts: list[Any], variables: Variables) -> set[str] | None:
    """Every word of the texts, and of the templates that these words lead to. None for any name."""
    names: set[str] = set()
    pending = [one for one in texts if isinstance(one, str)]
    while pending:
        if _READS_ANY.search(text := pending.pop()):
            return None
        new = set(_WORD.findall(text)) - names
        names |= new
        values = scalars([variables.get(name) for name in new if name != "hostvars"], keys=True)
        pending += (one for one in values if isinstance(one, str) and looks_templated(one))
    return names
