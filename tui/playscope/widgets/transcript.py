"""The console's record of commands and their answers."""

from __future__ import annotations

from rich.text import Text

from playscope.link import Link
from playscope.widgets.document import MAX_LINES, Document, Paragraph
from playscope.widgets.pane import Pane

_MOST_PARAGRAPHS = 2 * MAX_LINES


class TranscriptPane(Pane, Document):
    HELP = (
        "Every command so far, typed or run by a key, with its answer. In the console line, Tab completes, "
        "Up and Down recall, and `help` lists the commands. Enter on a line that names FILE:LINE shows it."
    )

    def __init__(self, link: Link) -> None:
        super().__init__("console", link)
        welcome = "Commands and their answers show here. Every key runs a command that you could type."
        self.record = [Paragraph(Text(welcome, "dim"), hang=0)]
        self._newest: Paragraph | None = None

    def add(self, paragraphs: list[Paragraph]) -> None:
        self.record = [*self.record, *paragraphs][-_MOST_PARAGRAPHS:]
        self._newest = paragraphs[0]
        self.invalidate()

    async def fetch(self) -> None:
        self.show(self.record, self._newest)
        self.move_to(self.cursor, 0)

    def resized(self) -> None:
        super().resized()
        if not self.has_focus:
            self.move_to(self.cursor, 0)
