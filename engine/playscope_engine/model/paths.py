"""Variable paths such as `app.db.port`, `users[0].name` and `labels['a.b']`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from playscope_engine.api.errors import CommandError

Path = tuple[Any, ...]

MAX_PARTS = 100
MISSING: Any = object()

_PART = re.compile(r"""\.?([^.\[\]\s|(){}]+)|\[(-?\d{1,18})\]|\["([^"]*)"\]|\['([^']*)'\]""")


def parse(text: str) -> Path:
    text = text.strip()
    if text.startswith("{{") and text.endswith("}}"):
        text = text[2:-2].strip()
    parts: list[Any] = []
    at = 0
    while at < len(text) or not parts:
        match = _PART.match(text, at)
        if not match or len(parts) == MAX_PARTS:
            raise CommandError(f"{text[:200]!r} is not a variable name or a path such as app.db.port")
        word, index, double_quoted, single_quoted = match.groups()
        if index or (parts and word and re.fullmatch(r"[0-9]{1,18}", word)):
            parts.append(int(index or word))
        else:
            parts.append(word or double_quoted or single_quoted or "")
        at = match.end()
    return tuple(parts)


def spell(path: Path) -> str:
    """The path as `parse` and Jinja read it."""
    rest = (
        f".{part}" if isinstance(part, str) and part.isidentifier() else f"[{part!r}]" for part in path[1:]
    )
    return f"{path[0]}{''.join(rest)}"


def as_expression(path: Path) -> str:
    """With every key in brackets, so that Jinja takes none for a method."""
    return f"{path[0]}{''.join(f'[{part!r}]' for part in path[1:])}"


def child(value: Any, part: Any) -> Any:
    if type(value).__name__ == "HostVars":
        # Reading it templates, which may fail or run a lookup. Only a scope may do that.
        return MISSING
    if isinstance(value, Mapping):
        return value[part] if part in value else value.get(str(part), MISSING)
    if isinstance(value, (list, tuple)) and isinstance(part, int) and -len(value) <= part < len(value):
        return value[part]
    return MISSING


def descend(value: Any, path: Path) -> tuple[Path, Any]:
    """The longest start of the path that exists, and the value there."""
    for depth, part in enumerate(path):
        inner = child(value, part)
        if inner is MISSING:
            return path[:depth], value
        value = inner
    return path, value


def find(value: Any, path: Path) -> Any:
    reached, value = descend(value, path)
    return value if reached == path else MISSING


def replaced(value: Any, path: Path, new: Any) -> Any:
    """A copy with `new` at the path, or without the path if `new` is MISSING. The original is untouched."""
    if not path:
        return new
    part, inner = path[0], child(value, path[0])
    if inner is MISSING and new is MISSING:
        return value
    if isinstance(value, Mapping):
        copy: Any = dict(value)
        part = str(part) if part not in value and inner is not MISSING else part
    elif inner is not MISSING:
        copy = list(value)
    else:
        raise CommandError(f"the value that would hold {part!r} is not a mapping")
    if len(path) == 1 and new is MISSING:
        del copy[part]
    else:
        copy[part] = replaced({} if inner is MISSING else inner, path[1:], new)
    return copy
