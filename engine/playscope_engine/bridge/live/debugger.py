"""Following a run from task to task, and stopping before the tasks."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from playscope_engine.api.errors import CommandError
from playscope_engine.bridge.live import workers
from playscope_engine.bridge.live.attempts import Attempt
from playscope_engine.bridge.live.held_results import HeldResults
from playscope_engine.bridge.live.listener import Listener
from playscope_engine.bridge.live.live_target import Batch, LiveTarget
from playscope_engine.bridge.live.outline import PlayOutline
from playscope_engine.bridge.patching import Hook, around
from playscope_engine.bridge.project.hooks import Hooks
from playscope_engine.bridge.project.tasks import copy_of
from playscope_engine.model.layers import Layer, Variables
from playscope_engine.model.tasks import short_name
from playscope_engine.server.server import Server
from playscope_engine.session.handlers.breakpoints import set_first_breakpoints

# These pay no heed to `when`.
_UNCONDITIONAL_META = ("noop", "refresh_inventory", "reset_connection")


class Debugger:
    target: LiveTarget

    def __init__(self, server: Server, hooks: Hooks, listeners: list[Listener]) -> None:
        self.server = server
        self.session = server.session
        self.hooks = hooks
        # Complete before the first event.
        self.listeners = listeners
        self._heeding: dict[str, list[Hook]] = {}
        self.plays: list[Any] = []
        # By host and task id.
        self.skipping: set[tuple[str, str]] = set()
        self.stands_in_for_step = False
        self._stepped_into: str | None = None
        self.held_results = HeldResults(self)
        hooks.added_by = self._added_by

    @property
    def batch(self) -> Batch:
        return self.target.batch

    @property
    def is_observed(self) -> bool:
        """False if nobody can ever look, so that nothing needs keeping."""
        start = self.session.start
        return not start.no_stop or start.recording is not None or start.session is not None

    @contextlib.contextmanager
    def guard(self) -> Iterator[None]:
        """A fault of ours is reported, and the run goes on."""
        try:
            yield
        except Exception as error:
            self._report(error)

    def tell(self, event: str, *args: Any) -> None:
        if event not in self._heeding:
            unheeded = getattr(Listener, event)
            methods = (getattr(listener, event) for listener in self.listeners)
            self._heeding[event] = [method for method in methods if method.__func__ is not unheeded]
        for method in self._heeding[event]:
            # Not with `guard`, whose cost would show in how often this is called.
            try:
                method(*args)
            except Exception as error:
                self._report(error)

    def _report(self, error: Exception) -> None:
        is_users = isinstance(error, CommandError)
        self.session.notice(str(error) if is_users else f"This was {self.session.report_bug(error)}")

    def serve(self) -> None:
        if self.is_observed:
            self.tell("waiting")
        goal = self.session.rules.goal
        # What was typed ahead of the first stop is meant for that stop.
        if goal is None or goal.reason != "entry":
            self.server.serve()

    def play_started(self, strategy: Any, iterator: Any, play_context: Any) -> None:
        batch = Batch(strategy, iterator, play_context, PlayOutline(iterator))
        if self.session.target is None:
            self.session.target = self.target = LiveTarget(self.hooks, self.session, batch)
            self.target.plays = self.plays
            workers.warm_up(self.target.loader)
            if not self.session.rules.no_stop:
                with self.guard():
                    set_first_breakpoints(self.session, self.target)
        self.target.batch = batch
        self.target.past_task.clear()
        self.target.forget()
        self.hooks.tasks.forget()
        self.session.phase = "running"
        if self.session.default_host not in iterator._host_states:
            self.session.default_host = next(
                iter(self.target.in_inventory_order(iterator._host_states)), None
            )
        if self.is_observed:

            @around(iterator, "add_tasks")
            def add_tasks(original: Hook, host: Any, blocks: Any) -> Any:
                batch.outline.include(blocks)
                return original(host, blocks)

        self.tell("play_started", self.target)

    def before(self, host_tasks: list[tuple[Any, Any]]) -> bool:
        """Stops if that is wanted, and says whether it did."""
        if not self.is_observed:
            return False
        target, rules, task = self.target, self.session.rules, host_tasks[0][1]
        for host, own in host_tasks:
            self.batch.at[host.name] = own
            target.past_task.discard(host.name)
        self.batch.outline.reach(task)
        self.held_results.task_reached()
        # Hosts may never get their turn, as under `run_once`, and a handler comes again with its id.
        self.skipping.clear()
        target.forget()
        self.serve()
        self.tell("reached", target, task, [host.name for host, _ in host_tasks])
        stop = None
        if rules.may_stop_before:
            with self.guard():
                hosts = target.in_inventory_order(host.name for host, _ in host_tasks)
                stop = rules.before(self.hooks.tasks.info(task, self.batch.play), hosts, target)
        if stop is not None:
            self.server.stop_at(stop)
            self._stepped_into = task._uuid if rules.goal or rules.awaited else None
        return stop is not None

    def has_consent_for(self, task: Any) -> bool:
        """Whether the question that `--step` asks has been answered through the debugger."""
        return task._uuid == self._stepped_into or (self.stands_in_for_step and self.server.has_answered)

    def fresh_variables(self, host: Any, task: Any) -> dict[str, Any]:
        options = self.target.strategy_options()
        variables = self.target.manager.get_vars(play=self.batch.play, host=host, task=task, **options)
        return {**variables, **self.target.strategy_variables()}

    def meta_to_run(self, host: Any, task: Any) -> Any:
        self.tell("meta_started", self.target, host.name, self.hooks.tasks.info(task, self.batch.play))
        if (host.name, task._uuid) not in self.skipping:
            return task
        self.skipping.discard((host.name, task._uuid))
        return None if task.args.get("_raw_params") in _UNCONDITIONAL_META else _skipped(task)

    def queue(self, host: Any, task: Any, variables: Any, play_context: Any) -> None:
        attempt = Attempt(
            host, task, self.hooks.tasks.info(task, self.batch.play), play_context, task.run_once
        )
        queued = self.hooks.tasks.edited(task)
        if (host.name, task._uuid) in self.skipping:
            self.skipping.discard((host.name, task._uuid))
            queued, attempt.is_skipped_by_user = _skipped(queued), True
        self.held_results.launch(attempt, queued, variables)

    def _added_by(self, host: str, data: Variables) -> Layer:
        task = self.batch.outline.current if self.session.target else None
        if task is None:
            return Layer("inventory-host", data, "add_host", "add_host")
        info = self.hooks.tasks.info(task, self.batch.play)
        layer = self.hooks.journal.layer("inventory-host", info, info.name, data)
        written = getattr(task, "_ds", {})
        key = next((key for key in written if short_name(str(key)) in ("add_host", "args")), "")
        inline = self.hooks.files.inline_layer("inventory-host", written, (key,), data)
        return replace(
            layer,
            place=replace(inline.place, fallback=info.line),
            secret=task.no_log is True,
            templates=task.args,
        )


def _skipped(task: Any) -> Any:
    skipped = copy_of(task)
    skipped.when = [False]
    return skipped
