"""What a worker sends along with Ansible's messages. It is taken off before Ansible sees them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from playscope_engine.bridge import hooks
from playscope_engine.bridge.hooks import Function

T = TypeVar("T")


class _Envelope(NamedTuple):
    message: Any
    # Each with the place of its receiver, which the fork has kept the same on both sides.
    attached: list[tuple[int, Any]]


class Attachments:
    def __init__(self) -> None:
        self._takers: list[Callable[[], Any]] = []
        self._receivers: list[Callable[[Any], None]] = []
        self._unsent: list[tuple[int, Any]] = []

    def install(self) -> None:
        hooks.wrap("FinalQueue.put", self._put)
        hooks.wrap("FinalQueue.get", self._get)

    def add(self, take: Callable[[], T | None], receive: Callable[[T], None]) -> None:
        """`take` gives what is new, at each message. `receive` runs in Ansible's thread for results."""
        self._takers.append(take)
        self._receivers.append(receive)

    def _put(self, original: Function, queue: Any, message: Any) -> None:
        for place, take in enumerate(self._takers):
            if new := take():
                self._unsent.append((place, new))
        original(queue, _Envelope(message, self._unsent) if self._unsent else message)
        # Only now: Ansible sends an error in place of a result that cannot be pickled.
        self._unsent = []

    def _get(self, original: Function, queue: Any) -> Any:
        message = original(queue)
        if not isinstance(message, _Envelope):
            return message
        for place, new in message.attached:
            self._receivers[place](new)
        return message.message
