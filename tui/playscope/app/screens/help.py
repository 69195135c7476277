"""Help: the focused pane first, then every key."""

from __future__ import annotations

from rich.text import Text

from playscope.app.keys import ACTIONS, CURSOR, Keymap
from playscope.app.screens.overlay import Overlay
from playscope.app.widgets.document import Document, Paragraph
from playscope.client.state import RunState

_KEY_COLUMN = 11


class Help(Overlay):
    def __init__(self, pane: str, about: str, keys: Keymap, state: RunState) -> None:
        self._text = Document()
        self._text.paragraphs = [_heading(pane), Paragraph(Text(about), hang=0)]
        for group in (CURSOR, "Run", "Screen"):
            self._text.paragraphs += [Paragraph(), _heading(group)]
            self._text.paragraphs += [
                _key(keys.label(action.name), action.summary)
                for action in ACTIONS
                if action.group == group and action.is_offered(state) and keys.label(action.name)
            ]
        self._text.paragraphs += [
            _key("1 to 9", "Go to the pane with that number."),
            _key("h j k l", "Move, as the arrows do. g and G go to the ends; PgUp and PgDn by a page."),
            Paragraph(),
            Paragraph(Text("The console's `help` lists every command.", "dim")),
        ]
        super().__init__("Help", "↓ more · Escape closes", self._text)

    def take_key(self, key: str) -> bool:
        if key in ("escape", "q", "?", "enter", "ctrl+c"):
            self.close()
        elif key in ("down", "j", "up", "k"):
            self._text.scroll_rows_to(self._text.top + (1 if key in ("down", "j") else -1))
        else:
            self._text.take_key(key)
        return True


def _heading(title: str) -> Paragraph:
    return Paragraph(Text(title, "bold magenta"))


def _key(key: str, summary: str) -> Paragraph:
    return Paragraph(Text.assemble((f"{key:<{_KEY_COLUMN}}", "bold blue"), summary), hang=_KEY_COLUMN)
