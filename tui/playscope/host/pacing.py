"""Reading the channel without waking for every report of progress.

A reader that is woken takes the processor from the runner, which then feeds its workers late. What the
runner sends meanwhile waits in the socket, so nothing is lost if it dies.
"""

from __future__ import annotations

import io
import socket
import threading
import time
from collections.abc import Mapping
from typing import Any

NAP_SECONDS = 0.06
# More than this at once is a flood, which would fill the socket or the terminal during a nap.
TRICKLE_BYTES = 4096
# Somebody who is stepping gets each stop at once.
_ALERT_SECONDS = 0.5
_PROGRESS = ("started", "finished", "progress", "output")


class PacedReader(io.RawIOBase):
    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel
        self._asked = threading.Event()
        self._alert_until = 0.0
        self._last_size = 0
        self._only_progress = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._only_progress and self._last_size < TRICKLE_BYTES and time.monotonic() > self._alert_until:
            self._asked.wait(NAP_SECONDS)
        self._asked.clear()
        self._last_size = self._channel.recv_into(buffer)
        return self._last_size

    def received(self, message: Mapping[str, object]) -> None:
        self._only_progress = message.get("event") in _PROGRESS

    def sent(self, message: Mapping[str, object]) -> None:
        if "line" in message:
            self._alert_until = time.monotonic() + _ALERT_SECONDS
        self._asked.set()
