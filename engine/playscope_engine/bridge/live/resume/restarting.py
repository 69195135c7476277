"""`restart`: keeping this run's results, and handing them to the runner that takes its place."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from playscope_engine.api.requests import RestartAnswer
from playscope_engine.bridge.live.attempts import Attempt
from playscope_engine.bridge.live.debugger import Debugger
from playscope_engine.bridge.live.listener import Listener, Rewound
from playscope_engine.bridge.live.live_target import LiveTarget
from playscope_engine.bridge.live.resume.given_answers import GivenAnswers
from playscope_engine.model.edits import EditPoint
from playscope_engine.model.finished_tasks import FinishedTask, FinishedTasks, packed_results
from playscope_engine.model.naming import TaskName
from playscope_engine.model.sources import Sources
from playscope_engine.model.tasks import short_name
from playscope_engine.session.registry import command
from playscope_engine.session.request import Request

if TYPE_CHECKING:
    from playscope_engine.bridge.live.resume.resuming import Resuming

MAX_RESULT_BYTES = 128 * 2**20


class Restarting(Listener):
    def __init__(self, debugger: Debugger, answers: dict[str, list[Any]], resuming: Resuming | None) -> None:
        self._run = debugger.run
        self._held_results = debugger.held_results
        self._answers = GivenAnswers(answers)
        self._answers.install()
        self._resuming = resuming
        self._hosts: defaultdict[str, FinishedTasks] = defaultdict(FinishedTasks)
        self._newest: dict[str, FinishedTask] = {}
        self._bytes = 0
        # Those of an earlier runner that belong to a task. An exported script must find its way there.
        self._unplaced = [edit for edit in self._run.session.edits.log if edit.made_at and edit.task]

    def reached(self, target: LiveTarget, task: Any, hosts: list[str]) -> None:
        for edit in [one for one in self._unplaced if one.task and one.task.key == target.info(task).key]:
            self._unplaced.remove(edit)
            index = len(self._run.session.edits.history) - 1
            edit.made_at = EditPoint(index, hosts[0], after=False, failed=False, redos=0)

    def finished(self, target: LiveTarget, attempt: Attempt) -> None:
        if attempt.is_trial:
            return
        one = self._newest[attempt.host.name] = FinishedTask(attempt.info, attempt.status, attempt.tolerated)
        one.ignored = bool(attempt.reusing and attempt.reusing.ignored)
        one.more_handlers = target.has_more_handlers(attempt)
        one.number = len(self._run.session.passes.of(attempt.host.name)) if self._run.session.passes else 0
        self._hosts[attempt.host.name].add(one)
        if attempt.inputs and self._bytes > MAX_RESULT_BYTES:
            one.repeated_because = f"a session keeps only {MAX_RESULT_BYTES >> 20} MiB of results"
        elif attempt.inputs and not attempt.problem:
            delivered = attempt.delivered()
            one.results = packed_results(
                (data for _, data in delivered.items) if delivered.items else [delivered.data]
            )
            one.inputs, one.items = (
                [replace(call, texts=None) for call in attempt.inputs],
                len(delivered.items),
            )
            one.has_changed_item = any(status == "changed" for status, _ in delivered.items)
            self._bytes += len(one.results)

    def accepted(self, target: LiveTarget, attempt: Attempt) -> None:
        if attempt.ignored and (one := self._newest.get(attempt.host.name)):
            one.ignored = True

    def rewound(self, target: LiveTarget, hosts: Mapping[str, Rewound]) -> None:
        for host, rewound in hosts.items():
            if rewound.repeats:
                later = {one for one in self._hosts[host].in_order() if one.number > rewound.passes}
                self._hosts[host].drop(later, rewound.forgets)

    @command("restart")
    def _restart(self, request: Request) -> RestartAnswer:
        # Imported only now, so that other runs do not pay for it.
        from playscope_engine.model.unhandled_changes import UnhandledChanges
        from playscope_engine.session.handover import Handover

        # Without lockstep, other hosts' tasks may be in flight at a stop.
        while request.session.is_stopped and self._run.batch.running:
            self._held_results.wait_a_moment(serving=False)
        unhandled = UnhandledChanges(self._hosts)
        remaining = self._resuming.remaining if self._resuming else {}
        if self._resuming and not self._resuming.refusal:
            unhandled.extend(self._resuming.unhandled)
        finished = {
            host: [
                replace(one, is_limit=False)
                for one in (*self._hosts[host].in_order(), *remaining.get(host, ()))
            ]
            for host in {*self._hosts, *remaining}
        }
        if request.text:
            for one in _limits(request, finished):
                one.is_limit = True
        return {"handover": Handover(finished, unhandled, self._answers.all).packed(request.session)}


def _limits(request: Request, finished: dict[str, list[FinishedTask]]) -> list[FinishedTask]:
    """Each host's first pass of TASK. There is none of a task that is still to come."""
    name, target, passes = TaskName(request.text), request.session.target, request.session.passes
    sources, ids = target.sources if target else Sources(), set()
    if passes and target:
        for host in [request.host] if name.number is not None else finished:
            tasks = [one.task for one in passes.of(host)]
            found = name.find(tasks, sources) if name.number is not None else name.matches(tasks, sources)
            # A meta task has no result, so the task after it is the first that is not reused.
            later = tasks[next(iter(found), len(tasks)) :]
            ids |= {next((one.id for one in later if short_name(one.action) != "meta"), None)}
    limits = []
    for old in finished.values():
        named = name.matches([one.task for one in old], sources) if name.number is None else ()
        places = [*named, *(place for place, one in enumerate(old) if one.task.id in ids)]
        limits += [old[min(places)]] if places else []
    if not (limits or ids - {None}) and (name.number is None or not target):
        name.find([*target.known_tasks()] if target else [], sources)
    return limits
