"""An ansible-core outside the supported range."""

import subprocess

import pytest

from support.project import ARGS, PLAYSCOPE, PYTHON, ansible_version

SITE = {"site.yml": "- {hosts: web1, gather_facts: false, tasks: [{debug: {msg: SAY ran}}]}"}


def claiming(make_project, version, damage=""):
    """A project whose Python says that the real ansible-core has another version."""
    customize = f"import ansible.release\nansible.release.__version__ = {version!r}\n{damage}"
    project = make_project({**SITE, "site/sitecustomize.py": customize})
    wrapper = f'#!/bin/sh\nPYTHONPATH="{project.root}/site" exec "{PYTHON}" "$@"\n'
    project.write({"python": wrapper})
    return project


def run_with(project, python):
    return project.run([*PLAYSCOPE, "run", "--no-stop", "--python", str(python), *ARGS.split()])


def our_lines(done):
    return [line for line in done.stderr.splitlines() if "ansible-core" in line]


def test_an_older_one_is_refused_in_one_line(make_project):
    done = run_with(claiming(make_project, "2.15.13"), "./python")
    assert (done.returncode, done.stdout) == (1, "")
    assert len(done.stderr.splitlines()) == 1
    assert "2.15.13 is too old" in done.stderr


def test_a_python_without_one_is_refused(make_project, tmp_path):
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    done = run_with(make_project(SITE), tmp_path / "bare/bin/python")
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "has no ansible-core" in done.stderr


@pytest.fixture
def newest():
    if ansible_version() < (2, 21):
        pytest.skip("only the newest ansible-core can pass for a newer one")


def test_a_newer_one_runs_with_a_warning(make_project, newest):
    done = run_with(claiming(make_project, "2.99.0"), "./python")
    assert (done.returncode, "SAY ran" in done.stdout) == (0, True)
    assert "newer than" in our_lines(done)[0]


def test_a_newer_one_without_the_hooks_is_refused_before_any_task(make_project):
    damage = "import ansible.plugins.strategy as s\ndel s.StrategyBase._process_pending_results"
    done = run_with(claiming(make_project, "2.99.0", damage), "./python")
    assert (done.returncode, done.stdout) == (1, "")
    assert "lacks what playscope hooks into" in our_lines(done)[0]
    assert "Traceback" not in done.stderr


def test_a_merge_under_an_unknown_label_shows_as_unknown(make_project):
    relabel = (
        "from ansible.vars.manager import VariableManager\n"
        "code = VariableManager.get_vars.__code__\n"
        "labels = tuple('brand new' if one == 'play vars' else one for one in code.co_consts)\n"
        "VariableManager.get_vars.__code__ = code.replace(co_consts=labels)"
    )
    project = claiming(make_project, "{}.{}.0".format(*ansible_version()), relabel)
    project.write({"site.yml": "- {hosts: web1, vars: {port: 2}}", "host_vars/web1.yml": "port: 1"})
    done = project.run([*PLAYSCOPE, "why", "port", "--host", "web1", "--python", "./python", *ARGS.split()])
    assert done.returncode == 0, done.stderr
    assert "unknown level" in done.stdout
    assert "'brand new', whose level playscope does not know" in done.stdout + done.stderr
