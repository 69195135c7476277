"""What we do inside Ansible's workers: cancelling, and taking an earlier attempt into account."""

from __future__ import annotations

import contextlib
import gc
import os
import signal
import subprocess
from dataclasses import dataclass, field
from typing import Any

from ansible.errors import AnsibleError
from ansible.executor.task_executor import TaskExecutor
from ansible.template import Templar

from playscope_engine import interrupts
from playscope_engine.bridge import compat
from playscope_engine.bridge.compat import Result
from playscope_engine.bridge.patching import Hook, around
from playscope_engine.bridge.project import details
from playscope_engine.tasks import BAD

CANCELLED = "Cancelled on the controller. The process on the host may live on."


@dataclass
class Carried:
    """What dropped attempts leave to the next one."""

    # A change was made, by the task or by these loop items.
    changed: bool = False
    changed_items: list[Any] = field(default_factory=list)
    # Loop items that are not run again, each with its result.
    kept: list[tuple[Any, Result]] = field(default_factory=list)

    def then(self, dropped: Result, keep_good_items: bool, forget: bool) -> Carried:
        parts = [
            (next(iter(details.item_of(None, part.data).variables.values()), None), part)
            for part in dropped.items
        ]
        kept = [(item, part) for item, part in parts if keep_good_items and part.status not in BAD]
        if forget:
            return Carried(kept=kept)
        items = [item for item, part in parts if part.status == "changed" and item not in self.changed_items]
        return Carried(
            self.changed or bool(items) or dropped.status == "changed", self.changed_items + items, kept
        )


# Set before the fork, for the worker that is about to start.
carried = Carried()
# In a worker: the results of the loop items so far.
_parts: list[Any] = []


def warm_up(loader: Any) -> None:
    """Unless the controller has met a template, every worker would build Jinja's lexer anew."""
    # What is wrong with the user's Jinja settings is for a task to report.
    with contextlib.suppress(Exception):
        Templar(loader=loader, variables={"one": 1}).template(compat.trusted("{{ one }}."))


def install() -> None:
    around(TaskExecutor, "run")(_run)
    around(TaskExecutor, "_execute")(_execute)
    around(TaskExecutor, "_get_loop_items")(_get_loop_items)


def _run(original: Hook, executor: Any) -> Any:
    result = original(executor)
    if carried.changed:
        compat.count_as_changed(result)
    compat.keep_items_of_broken_loop(executor, result, _parts)
    return result


def _execute(original: Hook, executor: Any, *args: Any, **kwargs: Any) -> Any:
    """Runs the task once, or one item of its loop."""
    _parts.append(_attempt(original, executor, *args, **kwargs))
    return _parts[-1]


def _attempt(original: Hook, executor: Any, *args: Any, **kwargs: Any) -> Any:
    item = compat.current_item(executor) if carried.kept or carried.changed_items else ()
    for index, (kept_item, result) in enumerate(carried.kept):
        if item == (kept_item,):
            del carried.kept[index]
            return compat.reuse_in_worker(executor, result)
    try:
        with interrupts.interruptible():
            if interrupts.signalled:
                raise interrupts.Interrupted
            result = original(executor, *args, **kwargs)
    except interrupts.Interrupted:
        _end_children()
        return compat.failure_in_worker(CANCELLED)
    if item and item[0] in carried.changed_items:
        compat.count_as_changed(result)
    return result


def _get_loop_items(original: Hook, executor: Any) -> Any:
    try:
        with interrupts.interruptible():
            return original(executor)
    except interrupts.Interrupted:
        _end_children()
        raise AnsibleError(CANCELLED) from None


def _end_children() -> None:
    """The ssh client, or a local module with what it started."""
    if os.getpgrp() == os.getpid():
        before = signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.killpg(0, signal.SIGTERM)
        signal.signal(signal.SIGTERM, before)
        return
    # Before 2.19 a worker shares its process group with the whole run.
    for child in gc.get_objects():
        if type(child) is subprocess.Popen:
            with contextlib.suppress(OSError):
                child.terminate()
