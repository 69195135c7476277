"""Making the writes of `set_fact`, `include_vars`, `add_host` and `group_by` through Ansible's own code."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, cast

from playscope_engine.bridge.compat import Result, internals, simulation
from playscope_engine.bridge.origins.journal import Writing
from playscope_engine.bridge.project import details
from playscope_engine.bridge.project.predictor import Predictor
from playscope_engine.bridge.project.project_target import ProjectTarget
from playscope_engine.bridge.project.walk import Visit
from playscope_engine.bridge.readonly.looking import looking
from playscope_engine.model.layers import Layer, Variables
from playscope_engine.model.scope import Deferred, TemplateProblem
from playscope_engine.model.tasks import CHANGES_HOSTS, short_name


def result_of(visit: Visit, predictor: Predictor, args: Mapping[str, Any]) -> dict[str, Any] | None:
    """With these templated arguments. None if the task would fail."""
    task = internals.copy_task(visit.task)
    task.args = {
        name: value for name, value in args.items() if not str(value).startswith("__omit_place_holder__")
    }
    name, scope = short_name(task.action), predictor.scope
    try:
        result: dict[str, Any] = scope.run(
            lambda templar: simulation.run_action(name, task, templar, scope.variables)
        )
    except (TemplateProblem, Deferred):
        return None
    result["no_log"] = result.get("_ansible_no_log") or details.is_no_log(scope, task)
    return None if result.get("failed") else result


def write(target: ProjectTarget, visit: Visit, host: str, result: dict[str, Any]) -> None:
    """The journal sees it as it does in a run, and notes the task and the files."""
    task, origins, action = visit.task, target.origins, short_name(visit.task.action)
    info, facts = origins.tasks.info(task, visit.play), result.get("ansible_facts", {})

    def added_by(host: str, data: Variables) -> Layer:
        layer = origins.journal.layer("inventory-host", info, info.name, data)
        return replace(layer, secret=bool(result["no_log"]), templates=task.args)

    if action in CHANGES_HOSTS:
        origins.added_by = added_by
        with looking():
            simulation.change_inventory(target.inventory, host, result)
        return
    level = action.replace("_", "-")
    stand_in = SimpleNamespace(
        task=task,
        host=SimpleNamespace(name=host),
        data=result,
        no_log=bool(result["no_log"]),
        items=[],
        facts_written=lambda: [(level, facts, None)],
    )
    writing = Writing(cast(Result, stand_in), info, info.name, task.args)
    origins.journal.note_secrets(writing.result)
    origins.journal.writing = writing
    try:
        with looking():
            if action == "set_fact":
                target.manager.set_nonpersistent_facts(host, dict(facts))
            else:
                for name, value in facts.items():
                    target.manager.set_host_variable(host, name, value)
    finally:
        origins.journal.writing = None
