"""Inside a worker, where a result is a plain dict before 2.21."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleError

from playscope_engine.bridge.compat.eras import TAGGED, UNIFIED, imported
from playscope_engine.bridge.compat.results import ITEMS_SO_FAR, Result, registered_names

# From 2.19 each worker leads a process group of its own.
WORKERS_SHARE_OUR_GROUP = not TAGGED


def _task_context() -> Any:
    return imported("ansible._internal._task", "TaskContext").current()


def failure_in_worker(message: str) -> Any:
    if not UNIFIED:
        return {"failed": True, "changed": False, "msg": message}
    return imported("ansible._internal._task", "UnifiedTaskResult").create_from_action_exception(
        AnsibleError(message)
    )


def keep_items_of_broken_loop(executor: Any, result: Any, parts: list[Any]) -> None:
    """Before 2.19 an error in one item ends the loop, with a result that says nothing of any item."""
    if TAGGED or "results" in result:
        return
    variables = executor._job_vars
    if executor._task.loop and variables.get("ansible_loop_var") in variables:
        names = ("ansible_loop_var", "ansible_index_var", "ansible_loop")
        own = (*names, *(variables.get(name) for name in names[:2]))
        result[ITEMS_SO_FAR] = [
            *parts,
            {**result, **{name: variables[name] for name in own if name in variables}},
        ]


def count_as_changed(part: Any) -> bool:
    """Whether that has made a difference."""
    if (part.skipped or part.changed) if UNIFIED else (part.get("skipped") or part.get("changed")):
        return False
    if UNIFIED:
        part.changed = True
    else:
        part["changed"] = True
    return True


def reuse_in_worker(executor: Any, kept: Result) -> Any:
    """Give an earlier attempt's item as this one's, with what it set for the items after it."""
    facts = {
        name: value
        for level, written, delegate in kept.facts_written()
        if not delegate
        for name, value in written.items()
    }
    # Ansible reads these back from the item's task, which only running it would have templated.
    task = executor._task
    task.no_log, task.run_once, task.action = kept.no_log, kept.task.run_once, kept.task.action
    if UNIFIED:
        _task_context().update_task_vars(facts)
        _task_context()._record_result(kept.part)
    else:
        executor._job_vars.update(facts, **dict.fromkeys(registered_names(executor._task), kept.part))
    return kept.part
