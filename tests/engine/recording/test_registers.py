"""Tasks and results are recorded without tracing the host's variables again, where those are as before."""

import pytest

from support.project import ARGS

SITE = """
    - hosts: web
      gather_facts: false
      tasks:
        - set_fact: {kept: 1}
        - {debug: {msg: "one {{ inventory_hostname }}"}, register: first}
        - {debug: {msg: two}, register: second, when: inventory_hostname == 'web2'}
        - {debug: {msg: "three {{ inventory_hostname }}"}, register: first}
"""
LOOKS = [
    "layers",
    "why first.msg",
    "history first",
    "eval [kept, second | default(0), hostvars.web2.first.msg]",
]


def test_its_replay_answers_as_a_live_run_does(make_project):
    project = make_project({"site.yml": SITE})
    project.playscope(f"run --no-stop --record run.playscope {ARGS}").check_returncode()
    script = "".join(
        f"{line}\n" for line in ["step", *["after", *LOOKS, "step", *LOOKS[:3]] * 2, "after", *LOOKS]
    )
    live = project.playscope(f"run --json --script - {ARGS}", script).stdout
    replayed = project.command("replay --json --script - run.playscope", script).stdout
    assert '"three web1"' in live
    assert replayed.splitlines() == live.splitlines()


CHANGING = {
    "site.yml": """
        - hosts: all
          gather_facts: false
          roles: [{role: app, who: first}, {role: app, who: second}]
          tasks:
            - debug: {}
            - {debug: {}, vars: {who: once}, run_once: true}
            - {debug: {}, register: said}
            - {debug: {}, environment: {A: b}}
            - {block: [debug: {}, debug: {}], vars: {who: block}}
            - {include_tasks: two.yml, loop: [1, true]}
            - {group_by: {key: late}, when: inventory_hostname == 'web2'}
            - debug: {}
            - {set_fact: {who: given}, delegate_to: web1, delegate_facts: true, when: "'db' in group_names"}
            - {fail: {}, when: "'db' in group_names"}
            - debug: {}
            - include_role: {name: other, public: true}
            - debug: {}
            - debug: {}
    """,
    "two.yml": "[debug: {}, debug: {}]",
    "group_vars/late.yml": "who: late",
    "roles/app/tasks/main.yml": "[debug: {}, debug: {}]",
    "roles/other/defaults/main.yml": "extra: 1",
    "roles/other/tasks/main.yml": "[debug: {}]",
}
EVERYTHING = "[who, item, extra, said] | map('default', 0) | list + [groups, ansible_play_hosts, environment]"


@pytest.mark.versions
def test_whatever_changes_between_two_tasks_is_recorded(make_project):
    project = make_project(CHANGING)
    assert project.playscope(f"run --no-stop --record run.playscope {ARGS}").returncode == 2
    looks = ["host web1", "layers", f"eval {EVERYTHING}", "host web2", f"eval {EVERYTHING}", "step"]
    script = "".join(f"{line}\n" for line in looks * 24)
    live = project.playscope(f"run --json --script - {ARGS}", script).stdout
    replayed = project.command("replay --json --script - run.playscope", script).stdout
    assert all(f'["{who}", ' in live for who in ("first", "second", "once", "block", "late", "given"))
    assert '"exit"' in live.splitlines()[-1]
    assert replayed.splitlines() == live.splitlines()
