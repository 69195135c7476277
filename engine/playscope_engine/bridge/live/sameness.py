"""Whether a task would hand a host the same as it did in an earlier run. No host is contacted to tell."""

from __future__ import annotations

import uuid
from collections.abc import Mapping
from typing import Any

from playscope_engine.api.errors import CommandError
from playscope_engine.bridge.compat import internals
from playscope_engine.bridge.live import task_inputs
from playscope_engine.bridge.live.attempts import Attempt
from playscope_engine.bridge.live.debugger import Debugger
from playscope_engine.bridge.project import details
from playscope_engine.model.finished_tasks import AsWritten, FinishedTask
from playscope_engine.model.inputs import address_of, digest
from playscope_engine.model.tasks import BAD
from playscope_engine.model.values import text_of


class Sameness:
    def __init__(self, debugger: Debugger, silenced: set[str]) -> None:
        """Callbacks hear nothing of the tasks whose ids are in `silenced`."""
        self._run = debugger.run
        self._held_results = debugger.held_results
        self._silenced = silenced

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
        if not old:
            return []
        run, batch = self._run, self._run.batch
        blocked, attempts, task_id = dict(internals.blocked_hosts(batch.strategy)), [], str(uuid.uuid4())
        self._silenced.add(task_id)
        try:
            for name, finished in old.items():
                host, own = run.target.inventory.get_host(name), batch.at[name]
                copy = internals.copy_task(run.origins.tasks.edited(own))
                internals.set_uuid(copy, task_id)
                attempt = Attempt(host, copy, run.target.info(task), batch.play_context, copy.run_once)
                attempt.is_trial, attempt.reusing = True, finished
                self._held_results.launch(attempt, copy, run.target.fresh_variables(host, own))
                attempts.append(attempt)
            for attempt in attempts:
                while attempt.result is None and not attempt.worker.exitcode:
                    self._held_results.wait_a_moment(serving=False)
        finally:
            for attempt in attempts:
                key = attempt.host.name, task_id
                del batch.attempts[key], internals.queued_tasks(batch.strategy)[key]
                internals.expect_one_result_less(batch.strategy)
            internals.blocked_hosts(batch.strategy).clear()
            internals.blocked_hosts(batch.strategy).update(blocked)
        return attempts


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
