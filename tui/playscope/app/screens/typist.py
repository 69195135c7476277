"""What the keys do while the console line has them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from playscope.app.widgets.pane import Pane
from playscope.app.widgets.rows import Rows
from playscope.format.echo import echo_of

if TYPE_CHECKING:
    from playscope.app.screens.debugger import DebuggerScreen

_GIVING_UP = ("escape", "ctrl+c")


class Typist:
    def __init__(self, screen: DebuggerScreen) -> None:
        self._screen = screen
        self._console = screen.console
        # A line that a key began is that key's one command; after it, a key is a key again.
        self._once = False

    def begin_command(self, text: str = "") -> None:
        self._once = bool(text)
        self._begin(text, None)

    def begin_filter(self, pane: Pane) -> None:
        self._screen.focus_pane(str(pane.id))
        self._begin(pane.filter, pane)

    def _begin(self, text: str, filtering: Pane | None) -> None:
        self._console.begin(text, filtering)
        self._screen.add_class("typing").set_focus(self._console.line, scroll_visible=False)

    def end(self) -> None:
        self._console.end()
        self._screen.remove_class("typing").set_focus(self._screen.pane, scroll_visible=False)

    def take_key(self, key: str) -> None:
        screen, console = self._screen, self._console
        if key == "ctrl+c" and (screen.state.moving or screen.commands.unanswered):
            screen.perform("pause")
        elif console.filtering and key in (*_GIVING_UP, "enter", "up", "down", "tab"):
            self._end_filter(console.filtering, "" if key in _GIVING_UP else console.line.value)
        elif key in _GIVING_UP:
            self.end()
        elif key == "enter":
            self._submit(console.line.value.strip())
        elif key in ("up", "down"):
            console.recall(1 if key == "up" else -1)
        elif key in ("tab", "shift+tab"):
            screen.link.spawn(console.complete(1 if key == "tab" else -1))
        elif key in ("pageup", "pagedown") and isinstance(screen.pane, Rows):
            (screen.transcript if screen.transcript.in_view else screen.pane).take_key(key)
        elif not console.line.take_key(key) and (action := screen.keys.action(key)):
            screen.perform(action)

    def _end_filter(self, pane: Pane, text: str) -> None:
        pane.set_filter(text)
        self.end()

    def _submit(self, line: str) -> None:
        self._console.begin()
        if self._once or not line:
            self.end()
        if line:
            if echo_of(line, {}) == line:
                self._console.remember(line)
            self._screen.run_command(line)
