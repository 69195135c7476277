"""Definitions in plays, roles and includes. A run and a look without one must agree on them."""

from support.explaining import assert_chain, chain, inspect

PROBE = '- {name: %s, debug: {msg: "SAY %s {{ x | default(0) }} {{ d | default(0) }}"}}'


def probe(name):
    return PROBE % (name, name)


def walk(project, *tasks, args="-i hosts.ini site.yml"):
    """By task: `why x` and `why d`, once they are the same in a run and without, and as the task saw them."""
    questions = ["why x", "why d"]
    live = project.debug("break at-*", *(line for _ in tasks for line in ("continue", *questions)), args=args)
    unrun = inspect(project, *(line for task in tasks for line in (f"select {task}", *questions)), args=args)
    found, said = {}, []
    for index, task in enumerate(tasks):
        stop, *answers = live.answers[1 + 3 * index : 4 + 3 * index]
        selected, *others = unrun[3 * index : 3 * index + 3]
        assert [selected["stop"][key] for key in ("task", "file")] == [
            stop["stop"][key] for key in ("task", "file")
        ]
        assert [one["definitions"] for one in others] == [one["definitions"] for one in answers], task
        said.append(" ".join([stop["stop"]["task"], *(str(one["value"] or 0) for one in answers)]))
        found[task] = answers
    assert sorted(said) == live.outcome.said
    return found


def test_dependencies_and_a_role_used_twice(make_project):
    files = {
        "roles/base/defaults/main.yml": "d: base\n",
        "roles/base/vars/main.yml": "x: base\n",
        "roles/base/tasks/main.yml": probe("at-base"),
        "roles/app/meta/main.yml": "dependencies:\n  - role: base\n    x: from-meta\n",
        "roles/app/defaults/main/a.yml": "d: app-a\n",
        "roles/app/defaults/main/b.yml": "d: app-b\n",
        "roles/app/vars/main.yml": "x: app\n",
        "roles/app/tasks/main.yml": probe("at-app"),
        "roles/last/defaults/main.yml": "d: last\n",
        "roles/last/tasks/main.yml": probe("at-last"),
        "site.yml": f"""
            - hosts: web1
              gather_facts: false
              pre_tasks: [{{name: first, debug: {{msg: first}}}}]
              roles:
                - app
                - role: last
                  vars:
                    x: listed
                - role: last
                  x: param
              tasks:
                {probe("at-end")}
        """,
    }
    at = walk(make_project(files), "base : at-base", "at-app", "4", "5", "at-end")
    base, app, last = (f"role-defaults roles/{role}/defaults/main" for role in ("base", "app", "last"))
    assert chain(at["base : at-base"][0])[0] == "role-params roles/app/meta/main.yml:3"
    assert_chain(
        at["base : at-base"][1],
        f"{base}.yml:1",
        f"{app}/b.yml:1 | belongs to role base",
        f"{app}/a.yml:1 | belongs to role base",
        f"{last}.yml:1 | this task runs within",
    )
    assert_chain(
        at["at-app"][1],
        f"{app}/b.yml:1",
        f"{app}/a.yml:1 | file order",
        f"{base}.yml:1 | its dependency base",
        f"{last}.yml:1 | this task runs within",
    )
    assert chain(at["4"][0])[0] == "role-vars site.yml:8"
    assert chain(at["5"][0])[0] == "role-params site.yml:10"
    assert "later role wins" in at["at-end"][1]["definitions"][1]["because"]


