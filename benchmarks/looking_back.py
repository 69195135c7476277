"""What looking at earlier tasks costs, and keeping them."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import yaml

from benchmarks import jobs
from benchmarks.processes import Script
from benchmarks.projects import ARGS, GOOD_VALUE, VARIABLE, Project, generate, own_port
from benchmarks.table import Row, in_turns
from playscope_engine.api.protocol import QUIT_CODE

_TASKS = 100


def rows(folder: Path, rounds: int) -> Iterator[Row]:
    project = generate(folder / "failing", hosts=1, tasks=_TASKS, failing=True)
    (samples,) = in_turns(rounds, partial(_look_back, project))
    ran, looked, edited = ([sample[part] for sample in samples] for part in range(3))
    step = [seconds / _TASKS for seconds in ran]
    yield Row(f"`goto` back over {_TASKS} tasks, then `why`", "running one task", looked, step, 3, "ms")
    yield Row(f"the first `set`, which finds {_TASKS} tasks that used it", "running them", edited, ran, 1)
    few, many = (_with_results(folder / str(tasks), tasks) for tasks in (20, 200))
    theirs, ours = in_turns(rounds, partial(jobs.in_tui, few), partial(jobs.in_tui, many))
    yield Row.of_memory("peak memory with 200 results of 1 MB, in the TUI", "20 of them", ours, theirs, 2)


def _look_back(project: Project) -> tuple[float, float, float]:
    with Script(project, ARGS) as script:
        times = [time.perf_counter()]
        script.require("stop" in script.ask("continue"), "the failure")
        times.append(time.perf_counter())
        script.require(script.ask("goto 1")["stop"]["reason"] == "past", "the first task")
        script.require(script.ask(f"why {VARIABLE}")["value"] == own_port(project.hosts[0]), "its value")
        times.append(time.perf_counter())
        script.require(len(script.ask(f"set {GOOD_VALUE}")["used_by"]) == _TASKS + 1, "every task as a user")
        times.append(time.perf_counter())
        script.ask("quit")
        script.finish(QUIT_CODE)
    return times[1] - times[0], times[2] - times[1], times[3] - times[2]


def _with_results(folder: Path, tasks: int) -> Project:
    """Ansible itself keeps none of them, and prints none."""
    project = generate(folder, hosts=1, tasks=tasks)
    (folder / "action_plugins").mkdir()
    (folder / "action_plugins" / "large.py").write_text(
        "from ansible.plugins.action import ActionBase\n\n\nclass ActionModule(ActionBase):\n"
        "    def run(self, tmp=None, task_vars=None):\n        return {'text': 'x' * 1_000_000}\n"
    )
    play = {"hosts": "all", "gather_facts": False, "tasks": [{"large": None} for _ in range(tasks)]}
    (folder / "site.yml").write_text(yaml.safe_dump([play]))
    return project
