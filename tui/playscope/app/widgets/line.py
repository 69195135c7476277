"""A line of input that takes its keys directly, in order."""

from __future__ import annotations

from textual import actions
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
        """Input's own bindings edit the line, but are run now and not from its queue."""
        bindings = self._bindings.key_to_bindings.get(key)
        if bindings and bindings[0].action.startswith(("cursor_", "delete_", "home", "end")):
            _, action, arguments = actions.parse(bindings[0].action)
            getattr(self, f"action_{action}")(*arguments)
        elif len(key) == 1 or key == "space":
            self.write(" " if key == "space" else key)
        else:
            return False
        return True
