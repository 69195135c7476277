"""Typed values out of a YAML file, with the line of every mistake."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

import yaml

from playscope.learn.lesson import LessonError
from playscope_engine.api.errors import unknown

_MAX_BYTES = 100_000
_MAX_DEPTH = 10
_MAX_ITEMS = 100
_NULL = "tag:yaml.org,2002:null"


class Fields:
    """One mapping of the file. Only the nodes that are asked for are read, so aliases cannot multiply."""

    def __init__(self, file: Path, node: yaml.Node, what: str) -> None:
        self._file = file
        self._what = what
        self._line = _line(node)
        self._nodes: dict[str, yaml.Node] = {}
        self.lines: dict[str, int] = {}
        if not isinstance(node, yaml.MappingNode):
            raise LessonError(file, self._line, f"{what} must be a mapping, not {_kind(node)}")
        for key, value in node.value:
            name = self._text(key, "a key", _line(key))
            if name in self.lines:
                raise LessonError(
                    file, _line(key), f"{name} is given twice, first on line {self.lines[name]}"
                )
            self._nodes[name], self.lines[name] = value, _line(key)

    def __contains__(self, key: str) -> bool:
        return key in self._nodes

    def mistake(self, key: str, problem: str) -> LessonError:
        return LessonError(self._file, self.lines.get(key, self._line), problem)

    def allow(self, keys: Collection[str]) -> None:
        for key in self._nodes:
            if key not in keys:
                raise self.mistake(key, str(unknown("key", key, keys)))

    def text(self, key: str) -> str:
        return self._text(self._required(key), key, self.lines[key])

    def optional(self, key: str) -> str | None:
        return self.text(key) if key in self else None

    def texts(self, key: str) -> list[tuple[str, int]]:
        """Each item of an optional list, with its line."""
        items = self._items(key) if key in self else []
        return [(self._text(item, f"each of {key}", _line(item)), _line(item)) for item in items]

    def mappings(self, key: str, what: str) -> list[Fields]:
        return [Fields(self._file, item, what) for item in self._items(key)]

    def _required(self, key: str) -> yaml.Node:
        if key not in self:
            raise self.mistake(key, f"{self._what} needs the key {key}")
        return self._nodes[key]

    def _items(self, key: str) -> list[yaml.Node]:
        node = self._required(key)
        if not isinstance(node, yaml.SequenceNode):
            raise self.mistake(key, f"{key} must be a list, not {_kind(node)}")
        if len(node.value) > _MAX_ITEMS:
            raise self.mistake(key, f"{key} may have at most {_MAX_ITEMS} items")
        return list(node.value)

    def _text(self, node: yaml.Node, what: str, line: int) -> str:
        if _kind(node) != "text":
            advice = "; put quotes around it" if isinstance(node, yaml.MappingNode) else ""
            raise LessonError(self._file, line, f"{what} must be text, not {_kind(node)}{advice}")
        return str(node.value).strip()


def read_fields(file: Path, what: str) -> Fields:
    try:
        if file.stat().st_size > _MAX_BYTES:
            raise LessonError(file, 1, f"is larger than {_MAX_BYTES:,} bytes")
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise LessonError(file, None, str(error.strerror)) from None
    except UnicodeDecodeError as error:
        raise LessonError(file, error.object.count(b"\n", 0, error.start) + 1, "is not UTF-8 text") from None
    try:
        _check_depth(file, text)
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(file, error) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise LessonError(file, line, f"is not YAML: {error.reason}") from None
    if root is None:
        raise LessonError(file, 1, "is empty")
    return Fields(file, root, what)


def _syntax_error(file: Path, error: yaml.MarkedYAMLError) -> LessonError:
    problem = str(error.problem)
    if error.context and error.context_mark:
        problem += f" ({error.context} on line {error.context_mark.line + 1})"
    return LessonError(
        file, error.problem_mark.line + 1 if error.problem_mark else 1, f"is not YAML: {problem}"
    )


def _check_depth(file: Path, text: str) -> None:
    depth = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_DEPTH and event.start_mark:
            raise LessonError(file, event.start_mark.line + 1, f"is nested more than {_MAX_DEPTH} deep")


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1


def _kind(node: yaml.Node) -> str:
    if isinstance(node, yaml.ScalarNode):
        return "text" if node.tag != _NULL and node.value.strip() else "empty"
    return "a list" if isinstance(node, yaml.SequenceNode) else "a mapping"
