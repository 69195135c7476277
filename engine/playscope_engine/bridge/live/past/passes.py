"""Keeping each host's passes, with enough to show the run as it was at any of them."""

from __future__ import annotations

import contextlib
import pickle
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ansible.playbook.handler import Handler

from playscope_engine.bridge.compat import internals
from playscope_engine.bridge.live.attempts import Attempt
from playscope_engine.bridge.live.listener import Listener, Rewound
from playscope_engine.bridge.live.live_target import LiveTarget
from playscope_engine.bridge.live.past.past_target import LivePass, PastTarget, PlayState
from playscope_engine.bridge.live.run import Run
from playscope_engine.bridge.origins.playbook import lineage
from playscope_engine.bridge.project import prediction
from playscope_engine.bridge.readonly import caches, fork
from playscope_engine.bridge.readonly.caches import replaced
from playscope_engine.bridge.readonly.looking import looking
from playscope_engine.model.passes import Pass, Passes
from playscope_engine.model.tasks import BAD, TaskInfo

MAX_RESULT_BYTES = 64 * 2**20


class PassKeeper(Listener, Passes):
    def __init__(self, run: Run) -> None:
        self._run = run
        self._all: list[LivePass] = []
        self._by_host: defaultdict[str, list[LivePass]] = defaultdict(list)
        # By host and task id: those whose result Ansible has not processed yet.
        self._open: dict[tuple[str, str], LivePass] = {}
        self._play_state: PlayState | None = None
        self._result_bytes = 0
        # The passes before this index have lost their results to the cap.
        self._oldest_result = 0
        self._shown: tuple[object, PastTarget] | None = None

    def play_started(self, target: LiveTarget) -> None:
        self._run.origins.journal.in_play = True

    def reached(self, target: LiveTarget, task: Any, hosts: list[str]) -> None:
        state = PlayState.of(target)
        # One object serves all the passes for which it holds.
        self._play_state = self._play_state if state == self._play_state else state

    def meta_started(self, target: LiveTarget, host: str, task: TaskInfo) -> None:
        self._add(host, task, target.batch.at[host]).status = "ok"

    def started(self, target: LiveTarget, attempt: Attempt) -> None:
        if attempt.is_trial:
            return
        key = attempt.host.name, attempt.info.id
        if attempt.number == 1 or key not in self._open:
            self._open[key] = self._add(attempt.host.name, attempt.info, attempt.queued)
            if attempt.info.handler:
                self._open[key].listens_to = _notifications_for(attempt.task)
        else:
            self._begin(self._open[key], attempt.info, attempt.queued)

    def finished(self, target: LiveTarget, attempt: Attempt) -> None:
        one = self._open.get((attempt.host.name, attempt.info.id))
        if one and not attempt.is_trial:
            _note_status(one, attempt)
            with looking():
                self._keep_result(one, pickle.dumps(attempt.delivered(), pickle.HIGHEST_PROTOCOL))

    def accepted(self, target: LiveTarget, attempt: Attempt) -> None:
        if one := self._open.pop((attempt.host.name, attempt.info.id), None):
            if attempt.ignored:
                _note_status(one, attempt)
            one.ended = self._run.origins.journal.serial

    def rewound(self, target: LiveTarget, hosts: Mapping[str, Rewound]) -> None:
        for host, kept in hosts.items():
            for one in self._by_host[host][kept.passes :]:
                self._open.pop((host, one.task.id), None)
                self._keep_result(one, b"")
            del self._by_host[host][kept.passes :]
        self._shown = None

    def _add(self, host: str, info: TaskInfo, task: Any) -> LivePass:
        one = LivePass(len(self._all), len(self._by_host[host]) + 1, host, info)
        self._begin(one, info, task)
        self._all.append(one)
        self._by_host[host].append(one)
        return one

    def _begin(self, one: LivePass, info: TaskInfo, task: Any) -> None:
        assert self._play_state
        one.task, one.queued, one.status, one.play_state = info, task, "running", self._play_state
        one.began = one.ended = self._run.origins.journal.serial
        one.edits, one.time = self._run.session.edits.snapshot(), time.time()
        one.name = one.variables = one.paths = None

    def _keep_result(self, one: LivePass, result: bytes) -> None:
        self._result_bytes += len(result) - len(one.result or b"")
        one.result, self._oldest_result = result, min(self._oldest_result, one.index)
        while self._result_bytes > MAX_RESULT_BYTES:
            oldest = self._all[self._oldest_result]
            self._result_bytes -= len(oldest.result or b"")
            oldest.result = None
            self._oldest_result += 1

    def of(self, host: str) -> Sequence[LivePass]:
        return self._by_host.get(host, ())

    def with_index(self, index: int) -> LivePass | None:
        """None also for one that a rewind has dropped."""
        one = self._all[index] if 0 <= index < len(self._all) else None
        return one if one and one in self.of(one.host)[one.number - 1 : one.number] else None

    def beside(self, one: Pass, host: str) -> Pass | None:
        return one if host == one.host else super().beside(one, host)

    @contextlib.contextmanager
    def as_of(self, one: Pass, with_later_edits: bool = False) -> Iterator[PastTarget]:
        assert isinstance(one, LivePass)
        edits, origins, live = self._run.session.edits, self._run.origins, self._run.target
        with contextlib.ExitStack() as stack:
            if not with_later_edits:
                # A copy that is forked meanwhile must not answer for the present.
                stack.callback(fork.end)
                stack.enter_context(edits.as_of(one.edits))
                stack.enter_context(replaced(vars(edits), at_start={}))
                stack.enter_context(caches.with_other_files())
                stack.enter_context(origins.files.reloads.as_after(one.edits.reloads))
                stack.enter_context(origins.files.as_read_at(one.time))
            stack.enter_context(prediction.within(one.play_state.batch.play, live.loader))
            # Making a target sets this.
            stack.enter_context(replaced(vars(origins.variables), held_for=origins.variables.held_for))
            # A screen asks for several views of one task.
            key = (
                one,
                one.time,
                one.status,
                one.ended,
                with_later_edits,
                edits.version,
                edits.reloads,
                len(self._all),
            )
            if self._shown is None or self._shown[0] != key:
                self._shown = key, PastTarget(live, self._run.session, self, one)
            target = self._shown[1]
            stack.enter_context(replaced(vars(origins.variables), writes_for=target.writes_for))
            yield target

    def doubts(self, one: Pass) -> list[str]:
        with self.as_of(one) as target:
            return target.doubts(self._all[one.index + 1 :])


def _note_status(one: Pass, attempt: Attempt) -> None:
    assert attempt.result
    one.status, one.notified = attempt.status, ()
    one.ignored = one.status in BAD and attempt.tolerated
    if one.status == "changed":
        parts = attempt.result.items or [attempt.result]
        one.notified = tuple(dict.fromkeys(str(name) for part in parts for name in part.notifications))


def _notifications_for(task: Any) -> tuple[str, ...]:
    names: list[Any] = []
    for holder in (task, *lineage(internals.parent(task))):
        if isinstance(holder, Handler):
            topics = [holder.listen] if isinstance(holder.listen, str) else holder.listen or ()
            names += holder.name, holder.get_name(), holder.get_name(include_role_fqcn=False), *topics
    return tuple(dict.fromkeys(map(str, filter(None, names))))
