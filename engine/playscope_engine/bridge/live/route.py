"""Keeping the route of a live run."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.mod_args import FREEFORM_ACTIONS
from ansible.parsing.splitter import parse_kv

from playscope_engine.bridge.live.flights import Flight
from playscope_engine.bridge.live.listener import Listener
from playscope_engine.bridge.live.target import LiveTarget
from playscope_engine.bridge.project.target import Spot
from playscope_engine.edits import Edits
from playscope_engine.route import Visit
from playscope_engine.scope import Scope


class _LiveVisit(Visit):
    def __init__(self, target: LiveTarget, task: Any, hosts: list[str]) -> None:
        batch = target.batch
        info = target.hooks.tasks.info(task, batch.play)
        super().__init__(info, hosts, target.sources.get(info.file or ""), batch.strategy.in_lockstep)
        self._target = target
        self._spot = Spot(batch.play, task)
        # Those of the other `serial` batches too.
        self._play_hosts = target.strategy_options()["_hosts_all"]

    def scope(self, host: str) -> Scope:
        in_play = host in self.hosts or host in self._play_hosts
        return self._target.scope_at(host, self._spot if in_play else Spot())

    def read_arguments(self, text: str) -> Mapping[str, Any] | None:
        try:
            return dict(parse_kv(text, check_raw=self.task.action in FREEFORM_ACTIONS))
        except (AnsibleError, UnicodeError):
            return None


class RouteKeeper(Listener):
    def __init__(self, edits: Edits) -> None:
        self._edits = edits
        self._newest: dict[str, Visit] = {}

    def reached(self, target: LiveTarget, task: Any, hosts: list[str]) -> None:
        self._edits.route.append(visit := _LiveVisit(target, task, hosts))
        self._newest.update(dict.fromkeys(hosts, visit))

    def started(self, target: LiveTarget, flight: Flight) -> None:
        if not flight.is_trial:
            self._edits.task_started(flight.host.name)

    def dropped(self, target: LiveTarget, flight: Flight) -> None:
        if visit := self._newest.get(flight.host.name):
            visit.redos += 1

    def accepted(self, target: LiveTarget, flight: Flight) -> None:
        visit = self._newest.get(flight.host.name)
        if visit is None or flight.result is None:
            return
        visit.asks_for_debugger |= flight.result.wants_debugger(target.batch.strategy.debugger_active)
        if flight.ignored:
            visit.overruled_by = "ignore"
        elif flight.status == "skipped" and flight.is_skipped_by_user:
            visit.overruled_by = "skip"
