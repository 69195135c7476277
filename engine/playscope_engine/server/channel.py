"""The engine's end of the socket to the session host."""

from __future__ import annotations

import contextlib
import os
import socket
import sys
import threading
from collections.abc import Iterator

from playscope_engine.api import protocol
from playscope_engine.api.events import Event
from playscope_engine.api.protocol import Json
from playscope_engine.api.requests import Answer


class Channel:
    def __init__(self, descriptor: int) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._socket.set_inheritable(False)
        self._lock = threading.RLock()
        self._forked = False
        self.messages: Iterator[Json] = protocol.read_messages(self._socket.makefile("rb"))
        os.register_at_fork(after_in_child=self._let_go)

    def send(self, message: Event | Answer) -> None:
        if self._forked:
            return
        line = protocol.encode(message)
        # A host that is gone is noticed by the reader, which ends the run.
        with self._lock, contextlib.suppress(OSError):
            self._socket.sendall(line)

    def _let_go(self) -> None:
        """A worker that kept the socket open would hide the runner's death from the host."""
        if not self._forked:
            self._forked = True
            os.close(self._socket.detach())


def flush_output() -> None:
    """Ansible's output may share a pipe with our answers, and has to come first."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
