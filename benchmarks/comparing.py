"""What a plan for a pull request costs."""

from __future__ import annotations

import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.processes import Cost, Terminal, WorkNotDone
from benchmarks.projects import ARGS, VARIABLE, Project, generate
from benchmarks.table import Row, in_turns

_GIT = ("git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")


def rows(folder: Path, rounds: int) -> Iterator[Row]:
    usual = _edited(folder / "usual", 20, 25)
    listed, planned = in_turns(rounds * 3, partial(_list_tasks, usual), partial(_plan, usual, []))
    yield Row.of_time(
        "`compare --rev`, 20 hosts × 25 tasks", "`ansible-playbook --list-tasks`", planned, listed, 3
    )
    lengths: list[int] = []
    projects = (_edited(folder / str(hosts), hosts, 5) for hosts in (100, 1000))
    few, many = in_turns(rounds, *(partial(_plan, project, lengths) for project in projects))
    if len(set(lengths)) != 1:
        raise WorkNotDone(f"`compare --rev`: expected answers of one length, not of {lengths} lines")
    yield Row.of_time(
        f"`compare --rev`, 1,000 hosts × 5 tasks, in the same {lengths[0]} lines", "100 hosts", many, few, 11
    )


def _edited(folder: Path, hosts: int, tasks: int) -> Project:
    """Since the last commit, a variable has changed for two of ten groups. Every task uses it."""
    project = generate(folder, hosts=hosts, tasks=tasks)
    for file in (folder / "host_vars").iterdir():
        file.write_text(file.read_text().replace(VARIABLE, "slot"))
    for words in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "As it was", "--no-gpg-sign")):
        subprocess.run([*_GIT, *words], cwd=folder, check=True)
    for group in ("rack0", "rack1"):
        (folder / f"group_vars/{group}.yml").write_text(f"{VARIABLE}: 8080\n")
    return project


def _list_tasks(project: Project) -> Cost:
    with Terminal(project, ["ansible-playbook", "--list-tasks", *ARGS]) as terminal:
        cost = terminal.finish()
        terminal.require(f"Task {project.tasks}" in terminal.output, "the last task")
        return cost


def _plan(project: Project, lengths: list[int]) -> Cost:
    with Terminal(project, ["playscope", "compare", "--rev", "HEAD", "--format", "text", *ARGS]) as terminal:
        cost = terminal.finish(1)
        summary = f"2 causes and {project.tasks} tasks, on {len(project.hosts) // 5} of"
        terminal.require(summary in terminal.output, f"the summary {summary!r}")
        lengths.append(terminal.output.count("\n"))
        return cost
