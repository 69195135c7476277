"""YAML as users type it: held to limits before Ansible reads it, and spelled for them to type again."""

from __future__ import annotations

import base64
import contextlib
import datetime
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import yaml

from playscope_engine.api.errors import CommandError
from playscope_engine.model.references import looks_templated
from playscope_engine.model.yaml_positions import LOADER

MAX_BYTES = 1_000_000
MAX_DEPTH = 50
MAX_NODES = 100_000


def plain_scalar(value: Any) -> Any:
    """Without the subclass in which Ansible keeps it. What YAML has no type for becomes text."""
    if isinstance(value, datetime.date):
        kind = datetime.datetime if isinstance(value, datetime.datetime) else datetime.date
        return kind.fromisoformat(value.isoformat())
    if isinstance(value, bytes):
        return bytes(memoryview(value))
    number = next((number for number in (bool, int, float) if isinstance(value, number)), None)
    return number(value) if number else None if value is None else str.__str__(str(value))


def as_yaml(value: Any, is_template: Callable[[str], bool] = looks_templated) -> str:
    """One line that reads back as the same value. Braces that are no template are marked `!unsafe`."""
    if isinstance(value, Mapping):
        pairs = (f"{as_yaml(key)}: {as_yaml(part, is_template)}" for key, part in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, (list, tuple, set)):
        return "[" + ", ".join(as_yaml(part, is_template) for part in value) + "]"
    plain = plain_scalar(value)
    if isinstance(plain, datetime.date):
        return plain.isoformat()
    if isinstance(plain, bytes):
        return f'!!binary "{base64.b64encode(plain).decode()}"'
    is_text = isinstance(plain, str)
    style = '"' if is_text and not plain.isprintable() else None
    dumped = yaml.safe_dump(
        [plain], default_flow_style=True, default_style=style, allow_unicode=True, width=2**31
    )
    tag = "!unsafe " if isinstance(value, str) and looks_templated(value) and not is_template(value) else ""
    return tag + dumped.strip()[1:-1]


def check(text: str, what: str) -> None:
    """Refuse what is no YAML, or too large, too deep or too big once its aliases are written out."""
    if len(text) > MAX_BYTES:
        raise CommandError(f"{what} is larger than the limit of {MAX_BYTES:,} bytes")
    with _as_command_error(what):
        _check_events(text, what)


def check_syntax(text: str, what: str) -> None:
    """Ansible's own message would quote the file, which may be a secret."""
    with _as_command_error(what):
        for _ in yaml.parse(text.replace("\t", " ") if text.lstrip()[:1] in "{[" else text, Loader=LOADER):
            pass


@contextlib.contextmanager
def reading(what: str) -> Iterator[None]:
    """For YAML that is well-formed but means nothing, such as the date 2024-13-45."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError):
        raise CommandError(f"{what} has a date, number or tag that YAML cannot read; quote it") from None


@contextlib.contextmanager
def _as_command_error(what: str) -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):
            # Newer parsers have a limit of their own, which they may reach while reading ahead.
            raise CommandError(f"{what} is nested deeper than the limit of {MAX_DEPTH}") from None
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
    for event in yaml.parse(text, Loader=LOADER):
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
