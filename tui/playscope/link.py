"""The screen's side of the conversation with the engine: events in batches, commands in order."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import contextvars
import threading
import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from playscope.client import Client
from playscope.state import RunState
from playscope_engine.commands import Command, CommandError, parse
from playscope_engine.protocol import Json

# The characters of one value that an answer may bring.
VALUE_LIMIT = 20_000
_BATCH_SECONDS = 0.02
# A command typed this soon after resuming is meant for the next stop.
_TYPE_AHEAD_SECONDS = 1.5
# The events that only report progress. While tasks run, they wait for `catch_up`.
PROGRESS = frozenset({"output", "started", "finished", "progress", "play"})
_ACCEPTING = ("continue", "step", "next", "finish")


class Listener(Protocol):
    def events_arrived(self, events: list[Json]) -> None: ...
    def command_answered(self, line: str, name: str, answer: Json) -> None: ...
    def queue_changed(self) -> None: ...
    def bug_found(self, error: BaseException) -> None: ...


@dataclass
class _Typed:
    line: str
    command: Command | None
    at: float
    ahead: bool


def command_of(line: str) -> Command | None:
    """None for a line that does not parse. The engine words the error."""
    try:
        return parse(line).command
    except CommandError:
        return None


class Link:
    def __init__(self, client: Client, listener: Listener) -> None:
        self.client = client
        self.state = RunState(client.start)
        # The command that the engine is working on.
        self.unanswered: Command | None = None
        self._asked_at = 0.0
        self._listener = listener
        self._typed: deque[_Typed] = deque()
        self._sending = False
        self._arrived: deque[Json] = deque()
        self._is_due = False
        self._awaited: dict[asyncio.Future[None], concurrent.futures.Future[Json]] = {}
        self._reader_done = threading.Event()
        self._tasks: set[asyncio.Task[None]] = set()
        self._open = False
        self._giving_way = False

    @property
    def typed_ahead(self) -> list[str]:
        return [typed.command.name for typed in self._typed if typed.command]

    @property
    def waited(self) -> float:
        """For how many seconds the user's command has been unanswered."""
        return time.monotonic() - self._asked_at if self.unanswered else 0.0

    @property
    def idle(self) -> bool:
        """Whether everything asked for has been answered and shown."""
        return not self._tasks

    def open(self) -> None:
        self._open = True
        # What the reader schedules inherits its context, in which Textual looks for the app.
        reading = (self._read_events, asyncio.get_running_loop())
        threading.Thread(target=contextvars.copy_context().run, args=reading, daemon=True).start()

    def stop_listening(self) -> None:
        self._open = False
        for task in self._tasks:
            task.cancel()

    def drain(self) -> None:
        """Add what came after the screen closed to the state. Call it once the client is closed."""
        self._reader_done.wait(5)
        while self._arrived:
            self.state.apply(self._arrived.popleft())

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._task_ended)
        return task

    @contextlib.contextmanager
    def watching_work(self, started: Callable[[asyncio.Future[None]], None]) -> Iterator[None]:
        """If the body starts work, call `started` with a future for the end of it and of what follows."""
        before = set(self._tasks)
        yield
        if self._tasks - before:
            started(asyncio.ensure_future(self._finish_work_but(before)))

    async def _finish_work_but(self, older: set[asyncio.Task[None]]) -> None:
        while newer := self._tasks - older:
            await asyncio.wait(newer)

    async def look(self, line: str, limit: int = VALUE_LIMIT) -> Json:
        """Ask a command that changes nothing, without an echo."""
        return await self._answer(self.client.command(line, limit))

    async def view(self, view: str, /, **fields: object) -> Json:
        return await self._answer(self.client.view(view, **fields))

    def submit(self, line: str, typed_at: float | None = None) -> None:
        """Run a user's command, after those typed before it."""
        command = command_of(line)
        if command and command.name in ("pause", "cancel", "quit") and self.state.moving:
            self._typed.clear()
            self.spawn(self._send(line, command))
        else:
            typed_at = typed_at or time.monotonic()
            soon = typed_at - self.state.resumed_at < _TYPE_AHEAD_SECONDS
            ahead = soon or self._sending or bool(self._typed)
            self._typed.append(_Typed(line, command, typed_at, ahead))
            self._send_next()
        self._listener.queue_changed()

    def drop_typed_ahead(self) -> bool:
        dropped = bool(self._typed)
        self._typed.clear()
        return dropped

    def interrupt(self) -> None:
        self.drop_typed_ahead()
        self.client.interrupt()

    def _send_next(self) -> None:
        if self._sending or not self._typed or self._must_wait(self._typed[0]):
            return
        typed = self._typed.popleft()
        if unseen := self._unseen_danger(typed):
            self._typed.clear()
            error = f"not run: it was typed before you could see {unseen}"
            self._listener.command_answered(typed.line, "", {"ok": False, "error": error})
            return
        self._sending, self.unanswered, self._asked_at = True, typed.command, time.monotonic()
        self.spawn(self._send_in_turn(typed))

    def _must_wait(self, typed: _Typed) -> bool:
        command, state = typed.command, self.state
        if not state.moving or command is None or state.mode not in command.modes:
            return False
        if "starting" in command.phases:
            return False
        # A mistyped command reads as Python, and should not wait for its error.
        return typed.ahead or (state.phase not in command.phases and command.name != "python")

    def _unseen_danger(self, typed: _Typed) -> str | None:
        state = self.state
        if typed.command is None or typed.at > state.stopped_at or not state.live:
            return None
        if typed.command.name in _ACCEPTING and state.failing:
            return "this failure"
        if typed.command.name == "redo" and state.phase == "after" and state.stop.get("notes"):
            return "the note on this stop"
        return None

    async def _send_in_turn(self, typed: _Typed) -> None:
        try:
            await self._send(typed.line, typed.command)
        finally:
            self._sending, self.unanswered = False, None
            if self._open:
                self._send_next()
                self._listener.queue_changed()

    async def _send(self, line: str, command: Command | None) -> None:
        moves = self.state.moves
        answer = await self.look(line)
        if answer.get("resumed") and moves == self.state.moves:
            self.state.resume()
        self._listener.command_answered(line, command.name if command else "", answer)

    async def _answer(self, sent: concurrent.futures.Future[Json]) -> Json:
        """Pass the answer through the queue of events, so that it overtakes none of them."""
        if self.state.closed:
            return await asyncio.wrap_future(sent)
        reached: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._awaited[reached] = sent
        sent.add_done_callback(lambda _: self.client.events.put({"event": "answer", "reached": reached}))
        try:
            await reached
        finally:
            del self._awaited[reached]
        return sent.result() if sent.done() else await asyncio.wrap_future(sent)

    def _read_events(self, loop: asyncio.AbstractEventLoop) -> None:
        kind = ""
        while kind != "closed":
            event = self.client.events.get()
            kind = event["event"]
            self._arrived.append(event)
            # The loop closes before the engine does.
            with contextlib.suppress(RuntimeError):
                if kind not in PROGRESS:
                    loop.call_soon_threadsafe(self.catch_up)
                elif not (self._is_due or self.state.moving):
                    self._is_due = True
                    loop.call_soon_threadsafe(loop.call_later, _BATCH_SECONDS, self.catch_up)
        self._reader_done.set()

    def catch_up(self) -> None:
        """Apply the events that have arrived, and hand out the answers among them."""
        if not self._open or self._giving_way:
            return
        self._is_due = False
        news: list[Json] = []
        for _ in range(len(self._arrived)):
            kind = self._arrived[0]["event"]
            if kind == "answer" or (kind in ("stop", "exit") and self._resumptions()):
                break
            news.append(self._arrived.popleft())
            self._guarded(self.state.apply, news[-1])
        if news:
            self._guarded(self._listener.events_arrived, news)
        reached = list(self._awaited) if self.state.closed else self._resumptions()
        while self._arrived and self._arrived[0]["event"] == "answer":
            reached.append(self._arrived.popleft()["reached"])
        for future in reached:
            if not future.done():
                future.set_result(None)
        if reached:
            # Whoever awaits an answer acts on it before the events that came after it are applied.
            self._giving_way = True
            asyncio.get_running_loop().call_soon(self._go_on)
        self._guarded(self._send_next)

    def _resumptions(self) -> list[asyncio.Future[None]]:
        """A very quick answer joins the queue late, behind even the stop that its command led to."""
        return [
            reached
            for reached, sent in self._awaited.items()
            if not reached.done() and sent.done() and sent.result().get("resumed")
        ]

    def _go_on(self) -> None:
        self._giving_way = False
        if self._arrived:
            self.catch_up()

    def _guarded(self, call: Callable[..., None], *arguments: object) -> None:
        try:
            call(*arguments)
        except Exception as error:
            self._listener.bug_found(error)

    def _task_ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._listener.bug_found(error)
