"""TASK means the same to `select` and `break`, in a run, a replay and without a run."""

import json

import pytest

from support.explaining import inspect

PROJECT = {
    "more.yml": """
        - {name: tagged, debug: {}, tags: [left]}
        - {name: second, debug: {}}
        - {name: third, debug: {}}
    """,
    "site.yml": """\
        - name: Web servers
          hosts: web
          gather_facts: false
          tasks:
            - name: Opening block
              block:
                - {name: one, debug: {}}
                - {name: two, debug: {}}
            - name: Bring more
              import_tasks: more.yml
            - block:
                - {name: three, debug: {}}
                - {name: four, debug: {}}
              when: true
        - name: Databases
          hosts: db
          gather_facts: false
          tasks: [{name: store, debug: {}}]
    """,
}


def stops(done):
    lines = map(json.loads, done.stdout.splitlines())
    return [line["stop"]["task"] for line in lines if "stop" in line]


def test_select_takes_blocks_and_imports_and_moves_the_focus(make_project):
    meant = {
        "'Opening block'": "web1 one",
        "Bring*": "web1 tagged",
        "site.yml:10": "web1 tagged",
        "site.yml:14": "web1 three",
        "site.yml:13": "web1 four",
        "2": "web1 two",
        "--play Databases 1": "db1 store",
        "two": "web1 two",
    }
    script = [line for task in meant for line in (f"select {task}", "eval inventory_hostname", "where")]
    answers = inspect(make_project(PROJECT), *script)
    found = zip(answers[1::3], answers[2::3], strict=True)
    assert [f"{host['value']} {where['frames'][0]['name']}" for host, where in found] == list(meant.values())


def test_a_breakpoint_on_a_block_or_import_stops_once(make_project):
    project = make_project(PROJECT)
    breaks = ["break 'Opening block'", "break 'Bring more'", "break site.yml:11", "break 6"]
    project.write({"script": "\n".join([*breaks, *["continue"] * 4])})
    ran = project.playscope("run --json --script script --record r -i hosts.ini site.yml --skip-tags left")
    assert stops(ran) == ["one", "second", "three", "four"]
    assert stops(project.command("replay --json --script script r")) == stops(ran)


@pytest.mark.versions
def test_an_imported_playbook_means_its_first_task(make_project):
    files = {
        "top.yml": """
            - {hosts: db, gather_facts: false, tasks: [{name: before, debug: {}}]}
            - name: The site
              import_playbook: site.yml
        """,
        "script": "break 'The site'\ncontinue\ncontinue",
    }
    project, args = make_project(PROJECT | files), "-i hosts.ini top.yml"
    ran = project.playscope(f"run --json --script script --record r {args}")
    assert stops(ran) == stops(project.command("replay --json --script script r")) == ["before", "one"]
    assert inspect(project, "select top.yml:3", args=args)[0]["stop"]["task"] == "one"
