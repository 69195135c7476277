"""Random looks, steps, and edits that are undone leave the run as the plain one."""

import random

import pytest

FILES = {
    "group_vars/all.yml": """
        size: 1
        app: {port: 80, tags: [a]}
        url: http://{{ inventory_hostname }}:{{ app.port }}
    """,
    "group_vars/web.yml": "{size: 2, counted: \"{{ lookup('pipe', 'echo x >> out/lookups') }}\"}",
    "host_vars/web2.yml": "app: {port: 81, tags: [b]}",
    "loaded.yml": "size: 5",
    "fix.yml": "{size: 99, url: pushed}",
    "roles/app/defaults/main.yml": "{size: 0, user: app}",
    "roles/app/templates/conf.j2": "{{ url }} {{ user }}",
    "roles/app/tasks/main.yml": """
        - {name: note, debug: {msg: "SAY {{ url }} {{ size }} {{ user }}"}, changed_when: true, notify: tell}
        - {set_fact: {seen: "{{ seen | default([]) + [item] }}"}, loop: "{{ app.tags + [size] }}"}
    """,
    "site.yml": """
        - hosts: web
          gather_facts: false
          roles: [{role: app, user: given}]
          tasks:
            - {name: load, include_vars: loaded.yml}
            - block:
                - {name: check, assert: {that: app.port == 80}, register: checked}
              rescue:
                - {name: mend, set_fact: {size: 7}}
            - {name: again, include_role: {name: app}, vars: {user: included}}
            - {name: look up, debug: {msg: "SAY {{ counted }}{{ seen | join }} {{ checked is failed }}"}}
          handlers:
            - {name: tell, debug: {msg: "SAY told {{ hostvars.web2.app.port }} {{ size }}"}}
    """,
}
NAMES = ["size", "url", "app", "app.port", "user", "seen", "checked", "counted", "nothing"]
LAYERS = ["group_vars/all.yml", "group_vars/web.yml", "role-defaults", "set-fact", "register", "role-params"]
MOVES = ["step", "step", "step", "next", "after", "continue"]


def look(rng):
    name = rng.choice(NAMES)
    without_lookup = rng.choice(NAMES[:7])
    return rng.choice(
        [
            *(
                "layers",
                "args",
                "explain",
                "result",
                "where",
                "hosts",
                "edits",
                "diff web1 web2",
                "item 1",
                "reload",
            ),
            *(f"why {name}", f"ladder {name}", f"history {name}", f"watch {without_lookup}"),
            *(f"eval {without_lookup}", f"eval --hosts all {without_lookup}", "eval app.tags.append('x')"),
            *(
                f"host {rng.choice(['web1', 'web2', 'db1'])}",
                "render roles/app/templates/conf.j2",
                "p task_vars['app']",
            ),
        ]
    )


def edit(rng):
    hosts = rng.choice(["", "--hosts all ", "--hosts web2 "])
    return rng.choice(
        [
            f"set {hosts}{rng.choice(NAMES)}=7",
            f"push {hosts}@fix.yml",
            f"push {hosts}--at role-vars {{size: 8, app: {{port: 1}}}}",
            f"pop {hosts}{rng.choice(LAYERS)}",
            f"pop {hosts}--var {rng.choice(NAMES)}",
            f"restore {rng.choice(LAYERS)}",
            "arg msg=edited",
            "task_vars['app']['port'] = 5",
        ]
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_run_ends_as_the_plain_one(make_project, seed):
    rng = random.Random(seed)
    env = {
        "ANSIBLE_HASH_BEHAVIOUR": ["replace", "merge"][seed % 2],
        "ANSIBLE_STRATEGY": ["linear", "free"][seed // 2],
    }
    commands = []
    for _ in range(12):
        edits = rng.randrange(4)
        commands += [command for _ in range(edits) for command in (edit(rng), look(rng))]
        commands += [*["undo"] * edits, look(rng), rng.choice(MOVES)]
    run = make_project(FILES, env).debug(*commands)
    done = [command.split()[0] for command, answer in zip(commands, run.answers, strict=True) if answer["ok"]]
    assert done.count("undo") >= 3 and "step" in done
    assert "a bug in playscope" not in run.output
    assert run.outcome == make_project(FILES, env).plain()
