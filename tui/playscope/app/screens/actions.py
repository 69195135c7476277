"""What each action of the key table does. Most of them word a console command and run it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, cast

from playscope.app.keys import ACTION_NAMED, ACTIONS
from playscope.app.screens.cursor_actions import CursorActions
from playscope.app.screens.help import Help
from playscope.app.screens.palette import Entry, Palette
from playscope.app.themes import opposite_of
from playscope.app.widgets.pane import Pane
from playscope_engine.api.commands import COMMANDS, quote

if TYPE_CHECKING:
    from playscope.app.app import PlayscopeApp

# With a variable under the cursor these run; without one they open the console.
_ABOUT_A_VARIABLE = {
    "why": "why",
    "ladder": "ladder",
    "history": "history",
    "watch": "watch",
    "across": "eval --hosts all",
}


class Actions(CursorActions):
    def perform(self, name: str) -> None:
        if handler := getattr(self, f"_do_{name.replace('-', '_')}", None):
            handler()
        elif name.startswith("show-"):
            self._screen.focus_pane(name.removeprefix("show-"))
        elif name in _ABOUT_A_VARIABLE:
            self._run_or_ask(_ABOUT_A_VARIABLE[name], self.target.variable)
        else:
            self._run(ACTION_NAMED[name].command or name)

    def _do_enter(self) -> None:
        target = self.target
        if target.command:
            self._run(target.command)
        elif target.enter:
            self._screen.perform(target.enter)

    def _do_next_host(self, step: int = 1) -> None:
        if names := list(self._state.hosts):
            here = names.index(self._state.host) if self._state.host in names else -step
            self._run(f"host {quote(names[(here + step) % len(names)])}")

    def _do_previous_host(self) -> None:
        self._do_next_host(-1)

    def _do_pause(self) -> None:
        commands, state = self._screen.commands, self._state
        if state.live and state.moving and not commands.is_slow:
            self._run("pause")
        elif not self._link.idle:
            commands.interrupt()
        else:
            self._screen.tell(f"Nothing is running. {self._screen.keys.label('quit')} leaves.")

    def _do_answer(self) -> None:
        self._screen.ask_prompt()

    def _do_suspend(self) -> None:
        cast("PlayscopeApp", self._screen.app).suspend_with_run()

    def _do_console(self) -> None:
        self._screen.typist.begin_command()

    def _do_filter(self) -> None:
        pane = self._screen.pane
        self._screen.typist.begin_filter(
            pane if isinstance(pane, Pane) and pane.FILTERS else self._screen.layer_tree
        )

    def _do_next_pane(self, step: int = 1, tabs: bool = False) -> None:
        self._screen.focus_pane(self._screen.deck.neighbour(self._screen.pane_name, step, tabs))

    def _do_previous_pane(self) -> None:
        self._do_next_pane(-1)

    def _do_next_tab(self) -> None:
        self._do_next_pane(1, tabs=True)

    def _do_previous_tab(self) -> None:
        self._do_next_pane(-1, tabs=True)

    def _do_maximise(self) -> None:
        deck = self._screen.deck
        deck.maximised = None if deck.maximised else self._screen.pane_name
        deck.settle()

    def _do_theme(self) -> None:
        self._screen.app.theme = opposite_of(self._screen.app.current_theme)

    def _do_help(self) -> None:
        screen = self._screen
        name = screen.pane_name if isinstance(screen.pane, Pane) else "this pane"
        about = getattr(screen.pane, "HELP", "")
        screen.app.push_screen(Help(name.capitalize(), about, screen.keys, self._state.mode))

    def _do_menu(self) -> None:
        target = self.target
        entries = [
            self._entry(name) for name in target.actions if ACTION_NAMED[name].works_in(self._state.mode)
        ]
        title = target.variable or target.host or target.layer or "Here"
        self._screen.app.push_screen(Palette(title, entries))

    def _do_palette(self) -> None:
        app, keys, mode = self._screen.app, self._screen.keys, self._state.mode
        entries = []
        for command in (command for command in COMMANDS if mode in command.modes):
            run: Callable[[], None] = partial(self._run, command.name)
            if command.operand[:1] not in ("", "[") or command.name == "pop":
                run = partial(self._screen.typist.begin_command, f"{command.name} ")
            key = keys.label(command.name) if command.name in ACTION_NAMED else ""
            entries.append(Entry(command.name, command.summary, key, run))
        taken = {entry.name for entry in entries}
        entries += [self._entry(a.name) for a in ACTIONS if a.name not in taken and a.works_in(mode)]
        entries += [
            Entry(f"theme {name}", "Use this theme.", "", partial(setattr, app, "theme", name))
            for name in app.available_themes
        ]
        app.push_screen(Palette("Commands", entries))

    def _entry(self, name: str) -> Entry:
        return Entry(
            name,
            ACTION_NAMED[name].summary,
            self._screen.keys.label(name),
            partial(self._screen.perform, name),
        )
