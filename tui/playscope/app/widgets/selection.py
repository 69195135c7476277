"""The thing under the cursor, in terms that every action understands."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Selection:
    variable: str | None = None
    layer: str | None = None
    level: str | None = None
    # Of a definition: wins, merged, shadowed or popped. Of a layer: popped or nothing.
    state: str | None = None
    file: str | None = None
    line: int | None = None
    host: str | None = None
    # Whether the line belongs to a task, and so can take a breakpoint.
    breakable: bool = False
    last_line: int | None = None
    # The command whose `value` the viewer opens, where that is no variable.
    look: str | None = None
    # What Enter does: a console command, or else an action.
    command: str | None = None
    enter: str | None = None

    @property
    def actions(self) -> list[str]:
        """What makes sense here, the most useful first."""
        editable = bool(self.layer) and self.level != "magic"
        offers = {
            "why": self.variable,
            "pop": editable,
            "set": self.variable,
            "push": editable,
            "break": self.breakable,
            "diff": self.host,
            "editor": self.file,
            "view": self.variable or self.look,
            "ladder": self.variable,
            "source": self.file,
            "history": self.variable,
            "uses": self.variable,
            "across": self.variable,
            "watch": self.variable,
            "whynot": self.breakable,
            "copy": True,
        }
        return [name for name, offered in offers.items() if offered]
