"""Ansible's output, kept as lines within a bound."""

from __future__ import annotations

from rich.text import Text

from playscope.format.text import COLOUR, uncoloured, visible

MAX_LINES = 200_000
MAX_LINE_CHARACTERS = 4_000
_PARTING_LINES = 200


class OutputLog:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.dropped = 0
        self._partial = ""
        self._partial_cut = 0

    def write(self, text: str) -> None:
        *whole, rest = text.split("\n")
        for piece in whole:
            self._extend(piece)
            self.end_line()
        self._extend(rest)
        # Dropping in batches keeps the cost of a line constant.
        if len(self.lines) > MAX_LINES * 1.1:
            self.dropped += len(self.lines) - MAX_LINES
            self.lines = self.lines[-MAX_LINES:]

    def end_line(self) -> None:
        line = self._partial.rstrip("\r")
        if self._partial_cut:
            line += f" … {self._partial_cut:,} more characters; `save FILE` writes a whole result"
        self.lines.append(line)
        self._partial, self._partial_cut = "", 0

    def finish(self) -> None:
        if self._partial:
            self.end_line()

    def parting_lines(self) -> list[str]:
        """What must stay readable when the screen has closed: the recap, or else the last lines."""
        for index in range(len(self.lines) - 1, -1, -1):
            if uncoloured(self.lines[index]).startswith("PLAY RECAP"):
                return self.lines[index:]
        return self.lines[-_PARTING_LINES:]

    def _extend(self, piece: str) -> None:
        room = MAX_LINE_CHARACTERS - len(self._partial)
        self._partial += piece[:room]
        self._partial_cut += max(0, len(piece) - room)


def coloured(line: str) -> Text:
    """Ansible's colours are kept. Every other escape is shown, not obeyed."""
    pieces = COLOUR.split(line)
    pieces[::2] = map(visible, pieces[::2])
    return Text.from_ansi("".join(pieces))
