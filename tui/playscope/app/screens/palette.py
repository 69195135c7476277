"""A searchable list of things to do: the command palette, and the menu for what is under the cursor.

Textual's palette lets a key overtake Enter: `hist`, Enter and `c`, typed at once, run `continue` there.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from rich.text import Text

from playscope.app.screens.overlay import Overlay
from playscope.app.widgets.line import Line
from playscope.app.widgets.marks import spread
from playscope.app.widgets.rows import Rows


@dataclass
class Entry:
    name: str
    summary: str
    key: str
    run: Callable[[], None]


class _Entries(Rows, can_focus=False):
    def __init__(self, entries: list[Entry]) -> None:
        super().__init__()
        self.shown = self._all = entries
        self._names = min(13, max(len(entry.name) for entry in entries))

    def search(self, query: str) -> None:
        query = query.casefold().strip()
        found = [
            e for e in self._all if all(word in f"{e.name} {e.summary}".casefold() for word in query.split())
        ]
        self.shown = sorted(
            found, key=lambda entry: (not entry.name.startswith(query), query not in entry.name)
        )
        self.move_to(0)

    def count(self) -> int:
        return len(self.shown) or 1

    def draw(self, index: int, width: int) -> Text:
        if not self.shown:
            return Text("Nothing matches. Backspace widens the search.", "dim")
        entry = self.shown[index]
        left = Text.assemble((f"{entry.name:<{self._names}}  ", "bold"), (entry.summary, "dim"))
        return spread(left, Text(entry.key, "bold blue"), width)

    def chosen_by_click(self, column: int) -> bool:
        return True


class Palette(Overlay):
    def __init__(self, title: str, entries: list[Entry]) -> None:
        self._line = Line("type to search")
        self._entries = _Entries(entries)
        super().__init__(title, "Enter chooses · Escape closes", self._line, self._entries)
        self._entries.styles.height = min(len(entries), 14)

    def take_key(self, key: str) -> bool:
        entries = self._entries
        if key in ("escape", "ctrl+c"):
            self.close()
        elif key == "enter" and entries.shown:
            self.close()
            entries.shown[entries.cursor].run()
        elif key in ("up", "down", "pageup", "pagedown"):
            entries.take_key(key)
        elif self._line.take_key(key):
            entries.search(self._line.value)
        return True

    def on_rows_chosen(self) -> None:
        self.take_key("enter")
