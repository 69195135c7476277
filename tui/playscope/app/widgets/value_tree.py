"""A value as a tree that folds. A long or multi-line string unfolds into its lines."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from rich.cells import chop_cells
from rich.text import Text

from playscope.app.widgets.marks import value_text
from playscope.app.widgets.rows import Rows
from playscope.format import wording
from playscope.format.text import counted, label, visible

_OPEN_UP_TO = 40
_SHORT_STRING = 50


@dataclass(eq=False)
class _Node:
    key: str
    value: object
    parent: _Node | None = None
    depth: int = -1
    is_line: bool = False
    is_open: bool = False

    @cached_property
    def children(self) -> list[_Node]:
        value, depth = self.value, self.depth + 1
        if isinstance(value, dict):
            return [_Node(f"{label(key)}:", inner, self, depth) for key, inner in value.items()]
        if isinstance(value, list):
            return [_Node(f"[{index}]", inner, self, depth) for index, inner in enumerate(value)]
        if isinstance(value, str) and not self.is_line and ("\n" in value or len(value) > _SHORT_STRING):
            return [
                _Node("", line, self, depth, True) for line in visible(value).removesuffix("\n").split("\n")
            ]
        return []

    @cached_property
    def preview(self) -> Text:
        return value_text(self.value)

    def below(self, only_open: bool) -> Iterator[_Node]:
        stack = self.children[::-1]
        while stack:
            node = stack.pop()
            yield node
            if node.is_open or not only_open:
                stack += node.children[::-1]

    def matches(self, query: str) -> bool:
        return query in self.key.casefold() or (not self.children and query in str(self.value).casefold())


class ValueTree(Rows):
    def __init__(self, value: object) -> None:
        super().__init__()
        self._root = _Node("", value)
        self._query = ""
        for node in self._root.below(only_open=True):
            node.is_open = node.depth < 2 and len(self._root.children) <= _OPEN_UP_TO >= len(node.children)
        # A row is a node, and for a line of text the piece of it that fits.
        self._rows: list[tuple[_Node, str]] = []
        self._lay_out(None)

    def _lay_out(self, at: _Node | None) -> None:
        self._rows = [
            (node, piece)
            for node in list(self._root.below(only_open=True)) or [self._root]
            for piece in (self._pieces(node) if node.is_line else [""])
        ]
        self.move_to(next((n for n, (node, _) in enumerate(self._rows) if node is at), 0))

    def _pieces(self, line: _Node) -> list[str]:
        return chop_cells(str(line.value), max(20, self._columns - 2 * line.depth - 2)) or [""]

    @property
    def _node(self) -> _Node:
        return self._rows[self.cursor][0]

    def resized(self) -> None:
        self._lay_out(self._node)

    def count(self) -> int:
        return len(self._rows)

    def draw(self, index: int, width: int) -> Text:
        node, piece = self._rows[index]
        sign = "  " if not node.children else "▾ " if node.is_open else "▸ "
        text = Text.assemble("  " * node.depth, (sign, "blue"), (node.key and f"{node.key} ", "cyan"))
        if node.is_line:
            is_diff = node.parent is not None and "\n@@ " in str(node.parent.value)[:500]
            text += next(wording.diff(piece), Text()) if is_diff else Text(piece)
        elif not node.children:
            text += node.preview
        else:
            noun = (
                "key" if isinstance(node.value, dict) else "item" if isinstance(node.value, list) else "line"
            )
            text.append(counted(len(node.children), noun), "dim")
            if not node.is_open:
                text += Text("  ") + node.preview
        text.highlight_words([self._query] if self._query else [], "reverse", case_sensitive=False)
        return text

    def value_under_cursor(self) -> object:
        node = self._node
        return node.parent.value if node.is_line and node.parent else node.value

    def chosen_by_click(self, column: int) -> bool:
        return True

    def activate(self) -> bool:
        self._node.is_open = not self._node.is_open
        self._lay_out(self._node)
        return True

    def sideways(self, step: int) -> None:
        node = self._node
        if node.children and node.is_open != (step > 0):
            self.activate()
        elif step < 0 and node.depth > 0:
            self._lay_out(node.parent)

    def find(self, query: str, step: int) -> tuple[int, int]:
        """Go to the next match, folded or not. Returns its number, and how many there are."""
        fresh, self._query = query.casefold() != self._query, query.casefold()
        here = self._node
        matches: list[_Node] = []
        before = 0
        for node in self._root.below(only_open=False):
            if node is here:
                before = len(matches)
            if node.matches(self._query):
                matches.append(node)
        if not matches:
            return 0, 0
        index = (before - 1 if step < 0 else before + (not fresh and here.matches(self._query))) % len(
            matches
        )
        ancestor = matches[index].parent
        while ancestor:
            ancestor.is_open, ancestor = True, ancestor.parent
        self._lay_out(matches[index])
        pieces = (
            n
            for n, (node, piece) in enumerate(self._rows)
            if node is matches[index] and self._query in piece.casefold()
        )
        self.move_to(next(pieces, self.cursor))
        return index + 1, len(matches)
