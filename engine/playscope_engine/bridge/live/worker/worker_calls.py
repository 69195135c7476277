"""Standing between a worker and its action: to describe each call, and to answer it with an old result."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ansible.errors import AnsibleError

from playscope_engine.bridge import compat, hooks
from playscope_engine.bridge.compat import actions
from playscope_engine.bridge.hooks import Function
from playscope_engine.bridge.live.attempts import Attempt
from playscope_engine.bridge.live.listener import Listener
from playscope_engine.bridge.live.live_target import LiveTarget
from playscope_engine.bridge.live.worker import task_inputs, workers
from playscope_engine.bridge.live.worker.attachments import Attachments
from playscope_engine.model.inputs import Inputs, stays_on_controller
from playscope_engine.model.tasks import short_name


@dataclass
class _Report:
    """From a worker, with the message that brings its result."""

    attempt: int
    inputs: dict[int, Inputs] = field(default_factory=dict)
    # Why the old result does not stand.
    difference: str | None = None
    notifies_again: bool = False


class WorkerCalls(Listener):
    def __init__(self, with_texts: bool) -> None:
        self._with_texts = with_texts
        # Set before the fork, for the worker that is about to start.
        self._attempt: Attempt | None = None
        self._report = _Report(0)
        self._is_complete = False
        # In the controller: by the attempt's id, and of each host's dropped attempt.
        self._arrived: dict[int, _Report] = {}
        self._dropped: dict[str, list[Inputs]] = {}

    def install(self, attachments: Attachments) -> None:
        hooks.wrap("TaskExecutor._get_action_handler_with_module_context", self._get_action)
        hooks.wrap("TaskExecutor.run", self._run_task)
        attachments.add(self._take_report, self._receive)

    def starting(self, target: LiveTarget, attempt: Attempt) -> None:
        self._attempt, self._report = attempt, _Report(id(attempt))

    def dropped(self, target: LiveTarget, attempt: Attempt) -> None:
        self._dropped[attempt.host.name] = attempt.inputs

    def finished(self, target: LiveTarget, attempt: Attempt) -> None:
        report = self._arrived.pop(id(attempt), None) or _Report(0)
        for one in report.inputs.values():
            # A recording keeps them, and many hosts are sent the same file.
            one.texts = one.texts and list(map(sys.intern, one.texts))
        dropped = self._dropped.pop(attempt.host.name, [])
        kept = {index for index, item in enumerate(attempt.earlier.items) if item.kept}
        inputs = {one.index: one for one in dropped if one.index in kept} | report.inputs
        attempt.inputs, attempt.difference = [inputs[index] for index in sorted(inputs)], report.difference
        attempt.notifies_again = report.notifies_again

    def _run_task(self, original: Function, executor: Any) -> Any:
        result = original(executor)
        if self._attempt and self._attempt.unhandled:
            changed = set(self._attempt.unhandled)
            if any(one.destination in changed for one in self._report.inputs.values()):
                self._report.notifies_again = compat.count_as_changed(result)
        self._is_complete = bool(self._report.inputs or self._report.difference)
        return result

    def _take_report(self) -> _Report | None:
        is_complete, self._is_complete = self._is_complete, False
        return self._report if is_complete else None

    def _receive(self, report: _Report) -> None:
        self._arrived[report.attempt] = report

    def _get_action(self, original: Function, executor: Any, *args: Any, **kwargs: Any) -> Any:
        action, context = original(executor, *args, **kwargs)
        attempt, name = self._attempt, actions.task_of(action).action
        if attempt and (attempt.reusing or not (attempt.is_trial or stays_on_controller(name))):
            if short_name(name) in task_inputs.RENDERING:
                # What it sends is known only once it has been rendered.
                actions.on_inner_action(action, lambda inner: self._intercept(action, inner))
                # It would first make a folder on the host, which the inner action also does for itself.
                action.TRANSFERS_FILES &= not attempt.reusing
            else:
                self._intercept(action, action)
        return action, context

    def _intercept(self, action: Any, sender: Any) -> None:
        run = sender.run
        rendered = None if sender is action else actions.task_of(sender).args.get("src")

        def intercepted(*args: Any, **kwargs: Any) -> Any:
            return self._call(action, rendered, kwargs["task_vars"], lambda: run(*args, **kwargs))

        sender.run = intercepted

    def _call(
        self, action: Any, rendered: str | None, variables: Mapping[str, Any], run: Callable[[], Any]
    ) -> Any:
        assert self._attempt
        report, task, index = self._report, actions.task_of(action), workers.item_index()
        is_retry = index in report.inputs
        # Only at the first try, since an action may change its arguments as it runs.
        if not is_retry:
            report.inputs[index] = task_inputs.describe(action, variables, index, rendered, self._with_texts)
        inputs, old = report.inputs[index], self._attempt.reusing
        if old and not report.difference:
            report.difference = "its old result does not satisfy `until`" if is_retry else old.differs(inputs)
        if old and not report.difference:
            # The old result is that of the job's end, and of the last try.
            task.async_val, result = 0, old.result_of(index)
            task.until = [True] if old.has_failed else task.until
            task.ignore_errors = old.ignored or task.ignore_errors
        elif self._attempt.is_trial:
            raise AnsibleError("only looked at")
        else:
            result = run()
        if isinstance(result, Mapping) and not task.async_val:
            failed = result.get("failed", result.get("rc") not in (None, 0, "0"))
            inputs.changed = bool(result.get("changed")) if task.changed_when else None
            inputs.failed = bool(failed) if task.failed_when else None
        return result
