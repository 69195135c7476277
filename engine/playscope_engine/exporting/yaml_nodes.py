"""The exact extent of each node in a YAML text. PyYAML's own nodes lose where an alias stands."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import yaml

from playscope_engine.exporting import yaml_values
from playscope_engine.model.paths import Path
from playscope_engine.model.yaml_positions import LOADER, Position, json_as_yaml

_BREAK = re.compile("\r\n|[\n\r\x85\u2028\u2029]")


@dataclass
class Node:
    kind: Literal["scalar", "alias", "mapping", "sequence"]
    # Offsets into the text, with the anchor and tag, and without the comments and blank lines that follow.
    start: int
    end: int
    position: Position
    anchor: str | None = None
    # A scalar's quote or block mark; `flow` or `block` for a collection.
    style: str | None = None
    text: str = ""
    # Of a mapping, keys and values in turn.
    children: list[Node] = field(default_factory=list)

    @cached_property
    def entries(self) -> list[tuple[Any, Node, Node]]:
        """Each key or index, the node at which its entry begins, and its value."""
        if self.kind == "sequence":
            return [(index, child, child) for index, child in enumerate(self.children)]
        return [
            (_name(key), key, value)
            for key, value in zip(self.children[::2], self.children[1::2], strict=True)
        ]

    @cached_property
    def indexes(self) -> dict[Any, int]:
        """Into `entries`. Of a repeated key, the last counts."""
        return {name: index for index, (name, _, _) in enumerate(self.entries) if isinstance(name, Hashable)}

    def entry(self, part: Any) -> tuple[Node, Node] | None:
        return self.entries[self.indexes[part]][1:] if part in self.indexes else None

    def mappings(self, path: Path = ()) -> Iterator[tuple[Path, Node]]:
        if self.kind == "mapping":
            yield path, self
        for name, _, value in self.entries:
            yield from value.mappings((*path, name))


def _name(key: Node) -> Any:
    is_word = key.style or re.fullmatch(r"<<|=|[A-Za-z_][\w -]{5,}", key.text) or key.kind != "scalar"
    return key.text if is_word else yaml_values.load(f"- {key.text}")[0]


def parse(text: str) -> Node | None:
    """None for a document with nothing in it."""
    if yaml_values.is_json(text):
        text = json_as_yaml(text)
    starts = [0, *(found.end() for found in _BREAK.finditer(text)), len(text)]
    opened = [Node("sequence", 0, 0, (0, 0))]
    events: Iterator[Any] = yaml.parse(text, Loader=LOADER)
    for event in events:
        start, end = (
            min(starts[mark.line] + mark.column, len(text)) for mark in (event.start_mark, event.end_mark)
        )
        position = event.start_mark.line + 1, event.start_mark.column + 1
        if isinstance(event, yaml.CollectionEndEvent):
            node = opened.pop()
            node.end = end if node.style == "flow" else node.children[-1].end
        elif isinstance(event, yaml.CollectionStartEvent):
            style = "flow" if event.flow_style else "block"
            node = Node("sequence", start, end, position, event.anchor, style)
            node.kind = "mapping" if isinstance(event, yaml.MappingStartEvent) else "sequence"
            opened[-1].children.append(node)
            opened.append(node)
        elif isinstance(event, yaml.ScalarEvent):
            end = start + len(text[start:end].rstrip())
            opened[-1].children.append(
                Node("scalar", start, end, position, event.anchor, event.style, event.value)
            )
        elif isinstance(event, yaml.AliasEvent):
            opened[-1].children.append(Node("alias", start, end, position))
    return next((root for root in opened[0].children if root.end > root.start), None)
