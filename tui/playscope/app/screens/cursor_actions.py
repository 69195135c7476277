"""The actions on what is under the cursor: a layer, a definition, a line or a host."""

from __future__ import annotations

import subprocess
from typing import TYPE_CHECKING

from textual.app import SuspendNotSupported

from playscope.app.editor import EditorError, editor_command
from playscope.app.screens.viewer import Viewer, copy_value
from playscope.app.widgets.cursor import Target
from playscope.app.widgets.rows import Rows
from playscope.format.text import root_name
from playscope_engine.api.commands import quote
from playscope_engine.api.protocol import Json

if TYPE_CHECKING:
    from playscope.app.screens.debugger import DebuggerScreen

_VIEWER_LIMIT = 2_000_000


class CursorActions:
    def __init__(self, screen: DebuggerScreen) -> None:
        self._screen = screen
        self._link = screen.link
        self._state = screen.link.state
        self._run = screen.run_command

    @property
    def target(self) -> Target:
        pane = self._screen.pane
        return pane.target() if isinstance(pane, Rows) else Target()

    def _run_or_ask(self, command: str, operand: str | None) -> None:
        if operand:
            self._run(f"{command} {operand}")
        else:
            self._screen.typist.begin_command(f"{command} ")

    def _do_pop(self) -> None:
        target = self.target
        if not target.layer:
            self._screen.typist.begin_command("pop ")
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
        self._screen.typist.begin_command(
            f"push {at}" + (f"{root_name(target.variable)}: " if target.variable else "")
        )

    def _do_set(self) -> None:
        target = self.target
        self._screen.typist.begin_command(f"set {target.variable}=" if target.variable else "set ")
        if target.variable:
            self._link.spawn(self._offer_value(target))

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
        self._link.spawn(self._view(self.target))

    async def _view(self, target: Target) -> None:
        answer = await self._value_of(target, _VIEWER_LIMIT)
        if not answer["ok"]:
            return self._screen.tell(answer["error"], "red")
        title = f"{target.variable or target.look or 'result'} on {self._state.host}"
        self._screen.app.push_screen(Viewer(title, _shown_value(answer), bool(answer.get("cut"))))
        return None

    def _do_copy(self) -> None:
        self._link.spawn(self._copy(self.target))

    async def _copy(self, target: Target) -> None:
        pane = self._screen.pane
        value: object = pane.text_under_cursor() if isinstance(pane, Rows) else ""
        cut = ""
        if target.variable or target.look:
            answer = await self._value_of(target, _VIEWER_LIMIT)
            value = _shown_value(answer) if answer["ok"] else value
            cut = ", shortened; `save FILE [EXPR]` writes all" if answer.get("cut") else ""
        self._screen.tell(f"Copied {copy_value(self._screen.app, value)}{cut}.")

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
            self._link.spawn(self._edit(*place))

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
            self._screen.typist.begin_command("break ")
        elif found := self._state.breakpoint_in(target.file, target.line, target.last_line):
            self._run(f"delete {found['number']}")
        else:
            self._run(f"break {quote(f'{target.file}:{target.line}')}")

    def _do_diff(self) -> None:
        host, other = self._state.host or "", self.target.host
        self._run_or_ask(f"diff {quote(host)}", quote(other) if other and other != host else None)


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
