"""Comparing revisions, inventories and recordings of one project."""

import json
import shutil
from pathlib import Path

import pytest

from support.comparing import Repository, causes, changed_lines, changes
from support.project import ARGS

WEB = ["web1", "web2"]
VAULT = "--vault-password-file vault-pass"
SITE = """
- hosts: all
  gather_facts: false
  roles: [installed]
  tasks:
    - name: Say where
      debug: {msg: "{{ playbook_dir }} {{ inventory_hostname }} {{ now() }}"}
    - name: Write the config
      template: {src: app.j2, dest: "out/{{ inventory_hostname }}"}
    - name: Only on high ports
      debug: {msg: high}
      when: port > 1024
    - name: On Debian
      debug: {msg: "{{ port }}"}
      when: ansible_facts.os_family | default('') == 'Debian' and port > 1024
    - name: Look up
      debug: {msg: "{{ lookup('pipe', 'touch ' ~ playbook_dir ~ '/out/looked; echo ' ~ port) }}"}
    - name: Old name
      debug: {msg: renamed}
    - name: Send
      copy: {src: motd, dest: "out/motd-{{ inventory_hostname }}"}
    - name: Going
      debug: {var: port}
"""
FILES = {
    "site.yml": SITE,
    "group_vars/all/open.yml": 'port: 80\nurl: "http://{{ inventory_hostname }}:{{ port }}"\n'
    'small: "{{ port < 9999 }}"\n',
    "group_vars/all/vault.yml": "token: first-secret-value\nkept: unchanged-secret\n",
    "roles/installed/tasks/main.yml": "- debug: {msg: role}\n",
    "templates/app.j2": "# {{ ansible_managed | default('') }}\nurl {{ url }}\n"
    "token {{ token }}\nkept {{ kept }}\n",
    "files/motd": "hello\n",
}


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    """With a recording from before the edits, and one from after."""
    project = Repository(tmp_path_factory.mktemp("edited") / "project", FILES)
    project.encrypt("group_vars/all/vault.yml")
    project.commit(ignored="roles/installed\n")
    project.record("old", f"{ARGS} {VAULT}")
    project.write({"group_vars/web.yml": "---\n\nport: 8080\n", "files/motd": "hello ```\n@all <b>\n"})
    project.write({"group_vars/all/vault.yml": "token: second-secret-value\nkept: unchanged-secret\n"})
    project.encrypt("group_vars/all/vault.yml")
    project.edit("site.yml", "Old name", "New name")
    project.edit(
        "site.yml", "Going\n      debug: {var: port}", "Coming `x`\n      assert: {that: port < 1024}"
    )
    project.record("new", f"{ARGS} {VAULT}")
    (project.root / "out/looked").unlink()
    return project


def test_a_plan_names_causes_and_tasks_and_touches_nothing(edited):
    def state():
        return (edited.root / ".git/index").read_bytes(), sorted(edited.root.rglob("*"))

    before = state()
    answer = edited.compare(f"--rev HEAD {ARGS} {VAULT}")
    assert state() == before
    assert causes(answer) == {
        "port": (WEB, 80, 8080, ["url"]),
        "token": ([*WEB, "db1"], "********", "********", []),
    }
    port = next(one for one in answer["variables"] if one["name"] == "port")
    assert [(one["file"], one["line"]) for one in (port["old"], port["new"])] == [
        ("group_vars/all/open.yml", 1),
        ("group_vars/web.yml", 3),
    ]
    assert [one[:3] for one in changes(answer)] == [
        ("Write the config", "file", [*WEB, "db1"]),
        ("Only on high ports", "runs", WEB),
        ("On Debian", "args", WEB),
        ("Send", "file", [*WEB, "db1"]),
        ("Going", "removed", [*WEB, "db1"]),
        ("Coming `x`", "added", WEB),
        ("Coming `x`", "added", ["db1"]),
    ]
    assert answer["tasks"][2]["if_it_runs"] and answer["tasks"][5]["status"]["new"] == "failed"
    write = answer["tasks"][0]
    assert sorted(write["because"]) == ["port", "token"]
    assert changed_lines(write["diff"]) == [
        "-url http://web1:80",
        "-token ********",
        "+url http://web1:8080",
        "+token ********",
    ]
    assert [one["hosts"] for one in write["variants"]] == [["db1"]]
    assert {one["name"]: (one["needs"], one["hosts"]) for one in answer["unknown"] if one["reached"]} == {
        "On Debian": (["facts"], WEB),
        "Look up": (["a lookup"], WEB),
    }
    assert answer["notes"] == ['"Old name" is now named "New name".']
    assert "secret" not in json.dumps(answer)


