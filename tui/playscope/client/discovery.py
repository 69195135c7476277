"""Finding this user's sessions."""

from __future__ import annotations

import socket
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from playscope.errors import UsageError
from playscope.host import registry
from playscope_engine.api import protocol
from playscope_engine.api.errors import unknown

if TYPE_CHECKING:
    from playscope_engine.api.requests import SessionSummary

_ANSWER_SECONDS = 3


def list_sessions() -> tuple[list[SessionSummary], list[str]]:
    """Those that answer, and the names of those that do not. Stale sockets are removed."""
    sessions, silent = [], []
    for name in registry.names():
        try:
            with suppress(ConnectionError):
                if summary := _describe(name):
                    sessions.append(summary)
        except (TimeoutError, BlockingIOError):
            silent.append(name)
    return sessions, silent


def find_session(name: str | None) -> tuple[str, socket.socket]:
    """A connection to the session of that name, or to the only one."""
    if name and (connection := registry.connect(name)):
        return name, connection
    sessions, silent = list_sessions()
    names = [*(session["name"] for session in sessions), *silent]
    if name:
        raise UsageError(str(unknown("session", name, names)))
    if len(names) != 1:
        several = f"name one of the sessions: {', '.join(names)}"
        raise UsageError(several if names else "there is no session to attach to")
    return find_session(names[0])


def _describe(name: str) -> SessionSummary | None:
    connection = registry.connect(name)
    if connection is None:
        return None
    with connection, connection.makefile("rb") as lines:
        connection.settimeout(_ANSWER_SECONDS)
        connection.sendall(b"\n" + protocol.encode({"role": "describe"}))
        return cast("SessionSummary | None", next(protocol.read_messages(lines), None))
