"""Templating at a task that no run has reached, only as far as the outcome is sure."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable
from typing import Any

from playscope_engine.bridge import compat
from playscope_engine.bridge.project import details
from playscope_engine.bridge.project.templating import AnsibleScope
from playscope_engine.model import paths
from playscope_engine.model.layers import Variables
from playscope_engine.model.paths import Path
from playscope_engine.model.plan import Predicted
from playscope_engine.model.references import as_template, indirect_references, references

_BY_CHANCE = re.compile(r"\bnow\s*\(|\|\s*(?:ansible\.builtin\.)?(?:random|shuffle|password_hash|strftime)\b")
# Names that begin as facts do, and are never one.
_NO_FACT = re.compile(
    r"ansible_(host$|port$|user$|connection$|password$|ssh_(?!host_key)|become|limit$|parent_|\w+_interpreter$)"
)

# Told of each name that is read, and whether through `hostvars`. Says what only a run knows of it.
Doubt = Callable[[str, bool], str | None]


class Predictor:
    def __init__(self, scope: AnsibleScope, doubt: Doubt) -> None:
        self.scope, self._doubt = scope, doubt

    def with_variables(self, variables: Variables) -> Predictor:
        scope = copy.copy(self.scope)
        scope.variables = {**scope.variables, **variables}
        return Predictor(scope, self._doubt)

    def value(self, raw: Any) -> Predicted:
        if needs := self.needs(raw):
            return Predicted(needs=needs)
        looked = self.scope.look(raw)
        if looked.deferred or looked.problem:
            return Predicted(
                needs="a lookup" if looked.deferred else f"a value that fails here ({looked.problem})"
            )
        return Predicted(looked.value)

    def holds(self, condition: Any) -> Predicted:
        if not isinstance(condition, str):
            return Predicted(condition is None or bool(condition))
        if not compat.is_template(condition):
            # As a text, since before 2.19 a template may give the text "False".
            found = self.value(compat.trusted(f"{{{{ 'y' if ({condition}) else 'n' }}}}"))
            return found if found.needs else Predicted(found.value == "y")
        found = self.value(condition)
        return self.holds(found.value) if not found.needs and found.value != condition else found

    def items(self, task: Any) -> Predicted:
        """The variables of each pass of the task. Without a loop, there is one pass."""
        if task.loop is None:
            return Predicted([{}])
        found = self.value(task.loop)
        if found.needs:
            return found
        items = [item.variables for item in details.predicted_items(self.scope, task)]
        if items or found.value in ([], {}, [[]]):
            return Predicted(items)
        return Predicted(needs="a lookup" if task.loop_with else "a list to loop over")

    def needs(self, raw: Any) -> str | None:
        """Goes on after the first doubt, so that `doubt` hears of every name."""
        needed: list[str | None] = []
        seen: set[Path] = set()
        pending = list(self.scope.templates_in(raw))
        while pending:
            template = pending.pop()
            needed.append("chance or the time" if _BY_CHANCE.search(template) else None)
            read = [one.path for one in references(as_template(template))]
            for host, name in indirect_references(template):
                fixed = "".join(part for part in name if isinstance(part, str))
                if not all(isinstance(part, str) for part in name):
                    needed.append("a variable whose name is computed")
                elif host is None:
                    read.append((fixed,))
                else:
                    needed += self._doubt(fixed, True), f"another host's {fixed}" if _is_fact(fixed) else None
            for path in read:
                if path not in seen and path[0] not in ("hostvars", "vars"):
                    seen.add(path)
                    reached, value = paths.descend(self.scope.variables, path)
                    is_absent = not reached or (
                        path[0] in ("ansible_facts", "ansible_local") and len(reached) < 2
                    )
                    is_gathered = is_absent and _is_fact(str(path[0]))
                    needed += (
                        self._doubt(str(path[0]), False),
                        f"the fact {paths.spell(path[:2])}" if is_gathered else None,
                    )
                    pending += self.scope.templates_in(value) if reached else ()
        return next(filter(None, needed), None)


def _is_fact(name: str) -> bool:
    return name.startswith("ansible_") and not _NO_FACT.match(name)
