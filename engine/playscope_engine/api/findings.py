"""A cause that is not precedence: one sentence, with its line and what to do."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

if TYPE_CHECKING:
    from typing import NotRequired


class Finding(TypedDict):
    # One of the words that docs/causes.md lists, such as `unread-file`.
    kind: str
    # The cause, and what to do.
    message: str
    file: str | None
    line: int | None
    # The variable and the host that it is about, where they apply.
    name: NotRequired[str]
    host: NotRequired[str]


def finding(
    kind: str,
    message: str,
    file: str | None,
    line: int | None,
    name: str | None = None,
    host: str | None = None,
) -> Finding:
    made: Finding = {"kind": kind, "message": message, "file": file, "line": line}
    if name is not None:
        made["name"] = name
    if host is not None:
        made["host"] = host
    return made
