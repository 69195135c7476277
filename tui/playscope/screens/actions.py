"""What each action of the key table does. Most of them word a console command and run it."""

from __future__ import annotations

import subprocess
import time
from collections.abc import Callable, Coroutine
from functools import partial
from typing import TYPE_CHECKING, Any

from textual.app import SuspendNotSupported

from playscope.editor import EditorError, editor_command
from playscope.keys import ACTION_NAMED, ACTIONS
from playscope.screens.help import Help
from playscope.screens.palette import Entry, Palette
from playscope.screens.viewer import Viewer, as_copied
from playscope.text import counted
from playscope.widgets.pane import Pane
from playscope.widgets.rows import Rows
from playscope.widgets.target import Target, root_name
from playscope_engine.commands import COMMANDS, quote
from playscope_engine.protocol import Json

if TYPE_CHECKING:
    from playscope.screens.debugger import DebuggerScreen

_VIEWER_LIMIT = 2_000_000
# With a variable under the cursor these run; without one they open the console.
_ABOUT_A_VARIABLE = {
    "why": "why",
    "ladder": "ladder",
    "history": "history",
    "watch": "watch",
    "across": "eval --hosts all",
}


class Actions:
    def __init__(self, screen: DebuggerScreen) -> None:
        self._screen = screen
        self._link = screen.link
        self._state = screen.link.state
        self._run = screen.run_command

    @property
    def target(self) -> Target:
        pane = self._screen.pane
        return pane.target() if isinstance(pane, Rows) else Target()

    def perform(self, name: str) -> None:
        if handler := getattr(self, f"_do_{name.replace('-', '_')}", None):
            handler()
        elif name.startswith("show-"):
            self._screen.focus_pane(name.removeprefix("show-"))
        elif name in _ABOUT_A_VARIABLE:
            self._run_or_ask(_ABOUT_A_VARIABLE[name], self.target.variable)
        else:
            self._run(ACTION_NAMED[name].command or name)

    def enter(self) -> None:
        target = self.target
        if target.command:
            self._run(target.command)
        elif target.enter:
            self._screen.perform(target.enter)

    def _run_or_ask(self, command: str, operand: str | None) -> None:
        if operand:
            self._run(f"{command} {operand}")
        else:
            self._screen.open_console(f"{command} ")

    def _then_keys(self, work: Coroutine[Any, Any, None]) -> None:
        self._screen.hold_keys(self._link.spawn(work))

    def _do_pop(self) -> None:
        target = self.target
        if not target.layer:
            self._screen.open_console("pop ")
        elif target.state == "popped":
            self._run(f"restore {quote(target.layer)}")
        elif not target.variable:
            self._run(f"pop {quote(target.layer)}")
        elif target.state == "wins":
            self._run(f"pop --var {quote(target.variable)}")
        else:
            self._run(f"pop --var {quote(target.variable)} {quote(target.layer)}")

    def _do_push(self) -> None:
        target = self.target
        at = f"--at {target.level} " if target.level not in (None, "pushed", "magic") else ""
        self._screen.open_console(
            f"push {at}" + (f"{root_name(target.variable)}: " if target.variable else "")
        )

    def _do_set(self) -> None:
        target = self.target
        self._screen.open_console(f"set {target.variable}=" if target.variable else "set ")
        if target.variable:
            self._then_keys(self._offer_value(target))

    async def _offer_value(self, target: Target) -> None:
        console = self._screen.console
        typed = console.line.value
        answer = await self._value_of(target, 2_000)
        if answer.get("yaml") and console.line.value == typed:
            console.offer_value(answer["yaml"])

    async def _value_of(self, target: Target, limit: int) -> Json:
        if target.variable:
            layer = {"layer": target.layer} if target.layer and target.state != "wins" else {}
            return await self._link.view("value", name=target.variable, limit=limit, **layer)
        return await self._link.look(target.look or "result", limit)

    def _do_view(self) -> None:
        self._then_keys(self._view(self.target))

    async def _view(self, target: Target) -> None:
        answer = await self._value_of(target, _VIEWER_LIMIT)
        if not answer["ok"]:
            return self._screen.tell(answer["error"], "red")
        title = f"{target.variable or target.look or 'result'} on {self._state.host}"
        self._screen.app.push_screen(Viewer(title, _shown_value(answer), bool(answer.get("cut"))))
        return None

    def _do_copy(self) -> None:
        self._then_keys(self._copy(self.target))

    async def _copy(self, target: Target) -> None:
        pane = self._screen.pane
        text, cut = pane.text_under_cursor() if isinstance(pane, Rows) else "", ""
        if target.variable or target.look:
            answer = await self._value_of(target, _VIEWER_LIMIT)
            text = as_copied(_shown_value(answer)) if answer["ok"] else text
            cut = ", shortened; `save FILE [EXPR]` writes all" if answer.get("cut") else ""
        self._screen.app.copy_to_clipboard(text.encode(errors="replace").decode())
        self._screen.tell(f"Copied {counted(len(text), 'character')}{cut}.")

    def _place(self) -> tuple[str, int] | None:
        target, task = self.target, self._state.task
        if target.file:
            return target.file, target.line or 1
        if task.get("file") and not (target.variable or target.layer):
            return task["file"], task["line"] or 1
        self._screen.tell("That does not come from a file.")
        return None

    def _do_source(self) -> None:
        if place := self._place():
            self._screen.visit(*place)

    def _do_editor(self) -> None:
        if place := self._place():
            self._then_keys(self._edit(*place))

    async def _edit(self, file: str, line: int) -> None:
        source = await self._link.view("source", file=file)
        try:
            if not source.get("path"):
                raise EditorError(source.get("error") or "a recording has no files to edit")
            if source["vaulted"]:
                raise EditorError(f"{file} is encrypted; open it with ansible-vault edit")
            command = editor_command(source["path"], line)
            with self._screen.app.suspend():
                failure = _run_editor(command)
            if failure:
                raise EditorError(failure)
        except (EditorError, SuspendNotSupported) as error:
            self._screen.tell(str(error), "red")
        else:
            again = f"{self._screen.keys.label('reload')} (`reload`) reads your changes."
            self._screen.tell(f"Back from {file}. {again if self._state.live else ''}")

    def _do_break(self) -> None:
        target = self.target
        if not (target.breakable and target.file):
            self._screen.open_console("break ")
        elif found := self._state.breakpoint_in(target.file, target.line, target.last_line):
            self._run(f"delete {found['number']}")
        else:
            self._run(f"break {quote(f'{target.file}:{target.line}')}")

    def _do_diff(self) -> None:
        host, other = self._state.host or "", self.target.host
        self._run_or_ask(f"diff {quote(host)}", quote(other) if other and other != host else None)

    def _do_next_host(self, step: int = 1) -> None:
        if names := list(self._state.hosts):
            here = names.index(self._state.host) if self._state.host in names else -step
            self._run(f"host {quote(names[(here + step) % len(names)])}")

    def _do_previous_host(self) -> None:
        self._do_next_host(-1)

    def _do_pause(self) -> None:
        link, state = self._link, self._state
        slow = link.unanswered is not None and time.monotonic() - link.asked_at > 0.2
        if state.live and state.moving and not slow:
            self._run("pause")
        elif not link.idle:
            link.interrupt()
        else:
            self._screen.tell(f"Nothing is running. {self._screen.keys.label('quit')} leaves.")

    def _do_answer(self) -> None:
        self._screen.ask_prompt()

    def _do_console(self) -> None:
        self._screen.open_console()

    def _do_filter(self) -> None:
        pane = self._screen.pane
        self._screen.open_filter(pane if isinstance(pane, Pane) and pane.FILTERS else self._screen.layer_tree)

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
        self._screen.app.theme = "light" if self._screen.app.current_theme.dark else "dark"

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
                run = partial(self._screen.open_console, f"{command.name} ")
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


def _shown_value(answer: Json) -> object:
    untemplated = answer.get("deferred") is True or answer.get("problem") or "value" not in answer
    return answer.get("raw") if untemplated else answer["value"]


def _run_editor(command: list[str]) -> str | None:
    """An error must not leave `suspend`, which would then not give the terminal back."""
    try:
        code = subprocess.run(command, check=False).returncode
    except (OSError, KeyboardInterrupt) as error:
        return f"{command[0]} did not run: {error}"
    return f"{command[0]} ended with code {code}" if code else None
