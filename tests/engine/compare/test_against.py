"""A run or replay beside a good recording, `render` in a replay, and inventories that mix."""

import json

from support.comparing import Repository
from support.project import ARGS

FILES = {
    "group_vars/all.yml": "limit: 100\nport: 80\nlog: '/var/{{ inventory_hostname }}'\nusers: [ann, bob]\n",
    "templates/app.j2": "#jinja2: lstrip_blocks: True\n{% import 'macros.j2' as m %}\n"
    "  {% for user in users %}\n{{ m.line(user) }} {{ port }}\n  {% endfor %}\n{% include 'end.j2' %}\n\n",
    "templates/macros.j2": "{% macro line(name) %}user {{ name | upper }}{% endmacro %}\n",
    "templates/end.j2": "log {{ log }} {{ users | to_json }} {{ none }}\n",
    "site.yml": """
        - hosts: web1
          gather_facts: false
          tasks:
            - {name: Write, template: {src: app.j2, dest: out/app}}
            - {name: Check, assert: {that: "log and limit > port"}}
    """,
}


def answers(project, args, *lines):
    start = project.command if args.startswith("replay") else project.playscope
    done = start(f"{args} --json --script -", "".join(f"{line}\n" for line in lines))
    return [json.loads(line) for line in done.stdout.splitlines()][1:-1]


def test_what_differs_from_the_good_run_comes_first(tmp_path):
    project = Repository(tmp_path, FILES)
    written = project.record("good").files["app"]
    rendered, other = answers(project, "replay good.playscope", "render", "render nothing.j2")
    assert rendered["value"] == written and "user BOB 80" in written
    assert "the recording holds no nothing.j2" in other["error"]

    project.write({"host_vars/web1.yml": "port: 8080\n"})
    for args in (f"run {ARGS} --record bad.playscope", "replay bad.playscope"):
        _, explained, why = answers(
            project, f"{args} --against good.playscope", "continue", "explain", "why port"
        )
        first, *others = explained["variables"]
        assert (first["name"], first["against"]["value"]) == ("port", 80)
        assert first["suspect"].startswith("was 80 in the good run (group_vars/all.yml:2)")
        assert others and not any("against" in one for one in others)
        assert why["against"] == first["against"]


def test_group_vars_of_another_inventory_are_pointed_out(tmp_path):
    files = {"staging/hosts": "[web]\nstage\n", "staging/group_vars/web.yml": "workers: 2\n"}
    files |= {"live/hosts": "[web]\nlive\n", "live/group_vars/web.yml": "workers: 8\nown: 1\n"}
    lines = ("diff stage live", "why workers", "host live", "why own")
    diff, why, _, own = answers(Repository(tmp_path, files), "inspect -i staging -i live/hosts", *lines)
    assert diff["differences"] == []
    assert (
        "stage gets live/group_vars/web.yml and live gets staging/group_vars/web.yml" in diff["warnings"][0]
    )
    assert why["warnings"][0].startswith("stage gets live/group_vars/web.yml, from beside another inventory")
    assert "warnings" not in own
