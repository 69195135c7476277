"""Showing values of a scope, with secrets masked also in what templates derive from them."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from playscope_engine import paths
from playscope_engine.commands import CommandError
from playscope_engine.layers import Layer
from playscope_engine.paths import Path
from playscope_engine.protocol import MASK, Json
from playscope_engine.references import as_template, references
from playscope_engine.scope import Looked, Scope
from playscope_engine.secrets import MIN_LENGTH, Secrets, is_password_name, scalars
from playscope_engine.values import Encoder


class Masker:
    def __init__(self, scope: Scope, secrets: Secrets, encoder: Encoder) -> None:
        self._scope = scope
        self._secrets = secrets
        self._encoder = encoder

    def is_secret_name(self, name: Any) -> bool:
        winner = self._scope.stack.winners.get(name)
        return is_password_name(name) or (winner is not None and winner.is_secret(name))

    def is_secret(self, layer: Layer, name: Any) -> bool:
        encrypted = isinstance(layer.data.get(name), self._secrets.encrypted_types)
        return encrypted or layer.is_secret(name) or is_password_name(name)

    def raw(self, layer: Layer, path: Path, raw: Any) -> Any:
        """A definition as it was written."""
        # `ansible_password: "{{ vault_password }}"` gives nothing away, and says where to look next.
        only_a_pointer = not layer.is_secret(path[0]) and isinstance(raw, str) and raw.startswith("{{")
        if self._encoder.masking and self.is_secret(layer, path[0]) and not only_a_pointer:
            return MASK
        origin = layer.templates.get(path[0])
        return self.derived(raw, paths.descend(origin, path[1:])[1])

    def variable(self, path: Path, value: Any) -> Any:
        """The templated value of a variable in this scope."""
        if self._encoder.masking and self.is_secret_name(path[0]):
            return MASK
        return self.derived(value, self._origin(path))

    def expression(self, expression: str, value: Any) -> Any:
        used = references(as_template(expression))
        if len(used) == 1 and _is_just(expression, used[0].path) and used[0].path[0] != "hostvars":
            return self.variable(used[0].path, value)
        return self.using(value, [reference.path for reference in used])

    def derived(self, value: Any, raw: Any) -> Any:
        """A value that came from templating `raw`. Parts that use no secret stay readable."""
        if not self._encoder.masking:
            return self._encoder.encode(value)
        return self._encoder.encode(self._blank_parts(value, raw, 0), self.is_secret_name)

    def using(self, value: Any, used: Iterable[Path]) -> Any:
        sources = self._sources(used) if self._encoder.masking else []
        return self._encoder.encode(self._blank(value, sources, 0) if sources else value, self.is_secret_name)

    def rendered(self, text: str, used: Iterable[Path], render: Callable[[Scope], str]) -> str:
        """A template file's text. A line that changes with the secrets shows only as far as it is safe."""
        names = {name for name, _ in self._named_sources(used)} if self._encoder.masking else set()
        if not names:
            return self._encoder.text(text)
        stand_in = copy.copy(self._scope)
        stand_in.variables = {**self._scope.variables, **{name: self._stand_in(name) for name in names}}
        try:
            safe = set(render(stand_in).splitlines())
        except CommandError:
            safe = set()
        safe = {self._secrets.mask_always(line) for line in safe}
        lines = self._secrets.mask_always(text).splitlines(keepends=True)
        return self._encoder.text(
            "".join(line if line.rstrip("\r\n") in safe else f"{MASK}\n" for line in lines)
        )

    def looked(self, looked: Looked, shown: Any) -> Json:
        """The keys that say what templating gave. `shown` is its value, masked."""
        if looked.deferred:
            return {"value": None, "deferred": True}
        if looked.problem is not None:
            return {"value": None, "problem": self._encoder.text(looked.problem)}
        return {"value": None if looked.undefined else shown}

    def _stand_in(self, name: Any) -> Any:
        """The variable in its own shape, with the mask in place of each secret."""
        whole = self.is_secret_name(name)

        def masked(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: masked(part) for key, part in value.items()}
            if isinstance(value, list):
                return [masked(part) for part in value]
            secret = isinstance(value, self._secrets.encrypted_types) or (
                whole and not isinstance(value, bool)
            )
            return MASK if secret else value

        return masked(self._scope.variables.get(name))

    def _origin(self, path: Path) -> Any:
        """What was templated to give this path, be it now or when a task wrote it."""
        winner = self._scope.stack.winners.get(path[0])
        if winner is not None and path[0] in winner.templates:
            return paths.descend(winner.templates, path)[1]
        reached, raw = paths.descend(self._scope.variables, path[:1] if path[0] == "hostvars" else path)
        return raw if reached and path != ("vars",) else None

    def _sources(self, used: Iterable[Path]) -> list[Any]:
        return [raw for _, raw in self._named_sources(used)]

    def _named_sources(self, used: Iterable[Path]) -> list[tuple[Any, Any]]:
        """The secret values that these paths lead to, each with its variable's name."""
        found: list[tuple[Any, Any]] = []
        seen: set[Path] = set()
        pending = list(used)
        while pending:
            path = pending.pop()
            if path in seen:
                continue
            seen.add(path)
            if path[0] == "hostvars" and len(path) > 2:
                pending.append(path[2:])
            elif self.is_secret_name(path[0]):
                found.append((path[0], paths.descend(self._scope.variables, path)[1]))
            else:
                origin = self._origin(path)
                found += (
                    (path[0], part)
                    for part in scalars(origin)
                    if isinstance(part, self._secrets.encrypted_types)
                )
                pending += (reference.path for reference in self._scope.references_in(origin))
        return found

    def _blank_parts(self, value: Any, raw: Any, depth: int) -> Any:
        if isinstance(raw, self._secrets.encrypted_types):
            return MASK
        if isinstance(raw, str):
            sources = self._sources(reference.path for reference in self._scope.references_in(raw))
            return self._blank(value, sources, depth) if sources else value
        if value is raw or depth > 50:
            return value
        if isinstance(raw, Mapping) and isinstance(value, Mapping):
            return {key: self._blank_parts(part, raw.get(key), depth + 1) for key, part in value.items()}
        if isinstance(raw, list) and isinstance(value, list):
            # `omit` drops entries, and then nothing says which came from where.
            if len(raw) != len(value):
                return self._blank_parts(value, " ".join(map(str, self._scope.templates_in(raw))), depth)
            return [self._blank_parts(part, inner, depth + 1) for part, inner in zip(value, raw, strict=True)]
        return value

    def _blank(self, value: Any, sources: list[Any], depth: int) -> Any:
        """Text in which no secret can be found may be one in another form, such as a hash."""
        if value is None or isinstance(value, bool) or value == "":
            return value
        if isinstance(value, (int, float)):
            numeric = any(isinstance(part, (int, float)) or _is_digits(part) for part in sources)
            return MASK if numeric else value
        if isinstance(value, str):
            return value if self._encoder.hides(value) and not any(map(_is_short, sources)) else MASK
        if isinstance(value, Mapping) and depth <= 50:
            return {key: self._blank(part, sources, depth + 1) for key, part in value.items()}
        if isinstance(value, (list, tuple)) and depth <= 50:
            return [self._blank(part, sources, depth + 1) for part in value]
        return MASK


def _is_digits(value: Any) -> bool:
    return isinstance(value, str) and value.strip().isdigit()


def _is_short(value: Any) -> bool:
    return isinstance(value, (str, int)) and 0 < len(str(value).strip()) < MIN_LENGTH


def _is_just(expression: str, path: Path) -> bool:
    try:
        return paths.parse(expression) == path
    except CommandError:
        return False
