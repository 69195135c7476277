"""The frame that everything over the debugger shares."""

from __future__ import annotations

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widget import Widget

from playscope.app.keyboard import KeyScreen
from playscope.format.text import label


class Overlay(KeyScreen):
    """Its widgets exist before it is mounted, so it can take the very next key."""

    def __init__(self, title: str, hints: str, *content: Widget) -> None:
        super().__init__()
        self._modal = True
        self.box = Vertical(*content, classes="box")
        self._texts = (title, hints)

    def compose(self) -> ComposeResult:
        self.box.border_title, self.box.border_subtitle = (Text(label(text)) for text in self._texts)
        yield self.box

    def on_mount(self) -> None:
        self.set_focus(next((child for child in self.box.children if child.can_focus), None))

    def hint(self, text: str) -> None:
        self.box.border_subtitle = Text(text)

    def close(self) -> None:
        if self.is_active and self.app.screen is self:
            self.dismiss()

    def on_click(self, event: events.Click) -> None:
        if not self.box.region.contains(event.screen_x, event.screen_y):
            self.take_key("escape")
