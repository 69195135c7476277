"""Keep a widget alive through a bug of ours."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from textual.message import Message
from textual.message_pump import MessagePump


class Guarded(MessagePump):
    """Textual ends a widget whose handler raises. One with this base reports the bug and goes on."""

    @contextmanager
    def reporting_bugs(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.app._handle_exception(error)

    async def _dispatch_message(self, message: Message) -> None:
        with self.reporting_bugs():
            await super()._dispatch_message(message)
