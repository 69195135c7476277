"""A viewer for large values, with folding and search."""

from __future__ import annotations

import json
from typing import Any

from textual.app import App

from playscope.app.screens.overlay import Overlay
from playscope.app.widgets.line import Line
from playscope.app.widgets.value_tree import ValueTree
from playscope.format.text import counted, label

_HINTS = "Enter folds · / searches · n next · y copies · Escape closes"


def copy_value(app: App[Any], value: object) -> str:
    """Put it on the clipboard, and say how much that was."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
    app.copy_to_clipboard(text.encode(errors="replace").decode())
    return counted(len(text), "character")


class Viewer(Overlay):
    def __init__(self, title: str, value: object, cut: bool) -> None:
        self._tree = ValueTree(value)
        self._line = Line("search: Enter finds, Escape gives up")
        self._line.display = False
        self._query = ""
        shortened = " · shortened; `save FILE [EXPR]` writes all of it" if cut else ""
        super().__init__(label(title) + shortened, _HINTS, self._tree, self._line)

    def take_key(self, key: str) -> bool:
        if self._line.display:
            self._type(key)
        elif key in ("escape", "q", "ctrl+c"):
            self.close()
        elif key == "/":
            self._line.fill("")
            self._line.display = True
            self.set_focus(self._line)
        elif key in ("n", "N"):
            self._find(1 if key == "n" else -1)
        elif key == "y":
            self.hint(f"copied {copy_value(self.app, self._tree.value_under_cursor())} · {_HINTS}")
        else:
            self._tree.take_key(key)
        return True

    def take_paste(self, text: str) -> bool:
        self._line.write(text)
        return True

    def _type(self, key: str) -> None:
        if key not in ("enter", "escape"):
            self._line.take_key(key)
            return
        self._line.display = False
        self.set_focus(self._tree)
        if key == "enter":
            self._query = self._line.value
            self._find(1)

    def _find(self, step: int) -> None:
        if self._query:
            number, total = self._tree.find(self._query, step)
            self.hint(f"match {number:,} of {total:,} · {_HINTS}" if total else f"no match · {_HINTS}")

    def on_rows_chosen(self) -> None:
        self._tree.activate()
