"""The project's files side by side, for the learner to reason from."""

from __future__ import annotations

import shlex
from itertools import zip_longest
from pathlib import Path

from rich.text import Text

from playscope.app.widgets.document import Paragraph
from playscope.app.widgets.highlight import highlighted
from playscope.app.widgets.marks import path_end
from playscope.app.widgets.rows import Rows
from playscope.format.text import label, visible
from playscope.learn.lesson import Lesson

_NARROWEST = 36
_WIDEST = 56
_GAP = 2
_MAX_FILES = 40
_MAX_CHARACTERS = 10_000


class FileColumns(Rows, can_focus=False):
    def __init__(self, lesson: Lesson) -> None:
        super().__init__("files")
        self._lesson = lesson
        self._files: dict[str, list[Text]] = {}
        self._rows: list[Text] = []

    def show(self, first: tuple[str, ...]) -> None:
        """The files named come first, and then the others."""
        names = list(dict.fromkeys([*first, *self._lesson.files]))
        files = {name: highlighted(_read(self._lesson.project / name), name) for name in names[:_MAX_FILES]}
        if len(names) > _MAX_FILES:
            files[f"{len(names) - _MAX_FILES:,} more files"] = []
        command = {"command line": [Text(label(shlex.join(["ansible-playbook", *self._lesson.args])))]}
        self._files = command | files if self._lesson.more_args else files | command
        self.top = 0
        self.resized()

    def resized(self) -> None:
        count = max(1, min((self._columns + _GAP) // (_NARROWEST + _GAP), -(-self._columns // _WIDEST)))
        width = (self._columns + _GAP) // count - _GAP
        columns: list[list[Text]] = [[] for _ in range(count)]
        for name, lines in self._files.items():
            min(columns, key=len).extend(self._sheet(name, lines, width))
        self._rows = [
            Text(" " * _GAP).join(row) for row in zip_longest(*columns, fillvalue=Text(" " * width))
        ]
        self.scroll_rows_to(self.top)

    def _sheet(self, name: str, lines: list[Text], width: int) -> list[Text]:
        rows = [Text.assemble((f"{path_end(label(name), width - 2)} ", "bold cyan"), ("─" * width, "dim"))]
        for line in lines:
            rows.extend(Paragraph(line.copy(), hang=4).lines(self.app.console, width))
        if self._rows_in_view > 20:
            rows.append(Text())
        for row in rows:
            row.truncate(width, pad=True)
        return rows

    def count(self) -> int:
        return len(self._rows)

    def draw(self, index: int, width: int) -> Text:
        return self._rows[index]

    def marked(self, index: int) -> bool:
        return False


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_MAX_CHARACTERS)
            return visible(text.rstrip("\n")) + ("\n… (cut)" if file.read(1) else "")
    except OSError as error:
        return f"({error.strerror})"
