"""The debugger's state between commands, and the loop that answers them."""

from __future__ import annotations

import contextlib
import os
import queue
import signal
import threading
from collections.abc import Callable

from playscope_engine.api import protocol, wording
from playscope_engine.api.commands import BY_NAME, Phase
from playscope_engine.api.protocol import Json, Start
from playscope_engine.masking.secrets import Secrets
from playscope_engine.model.edits import Edits
from playscope_engine.model.stops import Goal, Stop, StopRules
from playscope_engine.model.target import Target
from playscope_engine.model.tasks import BAD
from playscope_engine.server import crash, dispatch, lost_host
from playscope_engine.server.channel import Channel, flush_output
from playscope_engine.session import interrupts, reports
from playscope_engine.session.handlers import COMMANDS, VIEWS
from playscope_engine.session.request import Handler


class SessionEnded(Exception):
    """The user has left, in a mode with no run to end."""


class Session:
    def __init__(self, channel: Channel, start: Start) -> None:
        self.channel = channel
        self.start = start
        self.secrets = Secrets(start.show_secrets)
        self.edits = Edits()
        self.rules = StopRules()
        self.rules.no_stop = start.no_stop
        self.rules.goal = Goal("entry") if start.stop_at_entry else None
        # A backend sets the target, and adds the commands that only it has.
        self.target: Target | None = None
        self.commands: dict[str, Handler] = dict(COMMANDS)
        self.views: dict[str, Handler] = dict(VIEWS)
        # Called from another thread, on `quit` and when the UI is gone.
        self.end_run: Callable[[], None] = self._stop_serving
        self.phase: Phase = "starting"
        self.stop: Stop | None = None
        self.host: str | None = None
        self.chosen_item: int | None = None
        self.is_ending = False
        self.has_answered = False
        self._requests: queue.SimpleQueue[Json | None] = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, name="playscope-channel", daemon=True)
        self._pid = os.getpid()
        self._phase_at_hangup: Phase | None = None
        if start.users_terminal is not None:
            os.set_inheritable(start.users_terminal, False)

    def begin(self, ansible_version: str | None) -> None:
        interrupts.install()
        self.channel.event("hello", protocol=protocol.VERSION, ansible=ansible_version, mode=self.start.mode)
        self._reader.start()
        if signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
            signal.signal(signal.SIGHUP, self._on_hangup)

    def close(self) -> None:
        """A UI that dies hangs up our terminal too, and the reader must then get to say farewell."""
        if self._phase_at_hangup:
            self._reader.join(1)

    @property
    def is_stopped(self) -> bool:
        return self.phase in ("before", "after")

    def notice(self, text: str) -> None:
        self.channel.event("notice", text=self.secrets.mask(text))

    def report_bug(self, error: BaseException) -> str:
        return crash.report(error, self.start.crash_folder)

    def serve(self) -> None:
        """Answer what has been asked, without waiting."""
        while not self._requests.empty():
            self._answer(self._requests.get())

    def stop_at(self, stop: Stop) -> None:
        """Announce a stop, and answer until a command resumes."""
        self.rules.stopped(stop)
        self.stop, self.phase = stop, stop.when
        self.host, self.chosen_item = stop.hosts[0] if stop.hosts else None, None
        flush_output()
        self.channel.event("stop", stop=reports.of_stop(self, stop))
        while self.is_stopped:
            self._answer(self._requests.get())
        self.stop = None

    def resume(self, goal: Goal | None = None) -> Json:
        """For a handler to return."""
        if self.target is not None:
            for watch in self.rules.watches:
                # What the user did at this stop is not a change to stop for.
                watch.remember(self.target, self.target.host_states())
        self.rules.goal, self.phase, self.chosen_item = goal, "running", None
        return {"resumed": True}

    def finish(self, code: int, stats: Json) -> None:
        """Announce the end. With a screen, go on answering until it closes."""
        self.phase, self.stop, self.end_run = "ended", None, self._stop_serving
        flush_output()
        self.channel.event("exit", exit={"code": code, "stats": stats})
        with contextlib.suppress(SessionEnded):
            # A replay can go back from its end.
            while self.start.screen and not self.is_ending and self.phase == "ended":
                self._answer(self._requests.get())

    def item_of(self, host: str) -> int | None:
        """The loop item in focus: the chosen one, or the first that failed, or the first."""
        items = self.target.items(host) if self.target else []
        if self.chosen_item is not None and self.chosen_item < len(items):
            return self.chosen_item
        return next((index for index, item in enumerate(items) if item.status in BAD), 0) if items else None

    def losses(self) -> list[str]:
        unsaved = sum(edit not in self.edits.exported for edit in self.edits.log)
        edits = (
            [f"{wording.count(unsaved, 'edit')} not exported; `export FILE` keeps edits."] if unsaved else []
        )
        return [*(self.target.losses() if self.target else ()), *edits]

    def _answer(self, request: Json | None) -> None:
        if request is None:
            raise SessionEnded
        if request.get("control") == "detach":
            self.rules.no_stop = True
            if self.stop is not None:
                self.phase = "running"
            return
        self.has_answered = True
        self.channel.send({"id": request.get("id"), **dispatch.answer(self, request)})

    def _read(self) -> None:
        with contextlib.suppress(OSError, protocol.ProtocolError):
            for message in self.channel.messages:
                if message.get("control") == "interrupt":
                    interrupts.interrupt_main_thread()
                elif message.get("control") == "leave":
                    return self.leave()
                elif (
                    BY_NAME.get(str(message.get("line")).strip()) is BY_NAME["quit"] and self.phase != "ended"
                ):
                    # Here, because the main thread may be busy or stuck at a prompt.
                    self.channel.send({"id": message.get("id"), **dispatch.answer(self, message)})
                    self.leave()
                else:
                    self._requests.put(message)
        self._say_farewell()
        return self.leave()

    def _say_farewell(self) -> None:
        terminal = self.start.users_terminal
        if terminal is not None:
            lost_host.give_back(terminal)
        # The hangup may have ended the run already.
        if self.start.mode == "run" and (self._phase_at_hangup or self.phase) != "ended":
            lost_host.say_run_ends(terminal or 2, self.target.in_flight() if self.target else [])

    def _on_hangup(self, number: int, frame: object) -> None:
        if os.getpid() != self._pid:
            os._exit(1)
        self._phase_at_hangup = self.phase
        self.leave()

    def leave(self) -> None:
        if not self.is_ending:
            self.is_ending = True
            self.end_run()

    def _stop_serving(self) -> None:
        self._requests.put(None)
        interrupts.interrupt_main_thread()
