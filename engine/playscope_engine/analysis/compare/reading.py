"""What templates read, down through the variables that they name, and which of that is in doubt."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from playscope_engine.analysis.compare.source import CHANCE, LOOKUP, Doubt, SideSource
from playscope_engine.masking.secrets import Secrets
from playscope_engine.masking.taint import Taint
from playscope_engine.model import paths
from playscope_engine.model.paths import Path
from playscope_engine.model.references import indirect_references, references
from playscope_engine.model.scope import Scope
from playscope_engine.model.values import mapped

_NEEDS = {
    LOOKUP: re.compile(r"\b(?:lookup|query|q)\s*\(").search,
    CHANCE: re.compile(
        r"\bnow\s*\(|\btemplate_(?:run_date|mtime)\b|\|\s*(?:ansible\.builtin\.)?"
        r"(?:(?:random|shuffle)\b(?!\s*\([^)]*seed)|(?:strftime|password_hash)\b(?!\s*\([^)]*[,=]))"
    ).search,
}
_CODE = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)
_RAW_OR_OUTPUT = re.compile(r"\{%[-+]?\s*raw\s*-?%\}.*?endraw\s*[-+]?%\}|\{#.*?#\}|(\{\{.*?\}\})", re.DOTALL)
_WHOLE = (("hostvars",), ("vars",))


@dataclass
class Reads:
    paths: dict[Path, Doubt | None] = field(default_factory=dict)
    # Regular expressions for the names that are read through `hostvars`.
    of_others: dict[str, None] = field(default_factory=dict)
    needs: dict[str, None] = field(default_factory=dict)


class Reader:
    def __init__(self, source: SideSource, secrets: Secrets) -> None:
        self._source = source
        self._secrets = secrets

    def of(self, scope: Scope, templates: Iterable[str], bound: Iterable[str] = ()) -> Reads:
        """`bound` are the names that a loop will set."""
        found, pending, bound = Reads(), list(templates), set(bound)
        for template in pending:
            code = "".join(_CODE.findall(_RAW_OR_OUTPUT.sub(lambda one: one[1] or "", template)))
            found.needs |= {needs: None for needs, search in _NEEDS.items() if search(code)}
            for path in self._named(scope, template, found):
                if path in found.paths or path[0] in bound or path[:1] in _WHOLE:
                    continue
                doubt = found.paths[path] = self._source.doubt(scope, path)
                if doubt:
                    found.needs[doubt.needs] = None
                elif path[0] in scope.variables and path[0] != "groups":
                    pending += scope.templates_in(paths.descend(scope.variables, path)[1])
        return found

    def _named(self, scope: Scope, template: str, found: Reads) -> list[Path]:
        named = [one.path for one in references(template)]
        indirect = indirect_references(template)
        for host, name in indirect:
            if host is not None:
                pattern = "".join(re.escape(part) if isinstance(part, str) else ".*" for part in name)
                found.of_others[pattern] = None
                if needs := self._source.doubt_of_others(scope, pattern):
                    found.needs[needs] = None
        if any(host is None or host == (("inventory_hostname",),) for host, _ in indirect):
            # A name that is put together could be any, and that is no use of every fact.
            winners = scope.stack.winners
            named += (
                path
                for path in Taint(scope, self._secrets).paths_in(template)
                if path[0] in winners
                and (winners[path[0]].level not in ("facts", "magic") or str(path[0]) in template)
            )
        return named

    def without_doubts(self, scope: Scope, text: str) -> str | None:
        """The template, changed to print each `{{ … }}` that is in doubt as it is written.

        None if what is in doubt decides more than that.
        """

        def kept(found: re.Match[str]) -> str:
            if not found[1] or not self.of(scope, [found[1]]).needs:
                return found[0]
            # An empty expression after it, or `trim_blocks` would take the line's end.
            return f"{{% raw %}}{found[1]}{{% endraw %}}{{{{ '' }}}}"

        if not self.of(scope, [text]).needs:
            return text
        changed = _RAW_OR_OUTPUT.sub(kept, text)
        return None if self.of(scope, [changed]).needs else changed

    def known_part(self, scope: Scope, raw: Any) -> Any:
        """A value templated as far as that is certain. The rest stays as it is written."""

        def part(text: Any) -> Any:
            if not (isinstance(text, str) and scope.is_template(text)):
                return text
            certain = self.without_doubts(scope, text)
            looked = certain and scope.look(text if certain is text else self._source.trusted(certain))
            return looked.value if looked and not (looked.problem or looked.deferred) else text

        return mapped(raw, part)
