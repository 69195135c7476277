"""Letting results gather while further hosts can start at once.

After each fork, every page that this process touches is copied. Results that are read and processed together
share that cost, and to Ansible it is as if their workers had been a moment slower.
"""

from __future__ import annotations

import threading
import time
from typing import Any

from playscope_engine.bridge import hooks
from playscope_engine.bridge.compat import internals
from playscope_engine.bridge.hooks import Function
from playscope_engine.bridge.live import processing

_LONGEST_BATCH_SECONDS = 0.25
_LONGEST_READING_SECONDS = 0.02
_POLL_SECONDS = 0.0002


class Batching:
    def __init__(self) -> None:
        self._task: Any = None
        self._suits_task = False
        self._until = 0.0
        # Clear while results gather.
        self._may_read = threading.Event()
        self._may_read.set()

    def install(self) -> None:
        hooks.wrap("FinalQueue.get", self._get)

    def _get(self, original: Function, queue: Any) -> Any:
        if not self._may_read.wait(_LONGEST_BATCH_SECONDS):
            # The run has been interrupted, or is slow to start the next host.
            self._may_read.set()
        return original(queue)

    def note_start(self, strategy: Any, task: Any) -> None:
        if task is not self._task:
            self._task = task
            self._suits_task = strategy.in_lockstep and not (task.throttle or processing.may_end_run(task))

    def goes_on(self, strategy: Any) -> bool:
        if strategy.is_waiting or not self._suits_task or time.monotonic() > self._until:
            return False
        if are_busy(internals.workers(strategy)):
            return False
        self._may_read.clear()
        return True

    def end(self, strategy: Any) -> bool:
        """Whether results have gathered. Ansible's thread has then read them."""
        has_gathered, deadline = not self._may_read.is_set(), time.monotonic() + _LONGEST_READING_SECONDS
        if has_gathered:
            self._may_read.set()
            while not internals.final_queue(strategy).empty() and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
        self._until = time.monotonic() + _LONGEST_BATCH_SECONDS
        return has_gathered


def are_busy(slots: list[Any]) -> bool:
    return all(worker and worker.is_alive() for worker in slots)
