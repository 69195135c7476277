"""Values as they are written into a project's YAML and JSON files."""

from __future__ import annotations

import datetime
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import yaml

from playscope_engine.exporting import Unplaced
from playscope_engine.model import yaml_input
from playscope_engine.model.references import looks_templated
from playscope_engine.model.values import same
from playscope_engine.model.yaml_positions import LOADER

_FLOW_WIDTH = 60


@dataclass(frozen=True)
class Tagged:
    """Text under one of Ansible's tags, `!unsafe` or `!vault`."""

    tag: str
    text: Any


class _Loader(LOADER):  # type: ignore[misc,valid-type]
    def construct_tagged(self, suffix: str, node: yaml.Node) -> Tagged:
        if isinstance(node, yaml.ScalarNode):
            return Tagged(f"!{suffix}", node.value)
        construct = self.construct_mapping if isinstance(node, yaml.MappingNode) else self.construct_sequence
        return Tagged(f"!{suffix}", construct(node, deep=True))


_Loader.add_multi_constructor("!", _Loader.construct_tagged)


def is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), (dict, list))
    except ValueError:
        return False


def load(text: str) -> Any:
    """As Ansible would, but with vaults closed."""
    try:
        return json.loads(text) if is_json(text) else yaml.load(text, Loader=_Loader)
    except (yaml.YAMLError, ValueError):
        raise Unplaced("the file would not be valid YAML") from None


def plain(value: Any, is_template: Callable[[str], bool]) -> Any:
    """Without Ansible's types. Braces that it would not template are marked so."""
    if isinstance(value, Mapping):
        return {yaml_input.plain_scalar(key): plain(part, is_template) for key, part in value.items()}
    if isinstance(value, (list, tuple, set)):
        return [plain(part, is_template) for part in value]
    unsafe = isinstance(value, str) and looks_templated(value) and not is_template(value)
    return Tagged("!unsafe", yaml_input.plain_scalar(value)) if unsafe else yaml_input.plain_scalar(value)


def as_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    if not same(json.loads(text), value):
        raise Unplaced("JSON cannot hold that value")
    return text


def inline(value: Any, style: str | None = None, in_flow: bool = True) -> str:
    """On one line. `style` is the quote mark of the text that it replaces."""
    if isinstance(value, Tagged):
        return f"{value.tag} {inline(value.text, chr(34))}"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline(key)}: {inline(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(inline, value))}]"
    if isinstance(value, datetime.datetime) or not isinstance(value, str):
        return yaml_input.as_yaml(value)
    if not value.isprintable() or (looks_templated(value) and not style and not {'"', "\\"} & set(value)):
        style = '"'
    quoted = style if style in ("'", '"') else None
    dumped = yaml.safe_dump(
        [value], default_flow_style=in_flow, default_style=quoted, allow_unicode=True, width=2**31
    ).strip()
    return dumped[1:-1] if in_flow else dumped[2:]


def block(value: Any, indent: int, style: str | None = None) -> str:
    """What follows `key:` or `-`, whose column is `indent`."""
    margin = "\n" + " " * (indent + 2)
    if isinstance(value, str) and _fits_literal_block(value):
        lines = value.removesuffix("\n").split("\n")
        head = " |" if value.endswith("\n") else " |-"
        return head + "".join(margin + line if line else "\n" for line in lines)
    text = inline(value, style, in_flow=False)
    if not isinstance(value, (dict, list)) or not value or (len(text) <= _FLOW_WIDTH and style != "block"):
        return f" {text}"
    if isinstance(value, dict):
        return "".join(f"{margin}{inline(key)}:{block(part, indent + 2)}" for key, part in value.items())
    return "".join(f"{margin}-{block(part, indent + 2)}" for part in value)


def _fits_literal_block(text: str) -> bool:
    body = text.removesuffix("\n")
    return "\n" in body and body == body.strip() and body.replace("\n", "").isprintable()
