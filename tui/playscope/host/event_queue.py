"""Events in order, in bounded memory however slowly they are read.

Past its limit a queue keeps only what adds up to the present: the newest event of each subject, and the
newest output. The same cut is the snapshot that a new client gets.
"""

from __future__ import annotations

import math
import queue
import threading
from collections import Counter, deque
from typing import Generic, TypeVar, cast

from playscope.format.text import counted
from playscope_engine.api.events import Event, Output
from playscope_engine.api.requests import Answer

# What an event costs beside its text, in characters.
_OVERHEAD = 200
# A later event on the same subject makes an earlier one needless.
_SUBJECTS = {
    "stop": "run",
    "resumed": "run",
    "exit": "run",
    "answered": "prompt",
    "terminal_released": "terminal_wanted",
}
_KEPT = {"notice": 100, "command": 0, "progress": 0, "wakeup": math.inf, "shell_output": math.inf}

_Message = TypeVar("_Message", bound=Event | Answer)


class EventQueue(Generic[_Message]):
    def __init__(self, characters: int) -> None:
        """It holds twice `characters` of output at most."""
        self._characters = characters
        self._messages: deque[_Message] = deque()
        self._size = 0
        self._limit = 2 * characters
        self._changed = threading.Condition()

    def put(self, message: _Message) -> None:
        with self._changed:
            self._messages.append(message)
            self._size += _size(message)
            if self._size > self._limit:
                self._compact()
            self._changed.notify()

    def get(self, timeout: float | None = None) -> _Message:
        """Raises `queue.Empty` when the time is up."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._messages, timeout):
                raise queue.Empty
            self._size -= _size(self._messages[0])
            return self._messages.popleft()

    def get_all(self) -> list[_Message]:
        with self._changed:
            return [self.get(), *(self.get() for _ in range(len(self._messages)))]

    def is_empty(self) -> bool:
        return not self._messages

    def snapshot(self) -> list[_Message]:
        with self._changed:
            self._compact()
            return list(self._messages)

    def _compact(self) -> None:
        kept: deque[_Message] = deque()
        seen: Counter[object] = Counter()
        room, cut_lines = self._characters, 0
        for message in reversed(self._messages):
            event = cast(Event, message)
            if "event" not in message:
                kept.appendleft(message)
            elif event["event"] == "output":
                room = -1 if "cut" in event else room - _size(event)
                if room >= 0:
                    kept.appendleft(message)
                else:
                    cut_lines += event.get("cut") or event["text"].count("\n")
            elif event["event"] == "terminal_output":
                room -= _size(event)
                if room >= 0 and not seen["terminal_wanted"]:
                    kept.appendleft(message)
            else:
                seen[subject := _subject(event)] += 1
                if seen[subject] <= _KEPT.get(event["event"], 1):
                    kept.appendleft(message)
        if cut_lines:
            text = f"\n[{counted(cut_lines, 'line')} cut here. Set ANSIBLE_LOG_PATH to keep all output.]\n"
            kept.appendleft(cast(_Message, Output(event="output", text=text, cut=cut_lines)))
        self._messages, self._size = kept, sum(map(_size, kept))
        # Many hosts may fill the queue by themselves, and must not cause a compaction for each event.
        self._limit = max(self._size + self._characters, 2 * self._characters)


def _subject(event: Event) -> object:
    if event["event"] == "started" or event["event"] == "finished":
        return "task", event["host"]
    return _SUBJECTS.get(event["event"], event["event"])


def _size(message: Event | Answer) -> int:
    return _OVERHEAD + len(str(message.get("text", "")))
