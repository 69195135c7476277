"""Resumed at a random task, a generated play ends as a plain run of the mended project does."""

import gzip
import random
import zlib
from collections import Counter

import pytest
import yaml

from support import plays
from support.console import Console
from support.project import ARGS


def generated(seed):
    play = plays.generate(seed, size=3, serial=2 if seed % 3 == 2 else None)
    # A failure that is rescued ends the reuse, and a task that runs twice changes nothing the second time.
    play.files = {name: text.replace("fail: null", "debug: null") for name, text in play.files.items()}
    return play


def writes(project):
    return Counter((project.root / "writes.log").read_text().split())


@pytest.mark.parametrize("seed", plays.SEEDS)
def test_a_resumed_run_equals_a_plain_one_and_repeats_nothing(make_project, seed):
    """The earlier run is killed before a random task, so that no task is left half done."""
    play = generated(seed)
    files = play.files | play.mended
    plain, project = make_project(files), make_project(files)
    expected = plain.plain()
    project.playscope(f"run --no-stop --record whole.playscope {ARGS}").check_returncode()

    lines = gzip.decompress((project.root / "whole.playscope").read_bytes()).splitlines(keepends=True)
    lines = [line for line in lines if not line.startswith(b'"')]
    cut = random.Random(seed).choice([n for n, line in enumerate(lines) if line.startswith(b'["visit"')][2:])
    text = b"".join(lines[:cut])
    (project.root / "run.playscope").write_bytes(gzip.compress(text + b'"%08x"\n' % zlib.crc32(text)))
    # The hosts as they were at that task.
    done = sum(line.startswith(b'["inputs"') for line in lines[:cut])
    log = (project.root / "writes.log").read_text().splitlines(keepends=True)
    (project.root / "writes.log").write_text("".join(log[:done]))
    for name in {line.strip() for line in log} - {line.strip() for line in log[:done]}:
        (project.root / "out" / name).unlink()

    resumed = project.debug(args=f"--resume run.playscope {ARGS}")
    assert resumed.first["reason"] == "resume"
    assert resumed.outcome == expected
    assert writes(project) == writes(plain)


@pytest.mark.parametrize("seed", plays.SEEDS)
def test_a_restart_at_the_failure_does_too(make_project, seed):
    play = generated(seed + 1)
    plain, project = make_project(play.files | play.mended), make_project(play.files)
    with Console(project) as console:
        assert console.do("continue")["stop"]["hosts"] == play.failing
        project.write(play.mended)
        assert console.do("restart")["stop"]["reason"] == "resume"
        ended = console.do("continue")["exit"]
    expected = plain.plain()
    assert ended == {"code": 0, "stats": expected.recap}
    assert (project.outcome(0, "").files, writes(project)) == (expected.files, writes(plain))


@pytest.mark.parametrize("seed", plays.SEEDS)
def test_no_handler_is_lost_where_a_restart_runs_tasks_again(make_project, seed):
    """A rescued failure ends the reuse. The tasks after it find their work done, but must notify alike."""
    play = plays.generate(seed, size=3)
    (site,) = yaml.safe_load(play.files["site.yml"])
    site["pre_tasks"] = [{"block": [{"name": "early", "fail": None}], "rescue": [{"debug": None}]}]
    # Without the results of earlier tasks, which would make each file change again.
    files = play.files | {"site.yml": yaml.safe_dump([site])}
    files = {name: text.replace("register: last", "register: unused") for name, text in files.items()}
    plain, project = make_project(files | play.mended), make_project(files)
    with Console(project) as console:
        console.do("catch --off failed", "continue")
        project.write(play.mended)
        assert console.do("restart")["stop"]["task"] == "early"
        stats = console.do("continue")["exit"]["stats"]
    expected = plain.plain()
    assert project.outcome(0, "").files == expected.files
    for count in ("failed", "rescued", "ignored"):
        assert [one[count] for one in stats.values()] == [expected.recap[host][count] for host in stats]
