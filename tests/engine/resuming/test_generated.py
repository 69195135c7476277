"""Resumed at a random task, a generated play ends as a plain run of the mended project does."""

import gzip
import os
import random
import zlib
from collections import Counter

import pytest

from support import plays
from support.project import ARGS

SEEDS = range(int(os.environ.get("PLAYSCOPE_TEST_SEEDS", "2")))


def writes(project):
    return Counter((project.root / "writes.log").read_text().split())


@pytest.mark.parametrize("seed", SEEDS)
def test_a_resumed_run_equals_a_plain_one_and_repeats_nothing(make_project, seed):
    """The earlier run is killed before a random task, so that no task is left half done."""
    play = plays.generate(seed, size=3, serial=2 if seed % 3 == 2 else None)
    # A failure that is rescued ends the reuse, and a task that runs twice changes nothing the second time.
    files = {
        name: text.replace("fail: null", "debug: null") for name, text in (play.files | play.mended).items()
    }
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
