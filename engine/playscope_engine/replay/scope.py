"""A recorded scope, whose templates are evaluated in the sandbox."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from playscope_engine.bridge import pure
from playscope_engine.model import paths
from playscope_engine.model.paths import Path
from playscope_engine.model.scope import Deferred, Evaluation, Scope, TemplateProblem
from playscope_engine.model.stack import Stack
from playscope_engine.model.target import Target
from playscope_engine.recording.codec import TOKEN
from playscope_engine.replay.sandbox import Sandbox
from playscope_engine.replay.templating import is_template


class ReplayScope(Scope):
    def __init__(
        self, host: str, stack: Stack, target: Target, sandbox: Sandbox, item: int | None = None
    ) -> None:
        variables = dict(stack.fold())
        super().__init__(host, stack, {**variables, "vars": variables})
        self.item = item
        self._target = target
        self._sandbox = sandbox
        # Here, or each `eval` would import it again in its own process.
        pure.borrowed()

    def template(self, value: Any, lookups: bool = False) -> Any:
        return self._run("template", value, lookups)

    def evaluate(self, expression: str, lookups: bool = False) -> Any:
        return self._run("evaluate", expression, lookups)

    def render(self, job: Mapping[str, Any]) -> Any:
        """A template file, as `Templating.render` takes it."""
        return self._run("render", job, False)

    def is_template(self, text: str) -> bool:
        return is_template(text)

    def look_up(self, path: Path) -> Evaluation:
        if self.lies_in_a_secret(path):
            return Evaluation(paths.descend(self.variables, path)[1])
        return super().look_up(path)

    def _look_up_for(self, host: str, path: Path) -> Evaluation:
        if not self._target.has_host(host):
            return Evaluation(undefined=True)
        return self._target.hostvars_scope(host).look_up(path) if path else super()._look_up_for(host, path)

    def lies_in_a_secret(self, path: Path) -> bool:
        reached, raw = paths.descend(self.variables, path)
        return reached != path and isinstance(raw, str) and bool(TOKEN.fullmatch(raw))

    def _run(self, method: str, subject: Any, lookups: bool) -> Any:
        try:
            return self._sandbox.run(self.variables, self._target, method, subject)
        except Deferred:
            if lookups:
                raise TemplateProblem("this needs a lookup, and a replay runs none") from None
            raise
