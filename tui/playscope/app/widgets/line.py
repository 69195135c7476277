"""A line of input that takes its keys directly, in order."""

from __future__ import annotations

from textual.widgets import Input

from playscope.app.widgets.guard import Guarded
from playscope.format.text import label


class Line(Guarded, Input):
    def __init__(self, placeholder: str = "", password: bool = False) -> None:
        super().__init__(placeholder=placeholder, password=password, select_on_focus=False, compact=True)
        # A blinking cursor repaints twice a second for nothing.
        self.cursor_blink = False

    def fill(self, text: str) -> None:
        self.value = text
        self.cursor_position = len(text)

    def write(self, text: str) -> None:
        """Pasted text stays one line, and holds nothing that a terminal would act on."""
        text = text.strip("\r\n")
        self.replace(text if self.password else label(" ".join(text.splitlines())), *self.selection)

    def take_key(self, key: str) -> bool:
        edits = {
            "left": self.action_cursor_left,
            "right": self.action_cursor_right,
            "ctrl+left": self.action_cursor_left_word,
            "ctrl+right": self.action_cursor_right_word,
            "home": self.action_home,
            "ctrl+a": self.action_home,
            "end": self.action_end,
            "ctrl+e": self.action_end,
            "backspace": self.action_delete_left,
            "delete": self.action_delete_right,
            "ctrl+d": self.action_delete_right,
            "ctrl+w": self.action_delete_left_word,
            "ctrl+u": self.action_delete_left_all,
            "ctrl+k": self.action_delete_right_all,
        }
        if key in edits:
            edits[key]()
        elif len(key) == 1 or key == "space":
            self.write(" " if key == "space" else key)
        else:
            return False
        return True
