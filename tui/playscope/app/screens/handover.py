"""The screen steps aside while a program of the run asks at the terminal."""

from __future__ import annotations

import asyncio
from functools import partial
from typing import TYPE_CHECKING, cast

from textual.app import SuspendNotSupported

from playscope.client.relay import Relay
from playscope.host.pseudoterminal import users_terminal
from playscope_engine.api.events import Event
from playscope_engine.api.protocol import Json

if TYPE_CHECKING:
    from playscope.app.app import PlayscopeApp
    from playscope.app.screens.debugger import DebuggerScreen

_HEADING = "\r\nplayscope: A program of the run is asking. Ctrl-] returns to the screen.\r\n"
_RELEASED = {"event": "terminal_released"}
_MOST_CHARACTERS = 200_000


class Handover:
    def __init__(self, screen: DebuggerScreen) -> None:
        self._screen = screen
        # All that the program has printed, to show again after a look around. None if nobody asks.
        self._text: str | None = None
        self._events: asyncio.Queue[Json] = asyncio.Queue()
        self._is_aside = False

    @property
    def is_wanted(self) -> bool:
        return self._text is not None

    def follow(self, event: Json) -> None:
        if event["event"] == "terminal_released":
            self._text = None
        else:
            self._text = ((self._text or "") + event.get("context", "") + event["text"])[-_MOST_CHARACTERS:]
        if self._is_aside:
            self._events.put_nowait(event)
        elif event["event"] == "terminal_wanted":
            self.step_aside()

    def step_aside(self) -> None:
        if self._is_aside:
            return
        self._is_aside, self._events = True, asyncio.Queue()
        text = _HEADING + (self._text or "")
        self._events.put_nowait({"event": "terminal_wanted", "context": "", "text": text, "optional": False})
        self._screen.drop_typed_ahead("a program")
        self._screen.link.spawn(self._stay_aside())

    async def _stay_aside(self) -> None:
        screen, escaped = self._screen, False
        try:
            with cast("PlayscopeApp", screen.app).aside():
                escaped = await self._relay()
        except SuspendNotSupported:
            escaped = True
        finally:
            self._is_aside = False
        if self.is_wanted and escaped:
            screen.tell(f"A program is still asking. {screen.keys.label('answer')} returns to it.", "yellow")
        elif self.is_wanted:
            self.step_aside()

    async def _relay(self) -> bool:
        """Returns whether the program may still be asking."""
        terminal, escape = users_terminal(), {**_RELEASED}
        if terminal is None:
            return True
        on_escape = partial(asyncio.get_running_loop().call_soon_threadsafe, self._events.put_nowait, escape)
        relay = Relay(self._screen.link.client, terminal, on_escape)
        try:
            while (event := await self._events.get())["event"] != "terminal_released":
                relay.follow(cast(Event, event))
        finally:
            relay.close()
        return event is escape
