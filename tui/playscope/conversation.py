"""One command after another, for everything that has no screen."""

from __future__ import annotations

import queue
from typing import TYPE_CHECKING

from playscope.output import warn
from playscope_engine.protocol import Json

if TYPE_CHECKING:
    from concurrent.futures import Future

    from playscope.client import Client

_PRIVATE_KEYS = ("id", "event", "resumed")


class Conversation:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.running = True
        self._exit: Json | None = None

    @property
    def ended(self) -> bool:
        return self._exit is not None

    def ask(self, line: str) -> Json:
        """The command's public answer. If it resumes the run, that includes the next stop or the exit."""
        answer = self.answer(self.client.command(line))
        return answer | self.wait() if self.running and answer["ok"] else answer

    def answer(self, request: Future[Json]) -> Json:
        """Wait for the answer alone. `running` then says whether the command resumed the run."""
        answer = request.result()
        self.running |= bool(answer.get("resumed"))
        if not self.running:
            self._catch_up()
        return {key: value for key, value in answer.items() if key not in _PRIVATE_KEYS}

    def wait(self) -> Json:
        """Wait for `{"stop": …}` or `{"exit": …}`."""
        while self._exit is None:
            event = self._follow(self.client.events.get())
            if event["event"] == "stop":
                return {"stop": event["stop"]}
        return {"exit": self._exit}

    def finish(self) -> Json:
        """Let the run go on to its end without stopping."""
        self.client.detach()
        while not self.ended:
            self.wait()
        # Ansible may still be writing its output, or a callback sending its report.
        while self._follow(self.client.events.get())["event"] != "closed":
            pass
        return self.close()

    def close(self) -> Json:
        """End the run now, if it is live. Returns `code` and `stats`."""
        self.client.close()
        self._catch_up()
        assert self._exit is not None
        return self._exit

    def _catch_up(self) -> None:
        try:
            while self._follow(self.client.events.get_nowait())["event"] != "closed":
                pass
        except queue.Empty:
            pass

    def _follow(self, event: Json) -> Json:
        match event["event"]:
            case "notice":
                warn(event["text"])
            case "refused":
                warn(event["error"])
            case "stop":
                self.running = False
            case "exit":
                self.running, self._exit = False, event["exit"]
            case "closed":
                # Left in place for whoever waits for it next.
                self.client.events.put(event)
        return event
