"""Names and patterns with odd characters: in commands, and in an exported script."""

import json

from support.console import Console
from support.replaying import FILE, recording, replaying

HOSTS = ["h 1", "h 2", "a,b", "!not", "w*", 'it\'s "so" odd', "web"]
FILES = {
    "hosts.yml": json.dumps({"all": {"hosts": dict.fromkeys(HOSTS)}}),
    'it\'s "my" vars.yml': "word: file\n",
    "my tasks [1].yml": """
        - name: "Two\\nlines"
          debug: {msg: "SAY {{ ansible_play_hosts_all.index(inventory_hostname) }} {{ port }} {{ word | d }}
            {{ labels | to_json | b64encode }}", odd name: 1}
    """,
    "site.yml": """
        - hosts: all
          gather_facts: false
          vars: {port: 80, labels: {}}
          vars_files: ['it''s "my" vars.yml']
          tasks:
            - {name: First, debug: null}
            - import_tasks: my tasks [1].yml
    """,
}
ARGS = "-i hosts.yml site.yml"
NO_PATTERNS = ["!", "&", "web,!", "web:&", ",", ":", " ", "[", "~(", "all[99]", f"all[{'9' * 5000}]", "!all"]


def test_an_exported_script_repeats_edits_with_odd_names(make_project):
    project = make_project(FILES)
    first = project.debug(
        """break --hosts "h 2" --if true 'my tasks [1].yml:1'""",
        *("continue", "set port=1", r"set labels['a=b\c']=2", "arg --delete 'odd name'"),
        *("host a,b", "set port=2", "host !not", "set port=3", "host w*", "set port=4"),
        *("""host 'it''s "so" odd'""", """pop 'it''s "my" vars.yml'""", "diff 'h 1' 'h 2'"),
        *("delete 1", "after", "set --hosts @held word=held", "undo", "export fix"),
        args=ARGS,
    )
    assert [answer for answer in first.answers if not answer["ok"]] == []
    assert [line.split(" ")[1:3] for line in first.outcome.said] == [
        *(["80", "file"], ["1", "file"], ["2", "file"], ["3", "file"], ["4", "file"]),
        *(["80", ""], ["80", "file"]),
    ]
    lines = [line for line in (project.root / "fix").read_text().splitlines() if line and line[0] != "#"]
    again = project.debug(*lines, args=ARGS)
    assert [answer for answer in again.answers if not answer["ok"]] == []
    assert again.outcome == first.outcome


def test_the_hosts_of_a_stop_are_spelled_so_that_no_other_matches(make_project):
    project = make_project(FILES)
    with Console(project, f"{ARGS} --limit all,!web") as console:
        console.do("set --hosts @held port=1")
        (edit,) = console.do("edits")["edits"]
        console.do("undo", edit["command"])
        assert console.do("edits")["edits"] == [edit]
        assert edit["hosts"] == HOSTS[:-1]


def test_what_is_no_pattern_is_refused_by_every_command(make_project):
    def refuses(engine, *forms):
        for line in (form.format(f"'{pattern}'") for form in forms for pattern in NO_PATTERNS):
            answer = engine.ask(line)
            assert not answer["ok"], line
            assert "host" in answer["error"], line

    project = make_project({"site.yml": "- {hosts: web, gather_facts: false, tasks: [fail: null]}"})
    looks = ("eval --hosts {} 1", "break --hosts {} fail")
    with recording(project) as live:
        refuses(live, *looks, "set --hosts {} a=1", "push --hosts {} a: 1", "skip {}")
        refuses(live, "pop --hosts {} task-vars", "restore --hosts {} task-vars")
        assert live.ask("eval --hosts ! 1")["error"].endswith("a host or group must follow each ! and &")
        for line in ("exit", "exit()", "quit()", "help exit"):
            assert live.ask(line)["error"].endswith("did you mean quit?")
        live.do("continue")
        refuses(live, "redo {}", "ignore {}")
        live.do("continue")
    with replaying(project.root / FILE) as replay:
        refuses(replay, *looks)
        assert replay.ask("exit")["error"].endswith("did you mean quit?")
