"""Commands that act on the tasks of a live run."""

from __future__ import annotations

import contextlib
import os
import uuid
from collections.abc import Iterable
from typing import Any

from playscope_engine import interrupts
from playscope_engine.ask import Ask, Handler
from playscope_engine.bridge.live import includes, lasting
from playscope_engine.bridge.live.debugger import Debugger
from playscope_engine.bridge.live.flights import Flight
from playscope_engine.bridge.live.prompts import Prompts
from playscope_engine.bridge.origins.playbook import lineage
from playscope_engine.bridge.project.tasks import copy_of, is_meta
from playscope_engine.channel import flush_output
from playscope_engine.commands import CommandError
from playscope_engine.handlers.task import current_task, shown_outcome
from playscope_engine.protocol import Json
from playscope_engine.reports import some
from playscope_engine.stops import Goal
from playscope_engine.tasks import BAD, CHANGES_HOSTS, message_of, short_name

# Check mode does not hold these back.
_NOT_TRIED = ("add_host", "group_by", "pause")


class Control:
    def __init__(self, debugger: Debugger, prompts: Prompts) -> None:
        self._debugger = debugger
        self._prompts = prompts
        # The task ids of `try`, of which callbacks hear nothing.
        self.trials: set[str] = set()

    @property
    def commands(self) -> dict[str, Handler]:
        return {
            "redo": self._redo,
            "skip": self._skip,
            "ignore": self._ignore,
            "try": self._try,
            "cancel": self._cancel,
        }

    def _held(self, ask: Ask) -> list[Flight]:
        assert ask.session.stop
        stopped = set(ask.session.stop.hosts)
        return [flight for flight in self._debugger.batch.held if flight.host.name in stopped]

    def _redo(self, ask: Ask) -> Json:
        held = self._held(ask)
        failed = [flight for flight in held if flight.status in BAD]
        flights = _among(ask, held, "has a held result") if ask.text else failed or held
        only_failed_items = "--failed-items" in ask.options
        if only_failed_items and not any(flight.queued.loop for flight in flights):
            raise CommandError("--failed-items is for a task with a loop")
        # A variable file that has become unreadable should be an error here, not the end of the run.
        ask.target.scope(flights[0].host.name)
        for flight in flights:
            assert flight.result
            # What Ansible did to the inventory before it raised has been taken back.
            is_undone = flight.error is not None and short_name(flight.info.action) in CHANGES_HOSTS
            forget = "--forget" in ask.options or is_undone
            flight.redo = flight.carried.then(flight.result, only_failed_items, forget, flight.refused_items)
        return {**ask.session.resume(), "warnings": [] if only_failed_items else lasting.effects(flights)}

    def _skip(self, ask: Ask) -> Json:
        stop = ask.session.stop
        assert stop and stop.task
        here = ask.target.hosts_at(stop.task) or stop.hosts
        hosts = [host for host in ask.hosts(ask.text) if host in here] if ask.text else stop.hosts
        if not hosts:
            raise CommandError(f"no host of {ask.text} is about to run this task")
        self._debugger.skipping.update((host, stop.task.id) for host in hosts)
        return {**ask.session.resume(Goal("step")), "message": f"Skipped for {some(hosts)}."}

    def _ignore(self, ask: Ask) -> Json:
        failed = [flight for flight in self._held(ask) if flight.status in BAD]
        if not failed:
            raise CommandError("no held result has failed")
        flights = _among(ask, failed, "has a held failure") if ask.text else failed
        for flight in flights:
            flight.ignore()
        return {
            **ask.session.resume(Goal("step")),
            "message": f"Ignored for {some(flight.host.name for flight in flights)}.",
        }

    def _cancel(self, ask: Ask) -> Json:
        if self._prompts.is_open:
            raise CommandError("the task is waiting at a prompt; answer that")
        running = [flight for flight in self._debugger.batch.running if flight.worker]
        if not running:
            raise CommandError("no task is in flight")
        flights = _among(ask, running, "has a task in flight") if ask.text else running
        for flight in flights:
            _cancel(flight)
        hosts = some(flight.host.name for flight in flights)
        return {"message": f"Cancelled on the controller for {hosts}. The process on the host may live on."}

    def _try(self, ask: Ask) -> Json:
        debugger, info = self._debugger, current_task(ask)
        task = copy_of(debugger.target.edited_task(ask.host))
        if refusal := _refusal(ask, task, debugger.batch.play):
            value = {"changed": False, "skipped": True, "msg": refusal}
            return {"refused": True, "status": "skipped", "value": value, "diff": None, "warnings": [refusal]}
        ask.scope()
        host, context = debugger.target.inventory.get_host(ask.host), debugger.batch.play_context.copy()
        variables = {
            **debugger.fresh_variables(host, task),
            "ansible_check_mode": True,
            "ansible_diff_mode": True,
        }
        task.check_mode = task.diff = context.check_mode = context.diff = True
        # Check mode has no jobs, and what `until` waits for would never come.
        task._uuid, task.async_val, task.until, task.retries = str(uuid.uuid4()), 0, [], None
        self.trials.add(task._uuid)
        flight = Flight(host, task, info, context, task.run_once, is_trial=True)
        self._run_trial(flight, variables)
        flush_output()
        outcome = flight.outcome()
        said = " ".join(message_of(data) for data in (outcome.data, *(item.data for item in outcome.items)))
        lacking = "check mode" in said.lower() or (
            outcome.status == "skipped" and short_name(info.action) in ("raw", "script")
        )
        warnings = [f"{info.action} has no check mode, so nothing was tried."] if lacking else []
        return {**shown_outcome(ask, outcome), "warnings": warnings}

    def _run_trial(self, flight: Flight, variables: Any) -> None:
        debugger, key = self._debugger, (flight.host.name, flight.task._uuid)
        strategy = debugger.batch.strategy
        blocked = dict(strategy._blocked_hosts)
        with interrupts.interruptible(False):
            debugger.holding.launch(flight, flight.task, variables)
            try:
                while flight.result is None:
                    if interrupts.signalled:
                        interrupts.signalled = False
                        _cancel(flight)
                    if flight.worker.exitcode:
                        raise CommandError("the worker died")
                    debugger.holding.wait_a_moment(serving=False)
            finally:
                del debugger.batch.flights[key], strategy._queued_task_cache[key]
                strategy._pending_results -= 1
                strategy._blocked_hosts = blocked


def _among(ask: Ask, flights: Iterable[Flight], having: str) -> list[Flight]:
    wanted = set(ask.hosts(ask.text))
    found = [flight for flight in flights if flight.host.name in wanted]
    if not found:
        raise CommandError(f"no host of {ask.text} {having}")
    return found


def _cancel(flight: Flight) -> None:
    flight.cancelled = True
    # The worker may have ended just now, its result not yet seen.
    with contextlib.suppress(OSError, ValueError):
        if flight.worker.is_alive():
            os.kill(flight.worker.pid, interrupts.SIGNAL)


def _refusal(ask: Ask, task: Any, play: Any) -> str | None:
    action = short_name(task.action)
    if is_meta(task) or includes.is_include(task) or action in _NOT_TRIED or "{{" in task.action:
        return f"Not tried: {task.action} has no check mode."
    holders = [*lineage(task), *reversed(task.get_dep_chain() or ()), play]
    written = (vars(holder).get("_check_mode") for holder in holders)
    setting = next((value for value in written if isinstance(value, (bool, str, int))), True)
    if str(ask.scope(accepted=False).look(setting).value).lower() not in ("true", "yes", "on", "1"):
        return "Not tried: with `check_mode: false` the task makes its changes even in check mode."
    return None
