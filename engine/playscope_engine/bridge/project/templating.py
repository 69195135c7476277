"""A scope whose templates Ansible evaluates."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleUndefinedVariable
from ansible.template import Templar

from playscope_engine.bridge import compat
from playscope_engine.bridge.looking import brief, looking
from playscope_engine.layers import Variables
from playscope_engine.scope import Scope, TemplateProblem
from playscope_engine.stack import Stack


class AnsibleScope(Scope):
    def __init__(self, host: str, stack: Stack, variables: Variables, loader: Any, accepted: bool) -> None:
        super().__init__(host, stack, variables)
        self._loader = loader
        self._accepted = accepted
        self._templar: Any = None

    def template(self, value: Any, lookups: bool = False) -> Any:
        return self.run(lambda templar: templar.template(value, fail_on_undefined=True), lookups)

    def evaluate(self, expression: str, lookups: bool = False) -> Any:
        return self.run(lambda templar: compat.evaluate(templar, expression), lookups)

    def is_template(self, text: str) -> bool:
        return compat.is_template(text)

    def run(self, work: Callable[[Any], Any], lookups: bool = False) -> Any:
        """Give `work` a Templar over these variables."""
        try:
            with looking(lookups, self._accepted):
                # Kept, because making one costs more than most templates do.
                self._templar = self._templar or Templar(loader=self._loader)
                self._templar.available_variables = self.variables
                return work(self._templar)
        except Exception as error:
            raise TemplateProblem(_cause(error), isinstance(error, AnsibleUndefinedVariable)) from error


def _cause(error: Exception) -> str:
    said = brief(error)
    if isinstance(error, RecursionError) or "recursive loop" in said.lower() or "maximum recursion" in said:
        return "the template is circular: it needs its own value"
    return said
