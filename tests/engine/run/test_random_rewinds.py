"""However a generated play is rewound, it ends as a plain run of the mended project does."""

import random
from collections import Counter

import pytest

from support.console import Console
from support.plays import GATE, HOSTS, SEEDS, generate

REWINDS = 5


def writes(project):
    return Counter(line.rpartition("-")[2] for line in (project.root / "writes.log").read_text().split())


def rewind_at_random(console, rng, stop):
    """The answer, or None if it was refused for a reason that it names."""
    host = rng.choice(stop["hosts"])
    passes = console.do(f"host {host}", "timeline")["timeline"]
    if not passes:
        return None
    one = rng.choice(passes[-rng.choice([3, 12]) :])
    hosts = rng.choice(["", "--hosts all", f"--hosts {host}", f"--hosts {host},{rng.choice(HOSTS)}"])
    answer = console.ask(f"rewind {hosts} {one[rng.choice(['number', 'task'])]}")
    if not answer["ok"]:
        assert any(why in answer["error"] for why in ("`--hosts", "--hosts all", "nothing to", "as far as"))
        return None
    assert answer["stop"]["reason"] == "rewind"
    assert answer["stop"]["task"] == answer["repeats"][0]["task"]
    return answer


@pytest.mark.parametrize("seed", [pytest.param(SEEDS[0], marks=pytest.mark.versions), *SEEDS[1:]])
def test_the_run_ends_as_the_mended_one(make_project, seed):
    rng, play = random.Random(seed), generate(seed, size=4)
    debugged, plain = make_project(play.files), make_project(play.files | play.mended)
    repeated, rewinds = Counter(), 0
    with Console(debugged) as console:
        answer = console.first
        while stop := answer.get("stop"):
            has_failed = stop["task"] == GATE and bool(stop["failures"])
            if has_failed:
                console.do("set --hosts @held ready=true")
            wanted = has_failed or (rewinds < REWINDS and rng.random() < 0.25)
            if wanted and (answer := rewind_at_random(console, rng, stop)):
                rewinds += 1
                for task in (task for task in answer["repeats"] if task["action"] == "write"):
                    repeated.update(set(task["hosts"]) - set(task["skipped"]))
            elif has_failed:
                answer = console.do("redo")
            else:
                answer = console.do(rng.choice(["step", "after"]) if stop["when"] == "before" else "step")
        assert console.notices == []
    assert rewinds
    expected = plain.plain()
    assert answer["exit"] == {"code": 0, "stats": expected.recap}
    assert debugged.outcome(0, "").files == expected.files
    assert writes(debugged) == writes(plain) + repeated
