"""After `reload` the run sees what a new run would."""

import pytest

from support.console import Console

NAMES = [
    "ini",
    "ini_group",
    "listed",
    "group",
    "own",
    "default",
    "role_var",
    "included",
    "file",
    "extra",
    "play",
    "new_group",
    "new_host",
]
VALUES = "{{ inventory_hostname }} " + " ".join(f"{{{{ {name} | d('-') }}}}" for name in NAMES)
ARGS = "-i hosts.ini -i more.yml -e @extra.yml site.yml"


def files(n, shift=""):
    return {
        "hosts.ini": f"{shift}[web]\nweb1 ini={n}\nweb2 ini={n}\n[web:vars]\nini_group={n}\n[db]\ndb1\n",
        "more.yml": f"{shift}all:\n  vars:\n    listed: {n}\n",
        "group_vars/all.yml": f"{shift}group: {n}\n",
        "host_vars/web2.yml": f"own: {n}\n",
        "vars.yml": f"{shift}file: {n}\n",
        "extra.yml": f"extra: {n}\n",
        "roles/r/defaults/main.yml": f"{shift}default: {n}\n",
        "roles/r/vars/main.yml": f"role_var: {n}\n",
        "roles/inner/defaults/main.yml": f"included: {n}\n",
        "roles/inner/tasks/main.yml": f"{shift}- name: Say\n  debug:\n    msg: SAY task{n} {VALUES}\n",
        "site.yml": f"""{shift}- hosts: web
  gather_facts: false
  serial: 1
  vars: {{play: {n}}}
  vars_files: [vars.yml]
  roles: [r]
  tasks:
    - include_role: {{name: inner}}
- hosts: db
  gather_facts: false
  vars: {{play: {n}}}
  tasks:
    - name: Last
      debug: {{msg: "SAY {{{{ [play, group] }}}}"}}
""",
    }


def outcome(project, console):
    code = console.do("continue")["exit"]["code"]
    return project.outcome(code, console.output.replace("\r\n", "\n"))


@pytest.mark.versions
def test_every_file_is_read_again_for_this_batch_and_the_next(make_project):
    project = make_project(files(1))
    with Console(project, ARGS) as console:
        console.do("break Say", "continue", "delete 1")
        assert "No file" in console.do("reload")["message"]
        project.write(files(2, "# one\n# two\n"))
        project.write({"group_vars/web.yml": "new_group: 2\n", "host_vars/web1/main.yml": "new_host: 2\n"})
        console.do("reload")
        lines = {name: console.do(f"why {name}")["definitions"][0]["line"] for name in NAMES if name != "own"}
        assert lines == {
            **dict.fromkeys(["role_var", "included", "extra", "new_group", "new_host"], 1),
            "ini": 4,
            "ini_group": 7,
            "listed": 5,
            "group": 3,
            "default": 3,
            "file": 3,
            "play": 6,
        }
        assert console.do("where")["frames"][0]["line"] == 3
        assert console.view("source", file="site.yml")["text"].startswith("# one")
        console.do("set play=3", "arg verbosity=0", "export --patch .patch", "undo", "undo")
        assert "+  vars: {play: 3}" in (project.root / ".patch").read_text()
        assert console.do("break site.yml:15", "continue")["stop"]["task"] == "Last"
        assert outcome(project, console) == project.plain(ARGS)


def test_a_broken_file_changes_nothing(make_project):
    project = make_project(files(1))
    expected = project.plain(ARGS)
    broken = {
        "group_vars/all.yml": "group: [",
        "host_vars/db1.yml": "new: {",
        "host_vars/web2.yml": "- no mapping",
        "extra.yml": "\tbad: 'x",
        "hosts.ini": "[web\nweb1 'x",
        "roles/r/defaults/main.yml": "just text",
        "roles/inner/tasks/main.yml": "- name: Say\n  no_such_module: {}\n",
        "site.yml": "- hosts: [",
        "vars.yml": "file: 'open",
    }
    with Console(project, ARGS) as console:
        console.do("break Say", "continue", "delete 1")
        console.do("diff web1 web2")
        for name, text in broken.items():
            project.write({**files(2), name: text})
            answer = console.ask("reload")
            assert not answer["ok"] and answer["error"].startswith("nothing was reloaded"), name
            assert name in answer["error"], answer
            assert console.value("[ini, listed, group, default, included, file, extra, play]") == [1] * 8, (
                name
            )
            if name == "host_vars/db1.yml":
                (project.root / name).unlink()
        assert outcome(project, console) == expected


def test_a_playbook_in_json_has_lines_too(make_project):
    site = '[{"hosts": "web1", "gather_facts": false,\n "vars": {"a": 1},\n "tasks": [\n  {"TASK": {}}]}]\n'
    project = make_project({"site.yml": site.replace("TASK", "fail")})
    with Console(project) as console:
        stop = console.do("continue")["stop"]
        assert (stop["file"], stop["line"]) == ("site.yml", 4)
        assert console.do("why a")["definitions"][0]["line"] == 2
        project.write({"site.yml": site.replace("TASK", "debug")})
        assert console.do("reload", "arg msg=hi", "set a=2", "redo")["stop"]["status"] == "ok"
        console.do("export --patch fix")
    project.run(["git", "apply", "fix"]).check_returncode()
    expected = site.replace('"TASK": {}', '"debug": {"msg": "hi"}').replace('"a": 1', '"a": 2')
    assert (project.root / "site.yml").read_text() == expected
