"""Following templates down to the secrets that they use."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from playscope_engine.masking.secrets import Secrets, is_password_name
from playscope_engine.model import paths
from playscope_engine.model.paths import Path
from playscope_engine.model.references import ANY, Pattern, indirect_references, references
from playscope_engine.model.scope import Scope
from playscope_engine.model.values import scalars, text_of

# Through this lookup, `hostvars` and `vars`, a template can reach a variable without naming it as one.
_NAMES_BY_TEXT = re.compile(r"""['"](?:ansible\.builtin\.)?vars['"]""").search
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")


@dataclass
class Dependencies:
    """What went into a value."""

    # The variables that hold secrets, and those secrets.
    names: set[Any] = field(default_factory=set)
    secrets: list[Any] = field(default_factory=list)
    # What was passed on the way to them: definitions that anyone can read.
    open_values: list[Any] = field(default_factory=list)


class Taint:
    def __init__(self, scope: Scope, secrets: Secrets) -> None:
        self._scope = scope
        self._secrets = secrets

    def is_secret_name(self, name: Any) -> bool:
        winner = self._scope.stack.winners.get(name)
        if is_password_name(name) or (winner is None and name in self._secrets.names):
            return True
        encrypted = self._secrets.encrypted_types
        return winner is not None and (winner.is_secret(name) or isinstance(winner.data.get(name), encrypted))

    def origin(self, path: Path) -> Any:
        """What was templated to give this path, be it now or when a task wrote it."""
        winner = self._scope.stack.winners.get(path[0])
        if winner is not None and path[0] in winner.templates:
            return paths.descend(winner.templates, path)[1]
        reached, raw = paths.descend(self._scope.variables, path[:1] if path[0] == "hostvars" else path)
        return raw if reached and path[0] != "hostvars" and path != ("vars",) else None

    def paths_in(self, template: str) -> list[Path]:
        used = [reference.path for reference in references(template)]
        if _NAMES_BY_TEXT(template) or any(path[0] in ("hostvars", "vars") for path in used):
            words = dict.fromkeys(re.findall(r"\w+", template))
            known = (word for word in words if word in self._scope.variables or word in self._secrets.names)
            used += ((word,) for word in known if not any(path[0] == word for path in used))
        for host, name in indirect_references(template):
            theirs = host is not None and self._spelled(host) != re.escape(self._scope.host)
            matches = re.compile(self._spelled(name)).fullmatch
            names = (one for one in {*self._scope.variables, *self._secrets.names} if isinstance(one, str))
            for one in sorted(filter(matches, names)):
                if theirs and one in self._secrets.names:
                    used.append(("hostvars", None, one))
                elif one not in ("hostvars", "vars") and not any(path[0] == one for path in used):
                    used.append((one,))
        return used

    def _spelled(self, pattern: Pattern) -> str:
        """As a regular expression. A variable in it counts as any text unless it is a plain value."""
        parts = []
        for part in pattern:
            value = paths.find(self._scope.variables, part) if isinstance(part, tuple) else part
            is_plain = isinstance(value, int) or (
                isinstance(value, str) and not self._scope.is_template(value)
            )
            parts.append(re.escape(str(value)) if is_plain and part is not ANY else ".*")
        return "".join(parts)

    def of_template(self, template: str) -> Dependencies:
        found = self.of(self.paths_in(template))
        found.open_values.append(template)
        return found

    def of(self, used: Iterable[Path]) -> Dependencies:
        found = Dependencies()
        seen: set[Path] = set()
        pending = list(used)
        while pending:
            path = pending.pop()
            if path in seen:
                continue
            seen.add(path)
            if path[0] == "hostvars" and len(path) > 2:
                pending.append(path[2:])
                # That host's definition may be vaulted where this one's is not.
                theirs = path[2] in self._secrets.names and path[1] != self._scope.host
                held: list[Any] = [None] if theirs and not self.is_secret_name(path[2]) else []
                path = path[2:]
            elif self.is_secret_name(path[0]):
                reached, raw = paths.descend(self._scope.variables, path)
                held = [raw if reached else None]
            else:
                origin = self.origin(path)
                held = [one for one in scalars(origin) if isinstance(one, self._secrets.encrypted_types)]
                held += self.merged_secrets(path)
                found.open_values.append(origin)
                pending += (one for text in self._scope.templates_in(origin) for one in self.paths_in(text))
            if held:
                found.names.add(path[0])
                found.secrets += held
        return found

    def merged_secrets(self, path: Path) -> list[Any]:
        """Under `hash_behaviour=merge`, what a vault gives to a mapping that an open file wins."""
        if path[0] not in self._secrets.names or not isinstance(self._scope.variables.get(path[0]), Mapping):
            return []
        survivors = self._scope.stack.resolve(path).survivors
        return [one.raw for one in survivors if one.layer.is_secret(path[0])]

    def texts(self, found: Dependencies) -> list[str | None]:
        """Each secret as a template would print it. None stands for one that is not known here."""
        texts: list[str | None] = []
        for secret in found.secrets:
            for part in scalars(self._scope.look(secret).value):
                if not isinstance(part, bool):
                    text = None if part is None else text_of(part)
                    texts.append(text and text.strip())
        return texts

    def open_parts(self, found: Dependencies) -> set[str]:
        """The texts and numbers that went into a value and owe nothing to a secret."""
        parts: set[str] = set()
        for value in found.open_values:
            for part in scalars(value, keys=True):
                if isinstance(part, (str, int, float)):
                    parts.add(str(part))
                if isinstance(part, str) and self._scope.is_template(part):
                    parts.update(single or double for single, double in _QUOTED.findall(part))
                    if not self.of_template(part).secrets:
                        parts.update(map(str, scalars(self._scope.look(part).value)))
        return parts - {text for text in self.texts(found) if text}
