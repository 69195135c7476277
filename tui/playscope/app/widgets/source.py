"""A file as Ansible read it, highlighted, with the current task and the breakpoints."""

from __future__ import annotations

from rich.text import Text

from playscope.app.connection import Connection
from playscope.app.widgets.highlight import highlighted
from playscope.app.widgets.pane import Pane
from playscope.app.widgets.selection import Selection
from playscope.format.text import label, visible
from playscope_engine.api import views
from playscope_engine.api.errors import CommandError

# Highlighting goes by parts as they come into view, so a long file opens as quickly as a short one.
_PART = 200


class SourcePane(Pane):
    HELP = (
        "The current task's file, or the definition that you followed. ▶ marks the task, » the line you "
        "came for, and ● a breakpoint. A click on a line number sets or removes a breakpoint. Escape "
        "returns to the task."
    )
    NEEDS_CAPTION = True

    def __init__(self, name: str, connection: Connection) -> None:
        super().__init__(name, connection)
        self._file: str | None = None
        self._visit: tuple[str, int] | None = None
        self._placed: object = None
        self._lines: list[str] = []
        self._parts: dict[int, list[Text]] = {}
        self._vaulted = False
        self._absence = "No task yet."

    @property
    def caption(self) -> str:
        return label(self._file or "") + (" (vault)" if self._vaulted else "")

    def on_mount(self) -> None:
        # The lexer loads while Ansible does, and not while tasks run.
        self.call_after_refresh(highlighted, "", "site.yml")

    def visit(self, file: str, line: int) -> None:
        self._visit, self._placed = (file, line), None
        self.invalidate()

    def follow_task(self) -> None:
        self._visit = self._placed = None
        self.invalidate()

    async def fetch(self) -> None:
        task = self.state.task
        file, line = self._visit or (task.file, task.line or 1)
        file = file or self.state.playbook
        if not file:
            return
        lines, vaulted = [], False
        try:
            answer = await self.connection.view(views.SOURCE, views.SourceFields(file=file))
        except CommandError as error:
            self._absence = label(str(error))
        else:
            lines = visible(answer["text"]).removeprefix("\ufeff").removesuffix("\n").split("\n")
            vaulted = answer["vaulted"]
        self._vaulted = vaulted
        if (file, lines) != (self._file, self._lines):
            self._file, self._lines, self._parts = file, lines, {}
        if self._placed != (file, line):
            self._placed, self.shift = (file, line), 0
            self.move_to(line - 1, self._rows_in_view // 4)
        else:
            self.move_to(self.cursor)

    def count(self) -> int:
        return len(self._lines) or 1

    def draw(self, index: int, width: int) -> Text:
        if not self._lines:
            return Text(self._absence, "dim")
        here, task = (self._file, index + 1), self.state.task
        sign: tuple[str, str] = (" ", "")
        if here == (task.file, task.line) and self.state.is_at_task:
            sign = ("▶", "bold red" if self.state.failing else "bold blue")
        elif here == self._visit:
            sign = ("»", "bold yellow")
        dot = "●" if self.state.breakpoint_in(self._file, index + 1, index + 1) else " "
        number = (f"{index + 1:>{self._digits}}", "bold" if sign[1] else "dim")
        return Text.assemble((dot, "red"), number, sign, " ", self._highlighted(index))

    def selection(self) -> Selection:
        if not self._lines:
            return Selection()
        return Selection(file=self._file, line=self.cursor + 1, breakable=True, enter="break")

    def text_under_cursor(self) -> str:
        return self._lines[self.cursor] if self._lines else ""

    def chosen_by_click(self, column: int) -> bool:
        return column + self.shift <= self._digits + 1

    def take_key(self, key: str) -> bool:
        if key in ("escape", "backspace") and self._visit:
            self.follow_task()
            return True
        return super().take_key(key)

    @property
    def _digits(self) -> int:
        return max(2, len(str(len(self._lines))))

    def _highlighted(self, index: int) -> Text:
        part, offset = divmod(index, _PART)
        if part not in self._parts:
            lines = self._lines[part * _PART : (part + 1) * _PART]
            self._parts[part] = highlighted("\n".join(lines), self._file or "")
        return self._parts[part][offset]
