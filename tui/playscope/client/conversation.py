"""One command after another, for everything that has no screen."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

from playscope.client.relay import Relay, users_terminal
from playscope.format.printing import warn
from playscope_engine.api.protocol import Json

if TYPE_CHECKING:
    from concurrent.futures import Future

    from playscope.client.client import Client

_PRIVATE_KEYS = ("id", "event", "resumed")


class Conversation:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.running = True
        self._closing = self._closed = False
        self._exit: Json | None = None
        terminal = users_terminal()
        self._relay = None if terminal is None else Relay(client, terminal)
        # Events that were taken from the client, and not yet followed.
        self._taken: deque[Json] = deque()

    @property
    def ended(self) -> bool:
        return self._exit is not None

    def ask(self, line: str) -> Json:
        """The command's public answer. If it resumes the run, that includes the next stop or the exit."""
        answer = self.answer(self.client.command(line))
        return answer | self.wait() if self.running and answer["ok"] else answer

    def answer(self, request: Future[Json]) -> Json:
        """Wait for the answer alone. `running` then says whether the command resumed the run."""
        # The command may start a program that asks at the terminal.
        request.add_done_callback(lambda _: self.client.events.put({"event": "answer"}))
        while not request.done():
            self._take_event()
        answer = request.result()
        self.running |= bool(answer.get("resumed"))
        if not self.running:
            self._catch_up()
        return {key: value for key, value in answer.items() if key not in _PRIVATE_KEYS}

    def wait(self) -> Json:
        """Wait for `{"stop": …}` or `{"exit": …}`."""
        while self._exit is None:
            event = self._next()
            if event["event"] == "stop":
                return {"stop": event["stop"]}
        return {"exit": self._exit}

    def finish(self) -> Json:
        """Let the run go on to its end without stopping."""
        self.client.detach()
        while not self.ended:
            self.wait()
        # Ansible may still be writing its output, or a callback sending its report.
        while not self._closed:
            self._next()
        return self.close()

    def close(self) -> Json:
        """End the run now, if it is live. Returns `code` and `stats`."""
        if self._relay:
            self._relay.take_back()
        self._closing = True
        self.client.close()
        self._catch_up()
        assert self._exit is not None
        return self._exit

    def _catch_up(self) -> None:
        while not self.client.events.empty():
            self._take_event()
        while self._taken:
            self._next()

    def _take_event(self) -> None:
        """Wait for an event. If a program takes the terminal, wait until it has finished with it."""
        while True:
            event = self.client.events.get()
            if event["event"] in ("notice", "refused"):
                warn(event.get("text") or event["error"])
            elif event["event"] in ("stop", "exit", "closed"):
                self._taken.append(event)
            elif self._relay and not (self._closing and event["event"] == "terminal_wanted"):
                self._relay.follow(event)
            if not (self._relay and self._relay.is_lent):
                return

    def _next(self) -> Json:
        while not self._taken:
            self._take_event()
        event = self._taken.popleft()
        match event["event"]:
            case "stop":
                self.running = False
            case "exit":
                self.running, self._exit = False, event["exit"]
            case "closed":
                self._closed = True
        return event
