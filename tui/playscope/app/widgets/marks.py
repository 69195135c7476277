"""Signs and small pieces of styled text that several panes share. No sign relies on its colour."""

from __future__ import annotations

from rich.cells import cell_len
from rich.text import Text

from playscope.format.text import one_line

_STATES = {
    "ok": ("✓", "green"),
    "passed": ("✓", "dim"),
    "changed": ("±", "yellow"),
    "skipped": ("–", "cyan"),
    "ignored": ("✗", "magenta"),
    "failed": ("✗", "bold red"),
    "unreachable": ("!", "bold red"),
    "running": ("●", "blue"),
    "stopped": ("▶", "blue"),
    "current": ("▶", "bold blue"),
}
_ROW_CHARACTERS = 300


def state_mark(state: str) -> tuple[str, str]:
    return _STATES.get(state, ("·", "dim"))


def value_text(value: object) -> Text:
    """A value on one line, coloured by its type."""
    written = one_line(value)
    if len(written) > _ROW_CHARACTERS:
        written = written[:_ROW_CHARACTERS] + "…"
    text = Text()
    text.append(
        written, "green" if isinstance(value, str) else "" if isinstance(value, dict | list) else "yellow"
    )
    text.highlight_regex(r"\{\{.*?\}\}|\{%.*?%\}", "magenta")
    return text


def spread(left: Text, right: Text, width: int) -> Text:
    """One row with a part at each end. The left part gives way."""
    row = left.copy()
    row.truncate(max(1, width - right.cell_len - bool(right)), overflow="ellipsis", pad=True)
    return Text.assemble(row, " " if right else "", right)


def path_end(path: str, width: int) -> str:
    """Shorten a path from the front, since its end says more."""
    if cell_len(path) <= width:
        return path
    end = path[-max(1, width - 1) :]
    while len(end) > 1 and cell_len(end) >= width:
        end = end[1:]
    return f"…{end}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(max(0, int(seconds)), 60)
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"
