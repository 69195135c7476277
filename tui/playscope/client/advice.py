"""Which step fits the stop, from what this client has been told."""

from __future__ import annotations

from dataclasses import dataclass

from playscope_engine.api.answers import ExplainAnswer
from playscope_engine.api.events import StopReport
from playscope_engine.api.requests import Answer

# That says little of a path: a message about a stale lock names the right one.
_MERELY_NAMED = "its value is in the message"


@dataclass
class Advice:
    # Files have changed in ways that `reload` does not take. That lasts until a restart.
    needs_restart: bool = False
    # Of the failure in focus.
    has_no_suspect: bool = False
    # For each edit made at this stop, whether earlier tasks used what it changed.
    _edits: tuple[bool, ...] = ()

    @property
    def step(self) -> str | None:
        if self.needs_restart:
            return "restart"
        if any(self._edits):
            return "rewind"
        return "shell" if self.has_no_suspect and not self._edits else None

    def stopped(self, stop: StopReport) -> None:
        # A redo that fails again has not made up for the earlier tasks.
        still_fails = stop["reason"] == "redo" and stop["failures"]
        self._edits = (True,) if still_fails and any(self._edits) else ()
        self.needs_restart &= stop["reason"] != "resume"
        self.has_no_suspect = False

    def explained(self, answer: ExplainAnswer) -> None:
        self.has_no_suspect = answer["status"] == "failed" and not any(
            each["suspect"] and not (each["suspect"] == _MERELY_NAMED and "/" in str(each["value"]))
            for each in (*answer.get("suspects", ()), *answer["variables"])
        )

    def answered(self, name: str, answer: Answer, stop: StopReport | None) -> None:
        self.needs_restart |= answer.get("needs_restart", False)
        if name == "restart" and answer["ok"]:
            self.needs_restart = False
        elif name == "undo" and answer["ok"]:
            self._edits = self._edits[:-1]
        elif "used_by" in answer and stop:
            held = (stop["file"], stop["line"]) if stop["when"] == "after" else None
            self._edits += (any((one["file"], one["line"]) != held for one in answer["used_by"]),)
