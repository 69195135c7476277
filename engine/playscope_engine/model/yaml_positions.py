"""Where keys and tasks stand in a YAML or JSON text."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from playscope_engine.model.paths import Path

# The line and column, both from 1, where a mapping starts.
Position = tuple[int, int]

LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MERGE = "tag:yaml.org,2002:merge"
_STRING = "tag:yaml.org,2002:str"


def json_as_yaml(text: str) -> str:
    """Ansible tries JSON first, which allows tabs and surrogate pairs. Their stand-ins are as long."""
    return re.sub(r"\\u[dD]", r"\\u0", text.replace("\t", " "))


class Outline:
    def __init__(self, text: str) -> None:
        self._text = text
        self._entries: dict[int, dict[Any, tuple[Node, Node]]] = {}

    @cached_property
    def root(self) -> Node | None:
        for text in (self._text, json_as_yaml(self._text)):
            try:
                node: Node | None = yaml.compose(text, Loader=LOADER)
            except (yaml.YAMLError, UnicodeError):
                continue
            return node
        return None

    def entry(self, path: Path, start: Position | None = None) -> tuple[Node, Node] | None:
        """The key and value nodes at a path below the root, or below the mapping at `start`."""
        node = self._mappings.get(start) if start else self.root
        if node is None:
            return None
        entry: tuple[Node, Node] | None = (node, node)
        for part in path:
            if isinstance(node, MappingNode):
                entries = self.entries(node)
                entry = entries.get(part) or entries.get(str(part))
            elif (
                isinstance(node, SequenceNode)
                and isinstance(part, int)
                and -len(node.value) <= part < len(node.value)
            ):
                entry = node.value[part], node.value[part]
            elif isinstance(node, SequenceNode):
                # Older versions of Ansible take `vars` as a list of mappings.
                listed = (self.entries(one) for one in reversed(node.value) if isinstance(one, MappingNode))
                entry = next((entries[part] for entries in listed if part in entries), None)
            else:
                entry = None
            if entry is None:
                return None
            node = entry[1]
        return entry

    def line(self, path: Path, start: Position | None = None) -> int | None:
        entry = self.entry(path, start)
        return self.editor_line(entry[0].start_mark.line + 1) if entry else None

    def has(self, start: Position, mapping: Mapping[Any, Any]) -> bool:
        """Whether this could be the mapping that starts there: it has those keys and that name."""
        node = self._mappings.get(start)
        entries = self.entries(node) if node else {}
        named = "name" not in entries or entries["name"][1].value == mapping.get("name")
        return bool(entries) and named and all(key in mapping for key in entries)

    def is_data(self) -> bool:
        """Whether the text is YAML with some structure, and not just any text."""
        return isinstance(self.root, (MappingNode, SequenceNode))

    def names(self) -> list[Any]:
        """The keys at the top of the document."""
        return list(self.entries(self.root)) if isinstance(self.root, MappingNode) else []

    def end_line(self, start: Position) -> int:
        """The last line of the mapping that starts there."""
        node: Node | None = self._mappings.get(start)
        last = start[0]
        while node is not None:
            if isinstance(node, ScalarNode) or node.flow_style or not node.value:  # type: ignore[attr-defined]
                last = max(last, node.end_mark.line + bool(node.end_mark.column))
                break
            key, inner = node.value[-1] if isinstance(node, MappingNode) else (node.value[-1],) * 2
            last = max(last, key.start_mark.line + 1)
            # An alias leads back to its anchor.
            node = inner if inner.start_mark.index > node.start_mark.index else None
        return self.editor_line(last)

    def editor_line(self, line: int) -> int:
        """YAML also ends a line at three Unicode characters that editors pass over."""
        return line - bisect_right(self._unicode_breaks, line - 1)

    def entries(self, node: MappingNode) -> dict[Any, tuple[Node, Node]]:
        """A mapping's keys as YAML settles them: the last of a repeated key, own keys over merged ones."""
        if id(node) in self._entries:
            return self._entries[id(node)]
        entries = self._entries[id(node)] = {}
        for key, value in node.value:
            if key.tag == _MERGE:
                for merged in reversed(value.value) if isinstance(value, SequenceNode) else [value]:
                    if isinstance(merged, MappingNode):
                        entries.update(self.entries(merged))
        for key, value in node.value:
            if isinstance(key, ScalarNode) and key.tag != _MERGE:
                entries[_key_of(key)] = key, value
        return entries

    @cached_property
    def _unicode_breaks(self) -> list[int]:
        if self._text.isascii():
            return []
        breaks = re.findall("\r\n|[\n\r\x85\u2028\u2029]", self._text)
        return [number for number, found in enumerate(breaks, 1) if not found.isascii()]

    @cached_property
    def _mappings(self) -> dict[Position, MappingNode]:
        return {(node.start_mark.line + 1, node.start_mark.column + 1): node for node in self._walk()}

    def _walk(self) -> Iterator[MappingNode]:
        seen: set[int] = set()
        pending = [self.root]
        while pending:
            node = pending.pop()
            if id(node) in seen:
                continue
            seen.add(id(node))
            if isinstance(node, MappingNode):
                yield node
                pending.extend(value for _, value in node.value)
            elif isinstance(node, SequenceNode):
                pending.extend(node.value)


def _key_of(node: ScalarNode) -> Any:
    if node.tag == _STRING or node.tag.startswith("!"):
        return node.value
    try:
        return yaml.constructor.SafeConstructor().construct_object(node)
    except (yaml.YAMLError, ValueError):
        return node.value
