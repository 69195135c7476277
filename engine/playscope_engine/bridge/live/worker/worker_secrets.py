"""Bringing the secrets that a worker comes upon, such as a hash that its task makes, to the controller."""

from __future__ import annotations

import os
from typing import Any

from playscope_engine.bridge import hooks
from playscope_engine.bridge.hooks import Function
from playscope_engine.bridge.live.listener import Listener
from playscope_engine.bridge.live.live_target import LiveTarget
from playscope_engine.bridge.live.worker.attachments import Attachments
from playscope_engine.bridge.origins.playbook import is_private
from playscope_engine.masking.runtime_taint import RuntimeTaint
from playscope_engine.masking.secrets import Secrets


class WorkerSecrets(Listener):
    def __init__(self, secrets: Secrets, derived: RuntimeTaint) -> None:
        self._secrets = secrets
        self._derived = derived
        # In a worker: how many of the secrets the controller has.
        self._shared: int | None = None

    def install(self, attachments: Attachments) -> None:
        os.register_at_fork(after_in_child=self._forked)
        attachments.add(self._take_new, self._secrets.add)
        hooks.wrap("ActionBase._get_diff_data", self._diff_of_file)
        hooks.wrap("ActionBase._execute_module", self._diff_of_module)

    def play_started(self, target: LiveTarget) -> None:
        """A private prompt may have given its default, or a hash of what was typed."""
        play = target.batch.play
        for prompt in play.vars_prompt or ():
            if is_private(prompt):
                self._secrets.add(play.vars.get(prompt.get("name")))

    def reached(self, target: LiveTarget, task: Any, hosts: list[str]) -> None:
        """Or each worker would decrypt the same values."""
        self._secrets.settle()

    def _forked(self) -> None:
        self._shared = len(self._secrets.texts)

    def _take_new(self) -> list[str] | None:
        if self._shared is None:
            return None
        self._secrets.settle()
        new = self._secrets.texts[self._shared :]
        self._shared += len(new)
        return new

    def _diff_of_file(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        diff = original(*args, **kwargs)
        self._study(diff)
        return diff

    def _diff_of_module(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        self._study(result.get("diff") if isinstance(result, dict) else None)
        return result

    def _study(self, diffs: Any) -> None:
        for diff in diffs if isinstance(diffs, list) else [diffs]:
            sides = [diff.get(side) for side in ("before", "after")] if isinstance(diff, dict) else []
            before, after = (_text(side) for side in sides or (None, None))
            if before and after:
                self._derived.compared(before, after)


def _text(side: Any) -> str:
    if isinstance(side, bytes):
        return side.decode(errors="replace")
    return side if isinstance(side, str) else ""
