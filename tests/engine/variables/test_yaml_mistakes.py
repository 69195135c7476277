"""A mistake in a file of variables is reported with its file and line."""

import pytest

from support.project import ARGS

PLAY = "- {hosts: web1, gather_facts: false, vars_files: [more.yml], tasks: [debug: {}]}"


@pytest.mark.parametrize("file", ["group_vars/web.yml", "host_vars/web1/main.yml", "more.yml"])
def test_the_place_is_named_with_and_without_a_run(make_project, file):
    project = make_project({"site.yml": PLAY, "more.yml": "", file: "good: 1\nalso: 2\nbad: a: b\n"})
    asked = project.playscope(f"why good --host web1 {ARGS}")
    assert asked.returncode != 0
    assert f"{file}:3" in asked.stdout + asked.stderr
    run = project.playscope(f"run --script - {ARGS}", "continue\n")
    assert run.returncode == 4
    assert f"The mistake in the YAML is at {file}:3." in run.stdout + run.stderr
