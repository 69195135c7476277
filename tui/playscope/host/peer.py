"""The host's end of the connection to one client."""

from __future__ import annotations

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import cast

from playscope.host.event_queue import EventQueue
from playscope_engine.api import protocol
from playscope_engine.api.events import Event
from playscope_engine.api.requests import Answer, ClientMessage, Greeting

_UNREAD_CHARACTERS = 4_000_000
_GREETING_SECONDS = 60


class Peer:
    """A thread of its own writes to the client, so that one that stops reading stalls nothing."""

    def __init__(self, connection: socket.socket) -> None:
        """Waits for the greeting. Raises OSError or ProtocolError if none comes."""
        self._connection = connection
        connection.settimeout(_GREETING_SECONDS)
        _, descriptors, _, _ = socket.recv_fds(connection, 1, 1)
        # The client's terminal, to put right if the client is killed.
        self.terminal = descriptors[0] if descriptors else None
        if self.terminal is not None:
            os.set_inheritable(self.terminal, False)
        self._messages = protocol.read_messages(connection.makefile("rb"))
        greeting = next(self._messages, None)
        if greeting is None:
            raise protocol.ProtocolError("the client sent no greeting")
        connection.settimeout(None)
        self.greeting = cast(Greeting, greeting)
        self.name = str(greeting.get("name"))
        self.may_control = greeting.get("role") == "control"
        self.reveals = bool(greeting.get("reveal"))
        # It has said that it goes, and waits for the last events.
        self.is_leaving = False
        self._outbox: EventQueue[Event | Answer] = EventQueue(_UNREAD_CHARACTERS)
        self._dismissal: Answer = {"ok": False}
        self._writer = threading.Thread(target=self._write, name="peer-writer", daemon=True)
        self._writer.start()

    def messages(self) -> Iterator[ClientMessage]:
        with suppress(OSError, protocol.ProtocolError):
            yield from cast(Iterator[ClientMessage], self._messages)

    def send(self, message: Event | Answer) -> None:
        self._outbox.put(message)

    def dismiss(self) -> None:
        """Close the connection, once what has been sent is written."""
        if self.terminal is not None:
            os.close(self.terminal)
            self.terminal = None
        self._outbox.put(self._dismissal)

    def wait_until_written(self, seconds: float) -> None:
        self._writer.join(seconds)

    def _write(self) -> None:
        with self._connection, suppress(OSError):
            is_open = True
            while is_open:
                waiting = self._outbox.get_all()
                messages = [message for message in waiting if message is not self._dismissal]
                is_open = len(messages) == len(waiting)
                self._connection.sendall(b"".join(map(protocol.encode, messages)))
            self._connection.shutdown(socket.SHUT_RDWR)
