"""Templates and paths, followed down to what is undefined, and where else the project has it."""

from support.explaining import ask, ask_live, assert_chain, inspect, place, places

SCATTERED = {
    "hosts.ini": "[web]\nweb1\nweb2 lost=1\n[db]\ndb1\n[db:vars]\nlost=1\n",
    "group_vars/db/main.yml": "lost: {inner: 1}\n",
    "group_vars/absent.yml": "lost: 1\n",
    "host_vars/db1.yml": "lost: 1\n",
    "vars/db.yml": "lost: 1\n",
    "vars/Linux.yml": "---\nlost: 1\n",
    "vars/unrelated.yml": "other: 1\n",
    "roles/hidden/defaults/main.yml": "lost: 1\n",
    "roles/hidden/tasks/main.yml": "- {name: inside, set_fact: {lost: 1}}\n",
    "roles/hidden/filter_plugins/late.py": """
        class FilterModule:
            def filters(self):
                return {"late": str}
    """,
    "site.yml": """
        - hosts: web1
          gather_facts: false
          tasks:
            - {name: probe, debug: {msg: "SAY roles: {{ ansible_role_names }}"}}
            - {name: not loaded yet, debug: {msg: "{{ 1 | late }}"}, ignore_errors: true}
            - block:
                - {debug: {}, register: lost, vars: {lost: 1}}
              vars:
                lost: 1
            - include_vars: unrelated.yml
            - include_vars: "{{ ansible_system | default('Linux') }}.yml"
            - include_role: {name: hidden}
            - add_host: {name: new, lost: 1}
        - hosts: db
          gather_facts: false
          vars: {lost: 1}
          vars_files: [db.yml]
    """,
}


def test_an_undefined_variable_is_found_everywhere_and_the_run_is_left_alone(make_project):
    project = make_project(SCATTERED)
    unrun = ask(project, "why lost", "why lost.inner")
    debugged = project.debug("why lost")
    for answer in (unrun["why lost"], debugged.answers[0]):
        assert [f"{one['level']} {place(one)}" for one in answer["elsewhere"]] == [
            "inventory-group hosts.ini:7",
            "playbook-group-vars group_vars/db/main.yml:1",
            "playbook-group-vars group_vars/absent.yml:1",
            "inventory-host hosts.ini:3",
            "playbook-host-vars host_vars/db1.yml:1",
            "block-vars site.yml:9",
            "task-vars site.yml:7",
            "role-defaults roles/hidden/defaults/main.yml:1",
            "play-vars site.yml:16",
            "vars-files vars/db.yml:1",
        ]
        assert answer["elsewhere"][0]["because"] == "web1 is not in the group db."
        assert [f"{one['action']} {place(one)}" for one in answer["writers"]] == [
            "register site.yml:7",
            "include_vars site.yml:11",
            "set_fact roles/hidden/tasks/main.yml:1",
            "add_host site.yml:13",
        ]
        assert answer["writers"][1]["loads"] == {"file": "vars/Linux.yml", "line": 2}
    assert places(unrun["why lost.inner"]["elsewhere"]) == ["group_vars/db/main.yml:1"]
    assert debugged.outcome == make_project(SCATTERED).plain()
    assert (debugged.outcome.said, debugged.outcome.recap["web1"]["ignored"]) == (["roles: []"], 1)


