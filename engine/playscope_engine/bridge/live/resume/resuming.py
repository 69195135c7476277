"""Resuming: host by host, an earlier run's results stand for the tasks that are the same now."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ansible import constants
from ansible.utils.display import Display

from playscope_engine.api.protocol import Json
from playscope_engine.api.wording import count, some
from playscope_engine.bridge.compat import internals
from playscope_engine.bridge.live.attempts import Attempt
from playscope_engine.bridge.live.listener import Listener, Rewound
from playscope_engine.bridge.live.live_target import LiveTarget
from playscope_engine.bridge.live.resume.sameness import Sameness
from playscope_engine.bridge.live.run import Run
from playscope_engine.bridge.live.trials import Trials
from playscope_engine.bridge.live.worker import task_inputs
from playscope_engine.bridge.project.tasks import is_meta, runs_for_one
from playscope_engine.model.finished_tasks import FinishedTask, key_of, next_like
from playscope_engine.model.inputs import stays_on_controller
from playscope_engine.model.stops import Stop
from playscope_engine.model.tasks import BAD, TaskInfo
from playscope_engine.model.unhandled_changes import UnhandledChanges


@dataclass
class _Verdict:
    task_id: str
    # Of the task's old pass, if the host's later tasks may still be reused.
    place: int | None = None
    # Why the task runs for real.
    because: str | None = None


class Resuming(Listener):
    def __init__(
        self, run: Run, trials: Trials, earlier: dict[str, list[FinishedTask]], unhandled: UnhandledChanges
    ) -> None:
        # By host: what it has not come to yet. A host leaves once a task that differs has started on it.
        self.remaining = earlier
        self.unhandled = unhandled
        # For the first stop, or else for the log.
        self.notes: list[str] = []
        # Why no result counts.
        self.refusal: str | None = None
        self._run = run
        self._sameness = Sameness(run, trials)
        self._ever_seen = set(earlier)
        self._verdicts: dict[str, _Verdict] = {}
        self._told: set[str] = set()
        self._reused: set[str] = set()
        self._notifying_again: set[str] = set()
        self._has_reported = False

    def reached(self, target: LiveTarget, task: Any, hosts: list[str]) -> None:
        if is_meta(task) or (self._has_reported and not self.remaining):
            return
        info = target.info(task)
        judged = hosts[:1] if target.batch.strategy.in_lockstep and runs_for_one(task) else hosts
        verdicts = {host: self._match(host, info) for host in judged}
        to_compare = {
            host: self.remaining[host][verdict.place]
            for host, verdict in verdicts.items()
            if verdict.place is not None and not (verdict.because or stays_on_controller(info.action))
        }
        # Until they are compared, so that a fault of ours lets nothing pass as done.
        self._verdicts |= {host: _Verdict(info.id, None, "it could not be compared") for host in judged}
        for host, difference in self._sameness.differences(task, to_compare).items():
            verdicts[host] = _Verdict(info.id, None, difference)
        if verdicts[hosts[0]].place is None:
            # What one host runs for all is a task of each.
            verdicts = dict.fromkeys(hosts, verdicts[hosts[0]]) | verdicts
        self._verdicts |= verdicts
        self._report(target, info, {host: one for host, one in verdicts.items() if one.because})

    def _match(self, host: str, task: TaskInfo) -> _Verdict:
        if self.refusal or host not in self._ever_seen:
            return _Verdict(task.id, None, self.refusal or "the host had run no task")
        finished = self.remaining.get(host)
        if finished is None:
            return _Verdict(task.id, None, "an earlier task has run")
        place = next_like(task, finished)
        old = None if place is None else finished[place]
        if old and key_of(old.task) == key_of(task):
            if old.is_limit:
                return self._limit_reached(task)
            if not old.is_accepted:
                return _Verdict(
                    task.id, None, "it failed" if old.status == "failed" else "the host was unreachable"
                )
            return _Verdict(task.id, place, old.repeated_because or _left_on_another_controller(old))
        if not finished:
            return _Verdict(task.id, None, "the earlier run did not finish it")
        if old and any(key_of(one.task) == key_of(task) for one in finished):
            if old.is_limit:
                return self._limit_reached(task)
            return _Verdict(task.id, None, f"{old.task.name} failed before it")
        return _Verdict(task.id, None, "it is new, or has moved")

    def _limit_reached(self, task: TaskInfo) -> _Verdict:
        """The hosts of this play each come to it themselves, also in a later batch."""
        in_play = set(internals.play_hosts(self._run.batch.strategy))
        for host in self.remaining.keys() - in_play:
            del self.remaining[host]
        return _Verdict(task.id, None, "`restart` was told to reuse no further")

    def _report(self, target: LiveTarget, task: TaskInfo, running: dict[str, _Verdict]) -> None:
        by_cause: dict[str, list[str]] = {}
        for host in target.in_inventory_order(running):
            if host not in self._told and (host in self.remaining or not self._has_reported):
                by_cause.setdefault(str(running[host].because), []).append(host)
                self._told.update([host] if running[host].place is None else [])
        if not by_cause:
            return
        causes = "; and ".join(f"on {some(hosts)}, because {cause}" for cause, hosts in by_cause.items())
        sentence, session = f"{task.name} runs {causes}.", self._run.session
        notes = [sentence, *self._clean_ups(running)]
        if not self._has_reported:
            self._has_reported = True
            notes = [f"Reused {count(len(self._reused), 'task')}. {sentence}", *notes[1:], *self.notes]
        if session.rules.is_resuming and not session.rules.no_stop:
            hosts = target.in_inventory_order(running)
            session.rules.resume_stop = Stop("resume", "before", task, hosts, notes, because=notes[0])
        else:
            session.notice(" ".join(notes))

    def _clean_ups(self, running: dict[str, _Verdict]) -> list[str]:
        """What a `rescue` or `always` did after the failure, perhaps to the work that has been reused."""
        names: dict[str, None] = {}
        for host in running if self._reused else ():
            later = self.remaining.get(host)
            if later and not later[0].is_accepted:
                blocks = {one.id for one in later[0].task.enclosures}
                inside = (one for one in later if blocks & {block.id for block in one.task.enclosures})
                names |= {one.task.name: None for one in inside if one.status == "changed"}
        warning = f"After that failure, {some(names)} changed the host, and may have undone reused work."
        return [f"{warning} `restart TASK` runs from an earlier task."] if names else []

    def starting(self, target: LiveTarget, attempt: Attempt) -> None:
        host = attempt.host.name
        if attempt.queued.notify and not attempt.is_trial:
            attempt.unhandled = self.unhandled.of(host, attempt.info)
        if attempt.is_trial or not self.remaining:
            return
        verdict = self._verdicts.pop(host, None)
        if verdict is None or verdict.task_id != attempt.info.id:
            verdict = self._match(host, attempt.info)
        if attempt.is_skipped_by_user:
            self._told.discard(host)
        elif verdict.place is None or attempt.number > 1 or host not in self.remaining:
            for name in [host, *(name for name, one in self._verdicts.items() if one is verdict)]:
                self.remaining.pop(name, None)
        else:
            old = self.remaining[host][verdict.place]
            del self.remaining[host][: verdict.place + 1]
            attempt.reusing = None if verdict.because or stays_on_controller(attempt.info.action) else old

    def finished(self, target: LiveTarget, attempt: Attempt) -> None:
        host = attempt.host.name
        if attempt.difference and not attempt.is_trial:
            # An edit at the stop before it, or a value that is new each time.
            self.remaining.pop(host, None)
            self._run.session.notice(f"{attempt.info.name} has run on {host}, because {attempt.difference}.")
        if attempt.notifies_again and attempt.info.id not in self._notifying_again:
            self._notifying_again.add(attempt.info.id)
            self._run.session.notice(
                f"{attempt.info.name} counts as changed where the earlier run changed it, "
                "since its handlers have not run."
            )

    def accepted(self, target: LiveTarget, attempt: Attempt) -> None:
        if attempt.status not in BAD or attempt.tolerated:
            self.unhandled.move_past(attempt.host.name, attempt.info)
        if attempt.is_reused:
            self._reused.add(attempt.info.id)
            # Another program may be reading a callback's JSON.
            Display().display(
                f"reused: [{attempt.host.name}]",
                color=constants.COLOR_VERBOSE,
                stderr="json" in constants.DEFAULT_STDOUT_CALLBACK,
            )

    def rewound(self, target: LiveTarget, hosts: Mapping[str, Rewound]) -> None:
        for host in (host for host, kept in hosts.items() if kept.repeats):
            self.remaining.pop(host, None)

    def ended(self, code: int, stats: Json) -> None:
        if stats and not (self._has_reported or self._run.session.is_ending):
            summary = f"Reused {count(len(self._reused), 'task')}, and none had to run on a host."
            self._run.session.notice(" ".join([summary, *self.notes]))


def _left_on_another_controller(old: FinishedTask) -> str | None:
    if any(one.delegate and one.controller not in (None, task_inputs.this_machine()) for one in old.inputs):
        return "it was delegated to the controller, and that was another machine"
    return None