def test_includes_imports_and_extra_vars(make_project):
    files = {
        "roles/opt/vars/main.yml": "x: main\n",
        "roles/opt/vars/other.yml": "---\nx: other\n",
        "roles/opt/defaults/main.yml": "d: opt\n",
        "roles/opt/tasks/main.yml": "[]",
        "roles/opt/tasks/probe.yml": probe("at-role"),
        "roles/never/vars/main.yml": "x: never\n",
        "sub/outer.yml": """
            - include_tasks:
                file: inner.yml
                apply:
                  vars:
                    d: applied
              vars:
                x: inner
        """,
        "sub/inner.yml": probe("at-inner"),
        "sub/web1.yml": probe("at-named"),
        "sub/imported.yml": probe("at-imported"),
        "sub/listed.yml": "- d: one\n- d: two\n",
        "site.yml": "- import_playbook: sub/play.yml\n  vars:\n    x: import\n",
        "sub/play.yml": f"""
            - hosts: web1
              gather_facts: false
              vars:
                x: play
              vars_files: [[missing.yml, listed.yml]]
              tasks:
                - {{name: first, debug: {{msg: first}}}}
                {probe("at-start")}
                - include_role: {{name: opt, tasks_from: probe}}
                  vars:
                    d: param
                - include_role: {{name: never, public: true}}
                  when: inventory_hostname == 'web2'
                - include_role: {{name: opt, vars_from: other, public: true}}
                {probe("at-public")}
                - include_tasks: outer.yml
                  vars:
                    x: outer
                - include_tasks: "{{{{ x }}}}.yml"
                  loop: ["{{{{ inventory_hostname }}}}"]
                  loop_control: {{loop_var: x}}
                - block:
                    - import_tasks: imported.yml
                      vars:
                        x: imported
                  vars:
                    x: block
        """,
    }
    project = make_project(files, {"ANSIBLE_ROLES_PATH": "roles"})
    at = walk(project, "at-start", "at-role", "at-public", "at-inner", "at-named", "at-imported")
    plays = "play-vars site.yml:3", "play-vars sub/play.yml:4"
    assert_chain(at["at-start"][0], plays[0], f"{plays[1]} | import_playbook")
    assert_chain(at["at-start"][1], "vars-files sub/listed.yml:2", "vars-files sub/listed.yml:1 | same file")
    assert chain(at["at-role"][0]) == ["role-vars roles/opt/vars/main.yml:1", *plays]
    assert chain(at["at-role"][1])[:2] == ["include-params sub/play.yml:11", "vars-files sub/listed.yml:2"]
    assert chain(at["at-public"][0]) == ["role-vars roles/opt/vars/other.yml:2", *plays]
    assert chain(at["at-inner"][0])[:2] == [
        "include-params sub/outer.yml:7",
        "include-params sub/play.yml:18",
    ]
    assert "inner include" in at["at-inner"][0]["definitions"][1]["because"]
    assert chain(at["at-inner"][1])[0] == "block-vars sub/outer.yml:5"
    assert chain(at["at-named"][0])[0] == "include-params sub/play.yml:19"
    assert chain(at["at-imported"][0])[:2] == ["block-vars sub/play.yml:25", "block-vars sub/play.yml:27"]

    project.write({"extra.json": '{\n"x": "file"}'})
    extra = """-e x=pair -e @extra.json -e '{"x": "json"}'"""
    (answer,) = inspect(project, "why x", args=f"-i hosts.ini site.yml {extra}")
    assert [(one["raw"], one["owner"], one["line"]) for one in answer["definitions"][:3]] == [
        ("json", "-e 3", None),
        ("file", "-e 2", 2),
        ("pair", "-e 1", None),
    ]


def test_what_tasks_write(make_project):
    files = {
        "vars/a.yml": "x: a\nd: {one: 1}\n",
        "vars/more/b.yml": "---\nx: b\n",
        "vars/more/c.yml": "---\n\nx: c\n",
        "site.yml": """
            - hosts: web1
              gather_facts: false
              tasks:
                - include_vars: a.yml
                - include_vars: {dir: vars/more}
                - include_vars: {file: a.yml, name: inner}
                - include_vars: {dir: vars/more, name: several}
                - set_fact: {y: fact}
                - {name: later, debug: {msg: hello}, register: y}
                - {name: probe, debug: {msg: hello}}
        """,
    }
    commands = ["why x", "why y", "why inner.d.one", "why several.x"]
    *_, tree, x, y, inner, several = (
        make_project(files).debug("break probe", "c", "layers", *commands).answers
    )
    assert [one["level"] for one in tree["layers"] if "y" in one["names"]] == ["register", "set-fact"]
    level = "include-vars vars"
    assert_chain(x, f"{level}/more/c.yml:3", f"{level}/more/b.yml:2 | later", f"{level}/a.yml:1 | later")
    assert_chain(y, "register site.yml:9", "set-fact site.yml:8 | the later write")
    assert_chain(inner, f"{level}/a.yml:2")
    assert_chain(several, f"{level}/more/c.yml:3", f"{level}/more/b.yml:2 | later")
