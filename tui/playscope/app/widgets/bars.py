"""The bars over and under the panes."""

from __future__ import annotations

from rich.segment import Segment
from rich.text import Text
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from playscope.app.widgets.guard import Guarded
from playscope.app.widgets.marks import spread

# An action, its key and a word for it.
FooterKey = tuple[str, str, str]


class Bar(Guarded, Widget):
    """One row with text at each end. It repaints only when that has changed."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._parts = (Text(), Text())

    def show(self, left: Text, right: Text | None = None) -> None:
        parts = (left, right or Text())
        if parts != self._parts:
            self._parts = parts
            self.refresh()

    def render_line(self, y: int) -> Strip:
        text = spread(*self._parts, self.size.width)
        return Strip(Segment.apply_style(text.render(self.app.console), self.rich_style))


class KeyBar(Bar):
    """The keys that matter now. A click on one does what the key does."""

    class Pressed(Message):
        def __init__(self, action: str) -> None:
            super().__init__()
            self.action = action

    _offered: object = None
    _ends: tuple[tuple[int, str], ...] = ()

    def offer(self, first: list[FooterKey], last: list[FooterKey], width: int) -> None:
        """Those of `last` always show; of `first`, what fits."""
        if self._offered == (first, last, width):
            return
        self._offered = (first, last, width)
        right = Text()
        for _, key, word in last:
            right += _entry(key, word)
        left, ends = Text(), []
        for action, key, word in first:
            if left.cell_len + _entry(key, word).cell_len + right.cell_len < width:
                left += _entry(key, word)
                ends.append((left.cell_len, action))
        ends.append((width - right.cell_len, ""))
        for action, key, word in last:
            ends.append((ends[-1][0] + _entry(key, word).cell_len, action))
        self._ends = tuple(ends)
        self.show(left, right)

    def on_click(self, event: events.Click) -> None:
        if action := next((action for end, action in self._ends if event.x < end), ""):
            self.post_message(self.Pressed(action))


def _entry(key: str, word: str) -> Text:
    return Text.assemble(" ", (key, "bold blue"), f" {word} ")
