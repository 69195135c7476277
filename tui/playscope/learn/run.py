"""The run as a lesson sees it: where it stands, and how to take it to a task."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from playscope.client.client import Client
from playscope.client.state import FAILURES, RunState
from playscope_engine.api.errors import CommandError, unknown
from playscope_engine.api.requests import Answer


class Run:
    """Whoever reads the client's events applies each to `state`, and then calls `wake`."""

    def __init__(self, client: Client, state: RunState) -> None:
        self.state = state
        self._client = client
        self._woken = asyncio.Event()
        self._tasks_seen: list[str] = []

    def ask(self, line: str) -> asyncio.Future[Answer]:
        """The command is sent now, not when the answer is awaited."""
        return asyncio.wrap_future(self._client.command(line))

    def wake(self) -> None:
        self._woken.set()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._woken.clear()
            await self._woken.wait()

    async def undo_edits(self) -> bool:
        """Whether there were any."""
        undone = False
        while (await self.ask("undo"))["ok"]:
            undone = True
        return undone

    async def step(self) -> None:
        moves = self.state.moves
        if (await self.ask("step"))["ok"]:
            await self.until(lambda: self.state.moves > moves)
        else:
            await self.until(lambda: self.state.exit)

    async def reach(self, task: str) -> None:
        """Step to before the task, unless the run is there. Raises CommandError if it never gets there."""
        failed = None
        while self.state.exit is None and (stop := self.state.stop):
            self._tasks_seen.append(stop["task"] or "")
            if stop["when"] == "before" and task in (stop["task"], f"{stop['role']} : {stop['task']}"):
                return
            if stop["status"] in FAILURES:
                failed = failed or stop
            await self.step()
        if task in self._tasks_seen:
            raise CommandError(f"the task {task!r} has already run, and a lesson cannot go back")
        problem = unknown("task", task, self._tasks_seen)
        if failed:
            raise CommandError(f"{problem} (the run failed at {failed['task']!r})")
        raise problem
