"""YAML as users type it: held to limits before Ansible reads it, and spelled for them to type again."""

from __future__ import annotations

import contextlib
import datetime
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from playscope_engine.commands import CommandError

MAX_BYTES = 1_000_000
MAX_DEPTH = 50
MAX_NODES = 100_000

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def as_yaml(value: Any) -> str:
    """One line that reads back as the same value."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{as_yaml(key)}: {as_yaml(part)}" for key, part in value.items()) + "}"
    if isinstance(value, (list, tuple, set)):
        return "[" + ", ".join(map(as_yaml, value)) + "]"
    kinds = (bool, int, float, bytes, datetime.date, type(None))
    kind = next((kind for kind in kinds if isinstance(value, kind)), str)
    if kind is datetime.date:
        return str(value.isoformat())
    plain = None if value is None else str.__str__(str(value)) if kind is str else kind(value)
    style = '"' if kind is bytes or (kind is str and not str(plain).isprintable()) else None
    dumped = yaml.safe_dump(
        [plain], default_flow_style=True, default_style=style, allow_unicode=True, width=2**31
    )
    return dumped.strip()[1:-1]


def check(text: str, what: str) -> None:
    """Refuse what is no YAML, or too large, too deep or too big once its aliases are written out."""
    if len(text) > MAX_BYTES:
        raise CommandError(f"{what} is larger than the limit of {MAX_BYTES:,} bytes")
    with _as_command_error(what):
        _check_events(text, what)


def check_syntax(text: str, what: str) -> None:
    """Ansible's own message would quote the file, which may be a secret."""
    with _as_command_error(what):
        for _ in yaml.parse(text.replace("\t", " ") if text.lstrip()[:1] in "{[" else text, Loader=_LOADER):
            pass


@contextlib.contextmanager
def _as_command_error(what: str) -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        where = f" at line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise CommandError(f"{what} is not valid YAML: {error.problem}{where}") from None
    except (yaml.YAMLError, UnicodeError):
        raise CommandError(f"{what} has a character that YAML does not allow") from None


def _check_events(text: str, what: str) -> None:
    # By anchor: the nodes it stands for and its height. Open: anchor, nodes before it, height so far.
    anchors: dict[str | None, tuple[int, int]] = {}
    opened: list[tuple[str | None, int, int]] = []
    total = 0
    for event in yaml.parse(text, Loader=_LOADER):
        height = 0
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total, 0))
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before, height = opened.pop()
            height += 1
            anchors[anchor] = total - before, height
        elif isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _, _ in opened):
                raise CommandError(f"{what} contains itself through the alias *{event.anchor}")
            size, height = anchors.get(event.anchor, (1, 0))
            total += size
        elif isinstance(event, yaml.ScalarEvent):
            size = 1 + len(event.value) // 100
            anchors[event.anchor] = size, 0
            total += size
        if opened:
            opened[-1] = (*opened[-1][:2], max(opened[-1][2], height))
        if len(opened) + height > MAX_DEPTH:
            raise CommandError(f"{what} is nested deeper than the limit of {MAX_DEPTH}")
        if total > MAX_NODES:
            raise CommandError(
                f"{what} has more than the limit of {MAX_NODES:,} values, counting aliases in full"
            )
