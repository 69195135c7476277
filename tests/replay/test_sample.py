"""Stepping through the recording that is kept from the first release."""

import gzip
import json
import subprocess

from support.project import PLAYSCOPE
from support.replaying import replaying

TASKS = [
    "Count the workers",
    "Remember the address",
    "Open the paths",
    "Open a path",
    "Check the port",
    "Check the port (attempt 2)",
    "Announce {{ address }}",
]


def where(answer):
    return tuple(answer["stop"][key] for key in ("reason", "when", "task", "host"))


def test_it_says_what_a_variable_was_and_who_set_it(sample):
    with replaying(sample) as replay:
        assert where(replay.first) == ("entry", "before", TASKS[0], "web1")
        assert [task["name"] for task in replay({"view": "tasks"})["tasks"]] == TASKS
        assert where(replay("continue")) == ("failed", "after", "Check the port", "web2")
        why = replay("why port")
        assert why["value"] == 80
        assert [(one["file"], one["line"]) for one in why["definitions"]] == [
            ("host_vars/web2.yml", 2),
            ("roles/shop/defaults/main.yml", 1),
        ]
        assert replay("why database.url")["value"] == "db://shop:********@db1"
        assert replay("why database.url")["definitions"][0]["line"] == 3
        assert replay("args")["value"]["fail_msg"] == "80 needs root"
        assert replay("result")["value"]["msg"] == "80 needs root"
        assert replay("explain")["variables"][0]["name"] == "port"
        assert replay("eval [opened.results[1].msg, released.year]")["value"] == ["web2:80/search", 2024]
        assert replay("history address")["changes"] == [
            {"task": TASKS[1], "level": "set-fact", "file": "site.yml", "line": 7, "value": "web2:80"}
        ]
        differences = {one["name"]: one["values"] for one in replay("diff web1 web2")["differences"]}
        assert (differences["port"], differences["workers"]) == ([8080, 80], [2, 4])
        assert replay({"view": "source", "file": "host_vars/web2.yml"})["text"] == "workers: 4\nport: 80\n"
        assert (
            replay({"view": "source", "file": "/etc/passwd"})["error"]
            == "/etc/passwd is not in the recording"
        )
        for line in ("redo", "try", "set port=1", "pop", "skip", "render"):
            assert "cannot be replayed" in replay(line)["error"]
        assert where(replay("step")) == ("step", "before", "Check the port", "web2")
        assert replay("eval port")["value"] == 8082
    assert b"not-in-the-sample" not in gzip.decompress(sample.read_bytes())


def test_it_moves_in_both_directions(sample):
    with replaying(sample) as replay:
        assert replay("back")["error"] == "this is the first task"
        assert replay("goto 8")["error"] == "there is no task 8: they go from 1 to 7"
        assert where(replay("goto 3")) == ("step", "before", "Open the paths", "web1")
        assert where(replay("next"))[2] == "Check the port"
        assert where(replay("back"))[2] == "Open a path"
        assert replay("item 1")["ok"]
        assert replay("args")["value"] == {"msg": "web1:8080/search"}
        assert [frame["kind"] for frame in replay("where")["frames"]] == ["task", "include", "play"]
        assert where(replay("finish"))[2] == "Check the port"
        assert where(replay("goto 'Open the*'"))[2] == "Open the paths"
        assert where(replay("goto Announce web1:8080"))[2] == "Announce web1:8080"
        assert [row["number"] for row in replay("timeline")["timeline"]] == [1, 2, 3, 4, 5]
        assert replay("goto 1")["ok"]
        assert replay("why address")["defined"] is False
        assert replay("break --hosts web --if 'workers > 2' paths.yml:3")["warnings"] == []
        assert where(replay("continue")) == ("breakpoint", "before", "Open a path", "web2")
        assert replay("catch --off failed")["ok"]
        ended = replay("continue")["exit"]
        assert (ended["code"], ended["stats"]["web2"]["ok"]) == (0, 6)
        assert where(replay("back")) == ("step", "before", "Announce web1:8080", "web1")
        assert where(replay("after")) == ("step", "after", "Announce web1:8080", "web1")
        assert replay("quit")["exit"]["code"] == 99


def test_the_command_replays_a_script_and_leaves_nothing_behind(sample, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    (tmp_path / "ansible.cfg").write_text("this is no configuration")
    done = subprocess.run(
        [*PLAYSCOPE, "replay", sample.name, "--json", "--script", "-"],
        input="continue\neval port | bool | to_json\n",
        cwd=tmp_path,
        env={"HOME": str(home), "TMPDIR": str(home), "LC_ALL": "C.UTF-8"},
        capture_output=True,
        text=True,
    )
    first, failure, value, end = map(json.loads, done.stdout.splitlines())
    assert (first["stop"]["reason"], failure["stop"]["reason"], value["value"]) == (
        "entry",
        "failed",
        "false",
    )
    assert (done.returncode, end["exit"]["code"], done.stderr) == (0, 0, "")
    assert list(home.iterdir()) == []
