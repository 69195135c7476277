"""The editor's breakpoints, as `break`, `watch` and `catch`. Those of other clients stay as they are."""

from __future__ import annotations

import itertools
from contextlib import suppress
from dataclasses import dataclass

from playscope.dap.debuggee import Debuggee, warnings_of
from playscope.dap.editor import Fields
from playscope.errors import UsageError
from playscope_engine.api import answers
from playscope_engine.api.commands import CATCH_KINDS, quote
from playscope_engine.api.protocol import Json

FILTERS = [
    {"filter": kind, "label": f"Tasks that are {kind}", "default": kind in ("failed", "unreachable")}
    for kind in CATCH_KINDS
]


@dataclass
class _Breakpoint:
    id: int
    command: answers.AnswerType[answers.NumberAnswer]
    operand: str
    line: int | None = None
    # The engine's, once it is set.
    number: int | None = None


class Breakpoints:
    def __init__(self, debuggee: Debuggee) -> None:
        self._debuggee = debuggee
        self._ids = itertools.count(1)
        # Each request replaces one group: a file's, those by name, or the watches.
        self._groups: dict[tuple[str, ...], list[_Breakpoint]] = {}
        self._catching: list[str] | None = None

    def set_in_file(self, fields: Fields) -> Json:
        file, wanted = self._debuggee.file_of(fields.part("source")), []
        for one in map(Fields, fields.each("breakpoints", dict)):
            line = one.need("line", int)
            where = f"{file}:{line + 1 - self._debuggee.editor.first_line}"
            wanted.append(_Breakpoint(next(self._ids), answers.BREAK, _operand(one, where), line))
        return self._replace(("file", file), wanted)

    def set_by_name(self, fields: Fields) -> Json:
        operands = [
            _operand(one, one.need("name", str)) for one in map(Fields, fields.each("breakpoints", dict))
        ]
        return self._replace(
            ("name",), [_Breakpoint(next(self._ids), answers.BREAK, one) for one in operands]
        )

    def set_watches(self, fields: Fields) -> Json:
        paths = [quote(Fields(one).need("dataId", str)) for one in fields.each("breakpoints", dict)]
        return self._replace(
            ("watch",), [_Breakpoint(next(self._ids), answers.WATCH, path) for path in paths]
        )

    def set_catching(self, fields: Fields) -> None:
        self._catching = fields.each("filters", str)
        if self._debuggee.is_loaded:
            self._catch()

    def set_waiting(self) -> None:
        """Those that came while the run asked for a password."""
        for point in itertools.chain(*self._groups.values()):
            self._debuggee.editor.event("breakpoint", reason="changed", breakpoint=self._set(point))
        self._catch()

    def _catch(self) -> None:
        for kind in CATCH_KINDS if self._catching is not None else ():
            self._debuggee.run(f"catch {'' if kind in (self._catching or ()) else '--off '}{kind}")

    def _replace(self, group: tuple[str, ...], wanted: list[_Breakpoint]) -> Json:
        for point in self._groups.get(group, ()):
            # Another client may have deleted it.
            with suppress(UsageError):
                if point.number:
                    self._debuggee.run(f"delete {point.number}")
        self._groups[group] = wanted
        return {"breakpoints": [self._set(point) for point in wanted]}

    def _set(self, point: _Breakpoint) -> Json:
        known: Json = {"id": point.id, **({} if point.line is None else {"line": point.line})}
        try:
            answer = self._debuggee.ask(point.command, point.operand)
        except UsageError as error:
            reason = "failed" if self._debuggee.is_loaded else "pending"
            return {**known, "verified": False, "message": str(error), "reason": reason}
        point.number = answer["number"]
        return {**known, "verified": True, **({"message": doubt} if (doubt := warnings_of(answer)) else {})}


def _operand(point: Fields, where: str) -> str:
    condition = point.get("condition", str)
    return f"{f'--if {quote(condition)} ' if condition else ''}{quote(where)}"
