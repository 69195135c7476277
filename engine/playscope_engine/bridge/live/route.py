"""Keeping the history of a live run."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.mod_args import FREEFORM_ACTIONS
from ansible.parsing.splitter import parse_kv

from playscope_engine.bridge.compat import internals
from playscope_engine.bridge.live.attempts import Attempt
from playscope_engine.bridge.live.listener import Listener
from playscope_engine.bridge.live.live_target import LiveTarget
from playscope_engine.bridge.project.project_target import Location
from playscope_engine.model.edits import Edits
from playscope_engine.model.history import ReachedTask
from playscope_engine.model.scope import Scope


class _LiveVisit(ReachedTask):
    def __init__(self, target: LiveTarget, task: Any, hosts: list[str]) -> None:
        batch = target.batch
        info = target.origins.tasks.info(task, batch.play)
        super().__init__(info, hosts, target.sources.get(info.file or ""), batch.strategy.in_lockstep)
        self._target = target
        self._location = Location(batch.play, task)
        # Those of the other `serial` batches too.
        self._play_hosts = internals.play_hosts(batch.strategy)

    def scope(self, host: str) -> Scope:
        in_play = host in self.hosts or host in self._play_hosts
        return self._target.scope_at(host, self._location if in_play else Location())

    def read_arguments(self, text: str) -> Mapping[str, Any] | None:
        try:
            return dict(parse_kv(text, check_raw=self.task.action in FREEFORM_ACTIONS))
        except (AnsibleError, UnicodeError):
            return None


class RouteKeeper(Listener):
    def __init__(self, edits: Edits) -> None:
        self._edits = edits
        self._newest: dict[str, ReachedTask] = {}

    def reached(self, target: LiveTarget, task: Any, hosts: list[str]) -> None:
        self._edits.history.append(visit := _LiveVisit(target, task, hosts))
        self._newest.update(dict.fromkeys(hosts, visit))

    def started(self, target: LiveTarget, attempt: Attempt) -> None:
        if not attempt.is_trial:
            self._edits.task_started(attempt.host.name)

    def dropped(self, target: LiveTarget, attempt: Attempt) -> None:
        if visit := self._newest.get(attempt.host.name):
            visit.redos += 1

    def accepted(self, target: LiveTarget, attempt: Attempt) -> None:
        visit = self._newest.get(attempt.host.name)
        if visit is None or attempt.result is None:
            return
        visit.asks_for_debugger |= attempt.result.wants_debugger(target.batch.strategy.debugger_active)
