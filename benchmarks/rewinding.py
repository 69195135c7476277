"""What going back costs."""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks.processes import Script
from benchmarks.projects import ARGS, generate
from benchmarks.table import Row
from playscope_engine.api.protocol import QUIT_CODE

_TASKS = 100


def rows(folder: Path, rounds: int) -> Iterator[Row]:
    """Each round has to run the tasks again, so the two jobs keep their order."""
    project = generate(folder, hosts=2, tasks=_TASKS + 1)
    playbook = project.root / "site.yml"
    plays = yaml.safe_load(playbook.read_text())
    for number, task in enumerate(plays[0]["tasks"]):
        task["register"] = f"result{number}"
    playbook.write_text(yaml.safe_dump(plays))
    steps, rewinds = [], []
    with Script(project, ARGS) as script:
        script.ask(f"break Task {_TASKS}")
        for _ in range(rounds):
            script.ask("continue")
            steps.append(_until_stop(script, "step", f"Task {_TASKS + 1}"))
            rewinds.append(_until_stop(script, "rewind Task 1", "Task 1"))
        script.ask("quit")
        script.finish(QUIT_CODE)
    yield Row(
        f"`rewind` by {_TASKS} tasks that register, on 2 hosts, until its stop",
        "a `step`",
        rewinds,
        steps,
        3,
        "ms",
    )


def _until_stop(script: Script, line: str, task: str) -> float:
    began = time.perf_counter()
    stop = script.ask(line)["stop"]
    seconds = time.perf_counter() - began
    script.require(stop["task"] == task, f"a stop before {task}")
    return seconds