def test_templates_are_followed_to_the_cause(make_project):
    files = {
        "group_vars/all.yml": """
            app:
              db: {port: 5432}
              users:
                - name: one
                - name: two
            env: prod
            ports: {test: 1}
            typo: "{{ app.db.prot }}"
            chained: "{{ env }}-{{ middle }}"
            middle: "{{ missing }}"
            peer: "{{ hostvars[groups['db'][0]].own }}"
            ring: "{{ back }}"
            back: "{{ ring }}"
        """,
        "group_vars/web.yml": "app:\n  db: {port: 1}\n  users:\n    - name: only\n",
        "host_vars/db1.yml": "own: theirs\n",
        "templates/page.j2": "{{ env }}\n{% include 'part.j2' %}\n",
        "templates/part.j2": "fine\n{{ ports[env] }}\n",
        "site.yml": """
            - hosts: web1
              gather_facts: false
              tasks:
                - {name: skipped, debug: {}, when: [env is defined, app.db.port > 1024]}
                - {name: fails, template: {src: page.j2, dest: out/page}}
        """,
    }
    project = make_project(files)
    commands = [
        "why typo",
        "why chained",
        "why peer",
        "why ring",
        "why app.users[0].name",
        "why app.users[1]",
    ]
    got = ask_live(
        project, *commands, "after", "explain", "continue", "explain ", "eval --hosts all own | d(0)"
    )

    (key,) = got["why typo"]["uses"]
    assert (key["name"], key["defined"], key["similar"]) == ("app.db.prot", False, ["app.db.port"])
    assert [(one["name"], one["defined"]) for one in got["why chained"]["uses"][1]["uses"]] == [
        ("missing", False)
    ]
    theirs = got["why peer"]["uses"][0]
    assert (theirs["name"], places(theirs["definitions"])) == ("hostvars.db1.own", ["host_vars/db1.yml:1"])
    assert "circular" in got["why ring"]["problem"]
    assert got["why ring"]["uses"][0]["uses"][0]["circular"]
    assert_chain(
        got["why app.users[0].name"],
        "playbook-group-vars group_vars/web.yml:4",
        "playbook-group-vars-all group_vars/all.yml:4 | ranks above",
    )
    assert place(got["why app.users[1]"]["hidden_by"]) == "group_vars/web.yml:1"

    skipped, failed = got["explain"], got["explain "]
    assert failed["variables"][0]["used_in"] == ["part.j2 line 2"]
    assert skipped["condition"] == "app.db.port > 1024"
    assert (skipped["variables"][0]["value"], place(skipped["variables"][0])) == (1, "group_vars/web.yml:2")
    assert [(one["name"], one["defined"]) for one in failed["variables"]] == [
        ("ports.prod", False),
        ("env", True),
    ]
    assert [one["hosts"] for one in got["eval --hosts all own | d(0)"]["groups"]] == [
        ["web1", "web2"],
        ["db1"],
    ]


def test_render_names_the_line_that_fails(make_project):
    templates = {
        "include.j2": ("{{ 1 }}\n{% include 'part.j2' %}\n", "part.j2:3"),
        "syntax.j2": ("one\n{% if %}\n", "syntax.j2:2"),
        "filter.j2": ("one\ntwo\n{{ 1 | no_such_filter }}\n", "filter.j2:3"),
        "guarded.j2": (
            "{{ gone | default(1) }}\n{% if false %}{{ gone }}{% endif %}\n{{ gone }}\n",
            "guarded.j2:3",
        ),
        "inner.j2": ("#jinja2: trim_blocks: False\none\n{{ broken }}\nlast {{ 1 }}\n", "inner.j2:3"),
        "zero.j2": ("{% for n in [1, 0] %}\n{{ 1 // n }}\n{% endfor %}\n{{ 2 }}\n", "zero.j2:2"),
        "if.j2": ("{% for n in [1] %}{% endfor %}\n{% if gone %}\n{% endif %}\n{{ 1 }}\n", "if.j2:2"),
        "absent.j2": ("{% include 'no' ignore missing %}\n{% include 'no' %}\n", "absent.j2:2"),
        "piped.j2": ("{{ 1 }}\n{{ gone | upper }}\n{{ 2 }}\n", "piped.j2:2"),
        "crlf.j2": ("one\r\n{{ 1 }}\r\n{{ gone }}\r\n{{ 2 }}\r\n", "crlf.j2:3"),
    }
    files = {name: text.encode() for name, (text, _) in templates.items()}
    files |= {"part.j2": "fine\n{{ 1 }}\n{{ gone }}\n{{ 2 }}\n", "group_vars/all.yml": "broken: '{{ gone }}'"}
    answers = inspect(make_project(files), *(f"render {name}" for name in templates), args="-i hosts.ini")
    assert places(answers) == [where for _, where in templates.values()]
