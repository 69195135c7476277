"""Why a request was not carried out."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable
from typing import Literal

ErrorCode = Literal[
    "invalid",
    "unknown-name",
    "unavailable",
    "watching",
    "template",
    "needs-lookup",
    "interrupted",
    "ended",
    "bug",
]
# How other programs are left.
LEAVING = re.compile(r"exit( \d+)?|(exit|quit)\(\d*\)|logout|bye|:q!?", re.IGNORECASE)


class CommandError(Exception):
    """A command cannot be carried out. The run goes on. `details` become keys of the answer."""

    def __init__(self, message: str, code: ErrorCode = "invalid", /, **details: object) -> None:
        super().__init__(message)
        self.code: ErrorCode = code
        self.details = details


def near(name: str, candidates: Iterable[str]) -> list[str]:
    return difflib.get_close_matches(name[:200], list(dict.fromkeys(candidates)), n=3, cutoff=0.7)


def unknown(kind: str, name: str, candidates: Iterable[str]) -> CommandError:
    """The one-line error for a name that matches nothing, with near names."""
    close = ["quit"] if kind == "command" and LEAVING.fullmatch(name) else near(name, candidates)
    hint = f"; did you mean {' or '.join(close)}?" if close else ""
    return CommandError(f"no {kind} named {name[:200]!r}{hint}", "unknown-name")
