"""The UI's end of the channel to one engine process."""

from __future__ import annotations

import io
import itertools
import queue
import signal
import socket
import subprocess
import threading
from collections.abc import Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import contextmanager, suppress
from dataclasses import asdict

from playscope.host.backlog import Backlog
from playscope.host.pacing import PacedReader
from playscope.host.terminal import PrivateTerminal
from playscope.host.workers import Workers, signal_groups
from playscope_engine.api import protocol
from playscope_engine.api.protocol import Json, Start

_QUIT_SECONDS = 5.0
_INTERRUPT_SECONDS = 2.0
_UNINTERRUPTIBLE = (
    "The command cannot be interrupted now: Python takes no signal during one long built-in call. "
    "Wait for it, or end the run: {how}."
)
_START_FAILED_CODE = 2
# The events that must come after everything that the runner printed before them.
_AFTER_OUTPUT = ("stop", "prompt", "answered", "exit", "closed")


class Client:
    """Made by `launch`.

    `events` gets every event of the engine in order, `output` events with a screen, the private
    terminal's events, always one `exit`, and last `closed`. Futures never raise: a dead engine answers
    with an error.
    """

    def __init__(
        self,
        start: Start,
        process: subprocess.Popen[bytes],
        channel: socket.socket,
        terminal: PrivateTerminal | None,
    ) -> None:
        self.start = start
        self.events: queue.SimpleQueue[Json] = queue.SimpleQueue()
        self.pid = process.pid
        # What the user must hear of an abrupt end. Each sentence is also sent as a `notice`.
        self.last_words: list[str] = []
        self._process = process
        self._channel = channel
        self._paced = PacedReader(channel)
        self._terminal = terminal
        self._workers = Workers()
        self._ids = itertools.count(1)
        self._pending: dict[int, Future[Json]] = {}
        self._sending = threading.Lock()
        self._backlog = Backlog(self.events)
        self._greeted = False
        self._closing = False
        self._gone = False
        self._code: int | None = None
        self._send({"start": asdict(start)})
        if terminal:
            terminal.on_output = self._backlog.add
            terminal.on_event = self.events.put
            terminal.start()
        self._reader = threading.Thread(target=self._read, name="channel", daemon=True)
        self._reader.start()
        self._closed = threading.Event()
        threading.Thread(target=self._watch, name="runner", daemon=True).start()

    def command(self, line: str, limit: int | None = None) -> Future[Json]:
        return self._request({"line": line} if limit is None else {"line": line, "limit": limit})

    def view(self, name: str, /, **fields: object) -> Future[Json]:
        return self._request({"view": name, **fields})

    def detach(self) -> None:
        self._send({"control": "detach"})

    def interrupt(self) -> None:
        if oldest := min(list(self._pending), default=None):
            timer = threading.Timer(_INTERRUPT_SECONDS, self._explain_if_unanswered, [oldest])
            timer.daemon = True
            timer.start()
        self._send({"control": "interrupt"})

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Ctrl-Z does not reach the runner's session, and a run must not go on unseen."""
        groups = [] if self._gone else [self.pid]
        signal_groups(groups, signal.SIGSTOP)
        try:
            yield
        finally:
            signal_groups(groups, signal.SIGCONT)

    def type(self, text: str) -> None:
        if self._terminal:
            self._terminal.type(text.encode(errors="surrogateescape"))

    def resize(self, columns: int, rows: int) -> None:
        if self._terminal:
            self._terminal.resize(columns, rows)

    def in_flight(self) -> str:
        """The tasks that workers are running now, in words. Empty if there are none."""
        return self._workers.describe()

    def hang_up(self) -> None:
        """The engine ends the run if it is live, and exits."""
        self._closing = True
        # Without waiting, since the engine may be stuck.
        with suppress(OSError):
            self._channel.send(protocol.encode({"control": "leave"}), socket.MSG_DONTWAIT)
        with suppress(OSError):
            self._channel.shutdown(socket.SHUT_WR)

    def close(self) -> int:
        """Hang up, leave no process, and return the exit code."""
        self.hang_up()
        if not self._closed.wait(_QUIT_SECONDS):
            self._process.kill()
            self._closed.wait()
        assert self._code is not None
        return self._code

    def _request(self, message: Json) -> Future[Json]:
        number = next(self._ids)
        future = self._pending[number] = Future()
        self._send({"id": number, **message})
        self._paced.sent(message)
        if self._gone:
            self._refuse(number)
        return future

    def _answer(self, answer: Json) -> None:
        if future := self._pending.pop(answer["id"], None):
            # Whoever asked may have cancelled the future.
            with suppress(InvalidStateError):
                future.set_result(answer)

    def _explain_if_unanswered(self, number: int) -> None:
        if number in self._pending:
            how = "quit" if self.start.screen else "press Ctrl-\\"
            self.events.put({"event": "notice", "text": _UNINTERRUPTIBLE.format(how=how)})

    def _refuse(self, number: int) -> None:
        self._answer({"id": number, "ok": False, "error": "the run has ended"})

    def _send(self, message: Json) -> None:
        # If the engine is gone, `_watch` reports it.
        with self._sending, suppress(OSError):
            self._channel.sendall(protocol.encode(message))

    def _read(self) -> None:
        try:
            with io.BufferedReader(self._paced) as stream, suppress(ConnectionError):
                for message in protocol.read_messages(stream):
                    self._paced.received(message)
                    if "event" in message:
                        self._receive(message)
                    elif "id" in message:
                        self._take_terminal_back()
                        self._answer(message)
        except protocol.ProtocolError as error:
            self._say_last(f"Ending the run, because the engine cannot be understood: {error}.")
            signal_groups([self.pid], signal.SIGTERM)

    def _receive(self, event: Json) -> None:
        kind = event["event"]
        self._greeted = True
        self._workers.follow(event)
        if kind in _AFTER_OUTPUT:
            if self._terminal:
                self._terminal.before(event)
            self._backlog.flush()
        if kind == "exit":
            self._code = event["exit"]["code"]
            if self._workers:
                self._say_last(f"In flight at the end, and perhaps partly done: {self.in_flight()}.")
        if kind in ("stop", "exit"):
            self._take_terminal_back()
        self.events.put(event)

    def _take_terminal_back(self) -> None:
        """The runner is free to talk to us, so only a worker's program could still be asking."""
        if self._terminal and (self._code is not None or not self._workers):
            self._terminal.take_back()

    def _say_last(self, text: str) -> None:
        self.last_words.append(text)
        self.events.put({"event": "notice", "text": text})

    def _watch(self) -> None:
        status = self._process.wait()
        # A child of the runner may still hold the other end open.
        self._reader.join(1)
        with suppress(OSError):
            self._channel.shutdown(socket.SHUT_RDWR)
        self._reader.join()
        died = self._code is None
        if died:
            self._receive({"event": "exit", "exit": {"code": self._explain_death(status), "stats": {}}})
        if died or self._workers:
            self._workers.end(self.pid)
        if self._terminal:
            self._terminal.close()
        self._backlog.flush()
        with self._sending:
            self._channel.close()
        self._gone = True
        for number in list(self._pending):
            self._refuse(number)
        self.events.put({"event": "closed"})
        self._closed.set()

    def _explain_death(self, status: int) -> int:
        if self._closing:
            return protocol.QUIT_CODE
        if status < 0:
            self._say_last(f"The runner was ended by signal {-status} ({signal.strsignal(-status)}).")
            return 128 - status
        if self._greeted:
            self._say_last(f"The runner ended unexpectedly, with code {status}.")
            return status or 1
        self._say_last("The engine did not start. It needs Python 3.10 or later, with ansible-core.")
        return _START_FAILED_CODE
