"""Whether a task would hand a host the same as it did in an earlier run. No host is contacted to tell."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from playscope_engine.api.errors import CommandError
from playscope_engine.bridge.compat import internals
from playscope_engine.bridge.live.attempts import Attempt
from playscope_engine.bridge.live.run import Run
from playscope_engine.bridge.live.trials import Trial, Trials
from playscope_engine.bridge.live.worker import task_inputs
from playscope_engine.bridge.project import details
from playscope_engine.model.finished_tasks import AsWritten, FinishedTask
from playscope_engine.model.inputs import address_of, digest
from playscope_engine.model.tasks import BAD
from playscope_engine.model.values import text_of


class Sameness:
    def __init__(self, run: Run, trials: Trials) -> None:
        self._run = run
        self._trials = trials

    def differences(self, task: Any, old: Mapping[str, FinishedTask]) -> dict[str, str]:
        """By host, for those on which it is not the same."""
        edited = self._run.origins.tasks.edited(task)
        found: dict[str, str | None] = {}
        for host, one in old.items():
            if one.written and (difference := self._difference_as_written(host, edited, one.written)):
                found[host] = difference
            elif self._is_plainly_the_same(host, edited, one):
                found[host] = None
        for attempt in self._rehearse(task, {host: one for host, one in old.items() if host not in found}):
            found[attempt.host.name] = _difference(attempt)
        return {host: difference for host, difference in found.items() if difference}

    def _is_plainly_the_same(self, host: str, task: Any, old: FinishedTask) -> bool:
        """Saves a worker where a look can tell. The worker that reuses the result compares once more."""
        is_plain = task.loop is None and not (task.failed_when or task.until or old.has_failed or old.items)
        if not is_plain or len(old.inputs) != 1 or task_inputs.may_send_files(task.action, task.args):
            return False
        scope = self._run.target.scope(host)
        args, environment = scope.look(task.args).value, scope.look(task.environment)
        connection = self._run.target.connection(scope)
        if not (connection and isinstance(args, Mapping)) or environment.deferred or environment.problem:
            return False
        return not old.differs(task_inputs.of_call(task, args, environment.value, connection))

    def _difference_as_written(self, host: str, task: Any, old: AsWritten) -> str | None:
        target = self._run.target
        scope = target.scope(host)
        address = address_of(target.connection(scope) or {})
        if old.address and address != old.address:
            return f"it ran at {old.address}, and the address is now {address}"
        if text_of(task.args, digest) != old.args:
            return "its arguments differ"
        for name, value in old.variables.items():
            if text_of(scope.variables.get(name), digest) != value:
                return f"the variable {name} differs"
        file = details.of(scope, task, target.loader).template_file
        try:
            if (target.source(file).text if file else None) != old.template:
                return "its template differs"
            has_same_keywords = all(
                target.source(name).text == text for name, text in old.keyword_files.items()
            )
        except CommandError:
            has_same_keywords = False
        has_keywords = any(task.environment or ()) or any(task.module_defaults or ()) or task.check_mode
        sends_files = not file and task_inputs.may_send_files(task.action, task.args)
        if sends_files or not has_same_keywords or (has_keywords and not old.keyword_files):
            return "the recording is from an earlier playscope, and lacks its files or keywords"
        return old.doubt

    def _rehearse(self, task: Any, old: Mapping[str, FinishedTask]) -> list[Attempt]:
        """Workers take the task as far as its action, which gives the old result or else does not run."""
        target, trials = self._run.target, []
        for name, finished in old.items():
            host, own = target.inventory.get_host(name), target.batch.at[name]
            copy = internals.copy_task(target.origins.tasks.edited(own))
            attempt = Attempt(host, copy, target.info(task), target.batch.play_context, copy.run_once)
            attempt.reusing = finished
            trials.append(Trial(attempt, partial(target.fresh_variables, host, own)))
        if trials:
            self._trials.run(trials)
        return [trial.attempt for trial in trials]


def _difference(attempt: Attempt) -> str | None:
    old = attempt.reusing
    assert old
    if attempt.result is None:
        return "it could not be compared"
    if attempt.difference:
        return attempt.difference
    if attempt.status in BAD and not (old.has_failed and (attempt.tolerated or old.ignored)):
        return "it failed" if old.has_failed else "it would fail with its old result"
    if attempt.inputs and (len(attempt.inputs), len(attempt.result.items)) != (len(old.inputs), old.items):
        return "its items differ"
    return None
