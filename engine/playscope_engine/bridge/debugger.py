"""Stopping a run: before tasks, and after them with the results held."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError

from playscope_engine import interrupts
from playscope_engine.bridge import compat, includes, lasting, workers
from playscope_engine.bridge.compat import Result
from playscope_engine.bridge.flights import Flight
from playscope_engine.bridge.hooks import Hooks
from playscope_engine.bridge.journal import writes_of
from playscope_engine.bridge.listener import Listener
from playscope_engine.bridge.live import Batch, LiveTarget
from playscope_engine.bridge.outline import PlayOutline
from playscope_engine.bridge.patching import Hook, around
from playscope_engine.bridge.tasks import copy_of
from playscope_engine.commands import CommandError
from playscope_engine.handlers.breakpoints import doubts
from playscope_engine.layers import Layer, Variables
from playscope_engine.session import Session
from playscope_engine.stops import AFTER_REASONS, Breakpoint, Stop

# These pay no heed to `when`.
_UNCONDITIONAL_META = ("noop", "refresh_inventory", "reset_connection")


class Debugger:
    target: LiveTarget

    def __init__(self, session: Session, hooks: Hooks, listeners: list[Listener]) -> None:
        self.session = session
        self.hooks = hooks
        self.listeners = listeners
        self.plays: list[Any] = []
        # By host and task id.
        self.skipping: set[tuple[str, str]] = set()
        self.stands_in_for_step = False
        self._stepped_into: str | None = None
        self._taken: list[Flight] = []
        self._include_problems: dict[str, str | None] = {}
        self._next_worker_check = 0.0
        hooks.added_by = self._added_by

    @property
    def batch(self) -> Batch:
        return self.target.batch

    @property
    def is_observed(self) -> bool:
        """False if nobody can ever look, so that nothing needs keeping."""
        return not self.session.start.detached or self.session.start.recording is not None

    @contextlib.contextmanager
    def guard(self) -> Iterator[None]:
        """A fault of ours is reported, and the run goes on."""
        try:
            yield
        except CommandError as error:
            self.session.notice(str(error))
        except Exception as error:
            self.session.notice(f"This was {self.session.report_bug(error)}")

    def tell(self, event: str, *args: Any) -> None:
        for listener in self.listeners:
            with self.guard():
                getattr(listener, event)(*args)

    def play_started(self, strategy: Any, iterator: Any, play_context: Any) -> None:
        batch = Batch(strategy, iterator, play_context, PlayOutline(iterator))
        if self.session.target is None:
            self.session.target = self.target = LiveTarget(self.hooks, self.session, batch)
            self.target.plays = self.plays
            with self.guard():
                self._add_first_breakpoints()
        self.target.batch = batch
        self.target.past_task.clear()
        self.target.forget()
        self.hooks.tasks.forget()
        self.session.phase = "running"
        if self.session.host not in iterator._host_states:
            self.session.host = next(iter(self.target.in_inventory_order(iterator._host_states)), None)
        if self.is_observed:

            @around(iterator, "add_tasks")
            def add_tasks(original: Hook, host: Any, blocks: Any) -> Any:
                batch.outline.include(blocks)
                return original(host, blocks)

        self.tell("play_started", self.target)

    def _add_first_breakpoints(self) -> None:
        rules = self.session.rules
        for where in self.session.start.breaks:
            rules.breakpoints.append(point := Breakpoint(rules.next_number(), where))
            for doubt in doubts(point, self.target):
                self.session.notice(doubt)

    def before(self, host_tasks: list[tuple[Any, Any]]) -> bool:
        """Stops if that is wanted, and says whether it did."""
        if not self.is_observed:
            return False
        target, rules, task = self.target, self.session.rules, host_tasks[0][1]
        for host, own in host_tasks:
            self.batch.at[host.name] = own
            target.past_task.discard(host.name)
        self.batch.outline.reach(task)
        self._include_problems.clear()
        target.forget()
        # What was typed ahead of the first stop is meant for that stop.
        if not (rules.goal and rules.goal.reason == "entry"):
            self.session.serve()
        self.tell("reached", target, task, [host.name for host, _ in host_tasks])
        stop = None
        if rules.may_stop_before:
            with self.guard():
                hosts = target.in_inventory_order(host.name for host, _ in host_tasks)
                stop = rules.before(self.hooks.tasks.info(task, self.batch.play), hosts, target)
        if stop is not None:
            self.session.stop_at(stop)
            self._stepped_into = task._uuid if rules.goal or rules.awaited else None
        return stop is not None

    def has_consent_for(self, task: Any) -> bool:
        """Whether the question that `--step` asks has been answered through the debugger."""
        return task._uuid == self._stepped_into or (self.stands_in_for_step and self.session.has_answered)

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
        flight = Flight(host, task, self.hooks.tasks.info(task, self.batch.play), play_context, task.run_once)
        queued = self.hooks.tasks.edited(task)
        if (host.name, task._uuid) in self.skipping:
            self.skipping.discard((host.name, task._uuid))
            queued = _skipped(queued)
        self.launch(flight, queued, variables)

    def launch(self, flight: Flight, task: Any, variables: Any) -> None:
        strategy = self.batch.strategy
        # Ansible would wait for a free worker itself, deaf to `cancel`.
        limit = (
            task.throttle
            if isinstance(task.throttle, int) and task.throttle > 0 and strategy.in_lockstep
            else None
        )
        while self.is_observed and all(worker and worker.is_alive() for worker in strategy._workers[:limit]):
            self.wait_a_moment(0.0001, serving=not flight.is_trial)
        flight.queued, workers.carried, interrupts.signalled = task, flight.carried, False
        self.batch.flights[flight.host.name, task._uuid] = flight
        strategy.start_worker(flight.host, task, variables, flight.play_context)
        mine = (one for one in strategy._workers if one and one._host is flight.host and one._task is task)
        flight.worker = next(mine, None)
        flight.pid = flight.worker and flight.worker.pid
        self.tell("started", self.target, flight)

    def wait_a_moment(self, seconds: float, serving: bool = True) -> None:
        compat.serve_workers(self.batch.strategy)
        self._sort_inbox()
        if serving:
            self.session.serve()
        time.sleep(seconds)

    def _sort_inbox(self) -> None:
        results = self.batch.strategy._results
        while results.inbox:
            result = Result(results.inbox.popleft())
            flight = self.batch.flights.get((result.host.name, result.task._uuid))
            if flight is not None:
                # A worker holds all of its host's variables, and open pipes.
                flight.result, flight.worker = result, None
                with self.guard():
                    self._land(flight)
                self.tell("finished", self.target, flight)
            if flight is None or not (flight.reason or flight.is_trial):
                results.let_through(result.raw)

    def _land(self, flight: Flight) -> None:
        assert flight.result
        if not self.is_observed:
            return
        self.hooks.journal.note_secrets(flight.result)
        if flight.is_trial:
            return
        host, rules = flight.host.name, self.session.rules
        self.target.landed[host] = flight
        self.target.past_task.add(host)
        self.target.forget()
        if not rules.detached or self.session.start.recording is not None:
            with self.guard():
                flight.problem = self._include_problem(flight.result)
        flight.reason = self._reason_to_hold(flight)
        if flight.reason or rules.watches:
            # A watch looks at the result as a held one.
            reason, flight.reason = flight.reason, flight.reason or "watch"
            self.batch.held.append(flight)
            if not reason and not self._changes_a_watch(flight):
                self.batch.held.pop()
                flight.reason = None
            self.target.forget()
        if flight.reason and not flight.info.action.endswith(("add_host", "group_by")):
            # Only those two need the variables again, and a thousand hosts may be held.
            self.batch.strategy._queued_task_cache[host, flight.info.id]["task_vars"] = {}

    def _reason_to_hold(self, flight: Flight) -> str | None:
        assert flight.result
        if self.session.rules.detached:
            return None
        if flight.attempt > 1 or (flight.cancelled and flight.status == "failed"):
            return "redo" if flight.attempt > 1 else "failed"
        tolerated = flight.tolerated or flight.result.task.debugger == "never"
        asked = flight.result.wants_debugger(self.batch.strategy.debugger_active)
        return self.session.rules.after(flight.info.id, flight.host.name, flight.status, tolerated, asked)

    def _changes_a_watch(self, flight: Flight) -> bool:
        assert flight.result
        delegates = {delegate or flight.host.name for _, _, delegate in writes_of(flight.result)}
        with self.guard():
            return any(
                self.session.rules.changed_watches(self.target, host)
                for host in delegates
                if self.target.has_host(host)
            )
        return False

    def _include_problem(self, result: Result) -> str | None:
        if not includes.is_include(result.task) or result.status not in ("ok", "changed"):
            return None
        subject = result.task._uuid + includes.subject(result)
        if subject not in self._include_problems:
            self._include_problems[subject] = includes.problem(
                result, self.batch.iterator, self.target.manager
            )
        return self._include_problems[subject]

    def before_processing(self) -> None:
        batch, strategy = self.batch, self.batch.strategy
        self._sort_inbox()
        if not (self.session.rules.goal and self.session.rules.goal.reason == "entry"):
            self.session.serve()
        if not strategy.in_lockstep:
            self.check_workers()
            while batch.held:
                self._stop_after(batch.held[:1])
        elif batch.held and strategy.is_waiting and len(batch.held) == strategy._pending_results:
            self._stop_after(list(batch.held))

    def check_workers(self) -> None:
        """Only `linear` notices a dead worker by itself; the others would wait for it for ever."""
        if time.monotonic() >= self._next_worker_check:
            self._next_worker_check = time.monotonic() + 0.2
            if self.batch.strategy._tqm.has_dead_workers():
                raise AnsibleError("A worker was found in a dead state")

    def _stop_after(self, flights: list[Flight]) -> None:
        while not self.session.rules.detached:
            reason = min((str(flight.reason) for flight in flights), key=AFTER_REASONS.index)
            hosts = self.target.in_inventory_order(flight.host.name for flight in flights)
            info = self.hooks.tasks.info(flights[0].task, self.batch.play)
            stop = Stop(reason, "after", info, hosts)
            self.batch.outline.current = flights[0].task
            self.target.forget()
            with self.guard():
                stop.notes = lasting.at_stop(flights, self.session, self.target)
            self.session.stop_at(stop)
            if all(flight.redo is None for flight in flights):
                break
            flights = [flight if flight.redo is None else self._redo(flight) for flight in flights]
            while any(flight.result is None for flight in flights):
                self.check_workers()
                self.wait_a_moment(constants.DEFAULT_INTERNAL_POLL_INTERVAL)
        accepted = set(flights)
        for flight in [flight for flight in self.batch.held if flight in accepted]:
            assert flight.result
            flight.reason = None
            self.batch.strategy._results.let_through(flight.result.raw)
        self.batch.held[:] = [flight for flight in self.batch.held if flight.reason]

    def _redo(self, dropped: Flight) -> Flight:
        assert dropped.redo is not None
        strategy, host = self.batch.strategy, dropped.host
        self.tell("dropped", self.target, dropped)
        self.batch.held.remove(dropped)
        self.target.past_task.discard(host.name)
        self._include_problems.clear()
        dropped.reason = None
        strategy._pending_results -= 1
        task = copy_of(self.hooks.tasks.edited(dropped.task))
        if compat.OVERWRITES_RUN_ONCE:
            task.run_once = dropped.run_once
        variables = self.fresh_variables(host, dropped.task)
        # These strategies throttle before they queue.
        limit = (
            self.target.scope(host.name).look(task.throttle).value
            if task.throttle and not strategy.in_lockstep
            else 0
        )
        while limit and sum(
            one.result is None and one.task._uuid == task._uuid for one in self.batch.flights.values()
        ) >= int(limit):
            self.check_workers()
            self.wait_a_moment(constants.DEFAULT_INTERNAL_POLL_INTERVAL)
        info = self.hooks.tasks.info(dropped.task, self.batch.play)
        flight = Flight(
            host,
            dropped.task,
            info,
            dropped.play_context,
            dropped.run_once,
            dropped.redo,
            dropped.attempt + 1,
        )
        self.launch(flight, task, variables)
        return flight

    def result_taken(self, raw: Any) -> None:
        """Ansible is about to process this result."""
        result = Result(raw)
        flight = self.batch.flights.pop((result.host.name, result.task._uuid), None)
        self.hooks.journal.writing = None
        if flight is not None and self.is_observed:
            self._taken.append(flight)
            self.hooks.journal.begin(flight.writing())

    def after_processing(self, results: list[Any]) -> list[Any]:
        if not self._taken:
            return results
        taken, self._taken, self.hooks.journal.writing = self._taken, [], None
        self.target.forget()
        for flight in taken:
            self.batch.outline.note(flight.task, "ok" if flight.tolerated else flight.status)
            if flight.carried.changed and flight.status == "skipped":
                self._keep_change(flight)
            self.tell("accepted", self.target, flight)
        # `linear` judges `any_errors_fatal` by the task as written, to which the failure is not ignored.
        hidden = [one.result.raw for one in taken if one.ignored and one.result and not _includes_any(one)]
        if not hidden or not self.batch.strategy.in_lockstep:
            return results
        self.batch.strategy.update_active_connections(hidden)
        return [result for result in results if not any(result is one for one in hidden)]

    def _keep_change(self, flight: Flight) -> None:
        """A dropped attempt changed the host, and the one that counts was skipped."""
        self.batch.strategy._tqm._stats.increment("changed", flight.host.name)
        with self.guard():
            for name in self.target.scope(flight.host.name).look(_as_list(flight.queued.notify)).value or ():
                self.batch.iterator.add_notification(flight.host.name, name)

    def _added_by(self, host: str, data: Variables) -> Layer:
        task = self.batch.outline.current if self.session.target else None
        if task is None:
            return Layer("inventory-host", data, "add_host", "add_host")
        info = self.hooks.tasks.info(task, self.batch.play)
        layer = self.hooks.journal.layer("inventory-host", info, info.name, data)
        written = getattr(task, "_ds", {})
        key = next((key for key in written if str(key).split(".")[-1] in ("add_host", "args")), "")
        inline = self.hooks.files.inline_layer("inventory-host", written, (key,), data)
        return replace(
            layer,
            place=replace(inline.place, fallback=info.line),
            secret=task.no_log is True,
            templates=task.args,
        )


def _includes_any(flight: Flight) -> bool:
    assert flight.result
    return includes.is_include(flight.task) and any(part.status == "ok" for part in flight.result.items)


def _as_list(value: Any) -> list[Any]:
    return [value] if isinstance(value, str) else list(value or ())


def _skipped(task: Any) -> Any:
    skipped = copy_of(task)
    # Made final first, or the conditions of the blocks around it would still be evaluated.
    skipped.squash()
    skipped.when, skipped.loop, skipped.loop_with, skipped.delegate_to = [False], None, None, None
    return skipped
