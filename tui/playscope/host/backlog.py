"""Turns the runner's output into events, in bounded memory however slowly those are read."""

from __future__ import annotations

import queue
import threading
from collections import deque

from playscope.format.text import counted
from playscope_engine.api.protocol import Json

# With this much unread, more output waits here. With this much waiting, its oldest part is cut.
_MOST_CHARACTERS = 8_000_000


class Backlog:
    def __init__(self, events: queue.SimpleQueue[Json]) -> None:
        self._events = events
        self._lock = threading.RLock()
        self._waiting: deque[str] = deque()
        self._characters = 0
        self._cut_lines = 0
        # At least as many characters as wait in the queue.
        self._unread = 0

    def add(self, text: str) -> None:
        with self._lock:
            self._waiting.append(text)
            self._characters += len(text)
            while self._characters > _MOST_CHARACTERS:
                oldest = self._waiting.popleft()
                self._characters -= len(oldest)
                self._cut_lines += oldest.count("\n")
            if self._events.empty():
                self._unread = 0
            if self._unread < _MOST_CHARACTERS:
                self.flush()

    def flush(self) -> None:
        with self._lock:
            if self._cut_lines:
                lines = counted(self._cut_lines, "line")
                self._waiting.appendleft(f"\n[{lines} cut here. Set ANSIBLE_LOG_PATH to keep all output.]\n")
            if self._waiting:
                self._events.put({"event": "output", "text": "".join(self._waiting)})
            self._unread += self._characters
            self._waiting.clear()
            self._characters = self._cut_lines = 0