def test_recordings_give_the_same_causes_and_leave_secrets_unknown(edited):
    answer = edited.compare("old.playscope new.playscope")
    assert causes(answer) == {"port": (WEB, 80, 8080, ["url"])}
    assert {one["name"] for one in answer["unknown"] if one["kind"] == "variable"} == {"token", "kept"}
    assert changes(answer)[:3] == [
        ("Write the config", "file", WEB, ["port"]),
        ("Only on high ports", "runs", WEB, ["port"]),
        ("Send", "file", [*WEB, "db1"], []),
    ]
    assert changed_lines(answer["tasks"][0]["diff"]) == ["-url http://web1:80", "+url http://web1:8080"]
    assert answer["tasks"][0]["variants"] == []


def test_markdown_keeps_users_text_in_code(edited):
    text = edited.playscope(f"compare --rev HEAD --format markdown {ARGS} {VAULT}").stdout
    assert "**added**: `` Coming `x` `` at `site.yml:" in text
    assert (
        "````diff\n--- old/files/motd\n+++ new/files/motd\n@@ -1 +1,2 @@\n-hello\n+hello ```\n+@all <b>\n````"
        in text
    )
    assert "secret-value" not in text


def test_each_error_names_its_cause_and_its_side(edited, tmp_path):
    whole = (edited.root / "new.playscope").read_bytes()
    (tmp_path / "cut.playscope").write_bytes(whole[: len(whole) * 3 // 4])
    outside = Repository(tmp_path / "outside", {"other.ini": "[cache]\ncache1\n"})
    outside.env["GIT_CEILING_DIRECTORIES"] = str(tmp_path)
    for project, args, said in [
        (edited, f"--rev nowhere {ARGS}", "the old side: git knows no revision 'nowhere'"),
        (outside, f"--rev HEAD {ARGS}", "the old side needs a git repository"),
        (edited, f"--rev HEAD {ARGS}", "the old side (HEAD) does not load"),
        (edited, "old.playscope site.yml", "the new side (site.yml) does not load"),
        (edited, f"old.playscope {tmp_path}/cut.playscope", "cut.playscope) is incomplete"),
        (
            outside,
            "--from other.ini -i hosts.ini",
            "the old side has cache1 and the new side has web1, web2, db1",
        ),
        (edited, "old.playscope", "compare needs two recordings, --rev or --from"),
    ]:
        done = project.playscope(f"compare {args}")
        assert (done.returncode, said in done.stderr, "Traceback" in done.stderr) == (2, True, False), (
            done.stderr
        )


STAGES = {
    "staging/hosts": "[web]\nstage-web\n[db]\nstage-db\n",
    "staging/group_vars/web.yml": "workers: 2\n",
    "staging/group_vars/db.yml": "db_port: 5432\n",
    "production/hosts": "[db]\nlive-db\n[web]\nlive-web\nlive-web2\n",
    "production/group_vars/web.yml": "workers: 8\n",
    "production/group_vars/db.yml": "db_port: 6432\n",
    "templates/app.j2": "name {{ inventory_hostname }}\n"
    "at {{ ansible_facts.date_time.iso8601_micro }}\n"
    "{% for one in groups.db %}\ndb {{ one }}:{{ hostvars[one].db_port }}\n{% endfor %}\n"
    "workers {{ workers }}\n",
    "site.yml": """
        - hosts: web
          gather_subset: ["!all", "!min", date_time, env]
          vars: {log: "/var/log/{{ inventory_hostname }}"}
          tasks:
            - {name: Write, template: {src: app.j2, dest: "out/{{ inventory_hostname }}"}}
            - {name: Echo, command: "echo {{ log }}", register: echoed}
            - {name: Show, debug: {msg: "{{ echoed }}"}}
            - {name: Flavour, debug: {msg: "{{ ansible_facts.env.FLAVOUR }}"}}
            - {name: Check, assert: {that: workers < 4}}
            - {name: Later, debug: {msg: later}}
    """,
}


def test_staging_against_production(tmp_path):
    project = Repository(tmp_path / "one", STAGES, env={"FLAVOUR": "plain"})
    answer = project.compare("--from staging -i production site.yml --pair stage-web=live-web2")
    assert answer["hosts"] == {
        "pairs": [{"old": "stage-web", "new": "live-web2"}],
        "added": ["live-web"],
        "removed": [],
    }
    assert causes(answer)["workers"] == (["live-web2"], 2, 8, [])
    assert [one[:2] for one in changes(answer)] == [("Write", "file"), ("Check", "result")]

    project.record("old", "-i staging site.yml")
    elsewhere = Repository(tmp_path / "other", STAGES, env={"FLAVOUR": "mint"})
    elsewhere.record("new", "-i production site.yml --limit live-web")
    files = "old.playscope ../other/new.playscope"
    answer = project.compare(files)
    assert causes(answer) == {
        "workers": (["live-web"], 2, 8, []),
        "db_port": (["live-db"], 5432, 6432, []),
        "ansible_facts.env.FLAVOUR": (["live-web"], "plain", "mint", []),
        "ansible_limit": (["live-web"], None, "live-web", []),
    }
    assert [one[:2] for one in changes(answer)] == [
        ("Write", "file"),
        ("Flavour", "args"),
        ("Check", "result"),
    ]
    assert changed_lines(answer["tasks"][0]["diff"]) == [
        "-db stage-db:5432",
        "-workers 2",
        "+db live-db:6432",
        "+workers 8",
    ]
    assert answer["notes"] == [
        'On the new side "Check" failed, so the tasks after that are not compared for live-web.'
    ]
    everything = causes(project.compare(f"{files} --all"))
    assert "log" in everything["inventory_hostname"][3]
    assert "ansible_facts.date_time.iso8601_micro" in everything


def test_a_recording_of_the_first_release_compares(tmp_path):
    project = Repository(tmp_path)
    shutil.copy(Path(__file__).parents[2] / "replay/version-1.playscope", tmp_path / "old.playscope")
    answer = project.compare("old.playscope old.playscope", code=0)
    assert answer["hosts"]["pairs"] and answer["variables"] == answer["tasks"] == []


FOLLOWED = {
    "group_vars/all.yml": "tier: front\nusers: [ann]\n",
    "group_vars/tier_front.yml": "level: 1\n",
    "vars/Linux.yml": "package: nginx\n",
    "filter_plugins/own.py": "class FilterModule:\n"
    "    def filters(self):\n        return {'own': lambda text: text.lower()}\n",
    "user.yml": "- {name: Greet, debug: {msg: '{{ item }}'}}\n",
    "site.yml": """
        - hosts: web1
          gather_subset: ["!all", "!min", platform]
          tasks:
            - {name: Early, debug: {msg: "{{ level | default(0) }}"}}
            - group_by: key=tier_{{ tier }}
            - add_host: {name: extra, groups: tier_front}
            - include_vars: "{{ ansible_facts.system }}.yml"
            - {name: Install, debug: {msg: "{{ package }}"}}
            - {name: Filter, debug: {msg: "{{ 'Text' | own }}"}}
            - {include_tasks: user.yml, loop: "{{ users }}"}
        - hosts: tier_front
          gather_facts: false
          tasks:
            - {name: Late, debug: {msg: "{{ level }}"}}
    """,
}


@pytest.mark.versions
def test_a_plan_follows_groups_and_plugins_and_facts_narrow_it(tmp_path):
    project = Repository(tmp_path, FOLLOWED)
    project.commit(ignored="__pycache__\n")
    project.record("facts")
    project.write({"group_vars/tier_front.yml": "level: 2\n", "vars/Linux.yml": "package: apache\n"})
    project.edit("group_vars/all.yml", "[ann]", "[ann, bob]")
    project.edit("filter_plugins/own.py", "lower", "upper")
    known = [("Filter", "args", ["web1"], []), ("Greet", "added", ["web1"], ["users"])]
    known += [("Late", "args", ["web1", "extra"], ["level"])]

    answer = project.compare(f"--rev HEAD {ARGS}")
    assert changes(answer) == known
    assert [one["name"] for one in answer["unknown"] if one["reached"]] == ["Install"]
    answer = project.compare(f"--rev HEAD --facts facts.playscope {ARGS}")
    assert changes(answer) == [("Install", "args", ["web1"], ["package"]), *known]
    assert answer["unknown"] == []
