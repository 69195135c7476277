"""The Textual application: themes, the order of keys, and what a bug does. The screens do the rest."""

from __future__ import annotations

import asyncio
import os
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import ClassVar

from textual import events
from textual.app import App, SuspendNotSupported
from textual.binding import BindingType

from playscope.app import themes
from playscope.app.config import load_config
from playscope.app.debugger import DebuggerScreen
from playscope.app.driver import TerminalDriver, suspend_job
from playscope.app.keyboard import KeyScreen, key_name
from playscope.app.widgets.guard import Guarded
from playscope.client.client import Client
from playscope.client.config_file import config_path
from playscope.client.launch import ENDING_SIGNALS, usual_crash_folder
from playscope.client.output_log import coloured
from playscope.format.printing import print_text, warn
from playscope_engine.api.crash import report_bug, trace_of


class PlayscopeApp(Guarded, App[None], inherit_bindings=False):
    """With a client, it opens the debugger. Without one, a subclass pushes its own first screen."""

    TITLE = "playscope"
    CSS_PATH = Path(__file__).with_name("app.tcss")
    ENABLE_COMMAND_PALETTE = False
    # Our screens take this key first. It is the way out if none of them could be shown.
    BINDINGS: ClassVar[list[BindingType]] = [("ctrl+q", "quit")]

    def __init__(self, client: Client | None = None, config_file: Path | None = None) -> None:
        # Without this, Textual answers NO_COLOR with shades of grey.
        super().__init__(TerminalDriver, ansi_color="NO_COLOR" in os.environ or None)
        self.client = client
        self.debugger: DebuggerScreen | None = None
        self.ended_by: int | None = None
        # What the user was told of each distinct bug, by its trace.
        self.bugs: dict[str, str] = {}
        self.register_theme(themes.DARK)
        self.register_theme(themes.LIGHT)
        self.config = load_config(config_file or config_path(), self.available_themes)
        self.theme = themes.TERMINAL if self.no_color else self.config.theme
        self._match_colours()

    async def on_mount(self) -> None:
        self.theme_changed_signal.subscribe(self, lambda _: self._match_colours())
        if not self.is_headless:
            for number in ENDING_SIGNALS:
                asyncio.get_running_loop().add_signal_handler(number, self._end_by_signal, number)
        if self.client:
            self.debugger = DebuggerScreen(self.client, self.config.keymap)
            await self.push_screen(self.debugger)
        if self.config.problems:
            self.call_after_refresh(
                self._complain, " ".join(f"{problem}." for problem in self.config.problems)
            )

    def _match_colours(self) -> None:
        self.ansi_theme_dark = self.ansi_theme_light = themes.palette_of(self.current_theme)

    def _end_by_signal(self, number: int) -> None:
        self.ended_by = number
        if self.client:
            self.client.signalled(number)
        self.exit()

    @property
    def _debuggers(self) -> list[DebuggerScreen]:
        return [screen for screen in self.screen_stack if isinstance(screen, DebuggerScreen)]

    def action_suspend_process(self) -> None:
        with suppress(SuspendNotSupported), self.suspend(), ExitStack() as runs:
            for screen in self._debuggers:
                runs.enter_context(screen.connection.client.suspended())
            suspend_job()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not getattr(event, "is_forwarded", False):
            self.app_focus = True
            # Keys that are still on their way may be meant for the program that has the terminal.
            if any(screen.handover.is_aside for screen in self._debuggers):
                return
            # Here, so that it also works in dialogs and while other keys wait.
            if isinstance(event, events.Key) and self._is_suspend_key(event):
                self.action_suspend_process()
                return
            if isinstance(self.screen, KeyScreen) and self.screen.offer(event):
                return
        await super().on_event(event)

    def _is_suspend_key(self, event: events.Key) -> bool:
        return not event.is_printable and self.config.keymap.action(key_name(event)) == "suspend"

    def _handle_exception(self, error: Exception) -> None:
        """Textual would end the app, and print every local variable."""
        trace = trace_of(error)
        if trace not in self.bugs:
            folder = self.client.start.crash_folder if self.client else None
            said = report_bug(error, folder or usual_crash_folder(), "screen")
            self.bugs[trace] = said[0].upper() + said[1:]
            self.call_later(self._complain, self.bugs[trace])

    def _complain(self, sentence: str) -> None:
        if self._debuggers:
            self._debuggers[-1].tell(sentence, "bold red", keep=True)
        else:
            self.notify(sentence, severity="error", timeout=20, markup=False)


def run_tui(client: Client) -> int:
    """Run the debugger, then print what must stay readable. Returns the exit code."""
    app = PlayscopeApp(client)
    app.run()
    code = client.close()
    if app.debugger and not client.leaves_at_end:
        _print_parting(app.debugger, client)
    for sentence in app.bugs.values():
        warn(sentence)
    return 128 + app.ended_by if app.ended_by else code


def _print_parting(debugger: DebuggerScreen, client: Client) -> None:
    debugger.connection.drain()
    state = debugger.state
    if client.exit and (state.mode == "run" or not state.loaded):
        # The terminal may be gone.
        with suppress(OSError):
            for line in state.output.parting_lines():
                print_text(coloured(line or " "))
    for sentence in dict.fromkeys([*(state.notices if client.exit else ()), *client.last_words]):
        warn(sentence)
