"""Where a run stops, and what can be done there short of a redo."""

import pytest

from support.project import ARGS

NESTED = {
    "roles/base/tasks/main.yml": "- {name: base one, debug: {}}\n- {name: base two, debug: {}}",
    "roles/app/meta/main.yml": "dependencies: [base]",
    "roles/app/tasks/main.yml": """
        - name: app include
          include_tasks: more.yml
        - name: "check [/port]"
          debug:
            msg: |
              two
              lines

        - {name: app last, debug: {}}
    """,
    "roles/app/tasks/more.yml": "- {name: more one, debug: {}}\n- {name: more two, debug: {}}",
    "late.yml": "# included late\n- {name: late one, debug: {}}\n- {name: late two, debug: {}}",
    "site.yml": """
        - name: first
          hosts: web
          gather_facts: false
          roles: [app]
          tasks:
            - {name: own include, include_tasks: late.yml}
        - name: second
          hosts: db
          gather_facts: false
          tasks:
            - {name: "on {{ inventory_hostname }}", debug: {}}
    """,
}


def places(run):
    return [(one["stop"]["reason"], one["stop"]["task"]) for one in run.answers if "stop" in one]


def test_next_and_finish_follow_roles_and_includes(make_project):
    run = make_project(NESTED).debug("where", "finish", "step", "where", "finish", "finish", "next", "finish")
    assert [task for _, task in places(run)] == [
        "app include", "more one", "check [/port]", "own include", "on db1",
    ]  # fmt: skip
    frames = [[(one["kind"], one["name"], one["line"]) for one in run.answers[at]["frames"]] for at in (0, 3)]
    assert frames == [
        [("task", "base one", 1), ("role", "base", 1), ("role", "app", 4), ("play", "first", 1)],
        [("task", "more one", 1), ("include", "app include", 1), ("role", "app", 4), ("play", "first", 1)],
    ]
    assert run.answers[-1]["exit"]["code"] == 0


def test_breakpoints(make_project):
    points = [
        "break app/tasks/main.yml:7",
        "break --hosts web2 late.yml:3",
        "break app : app l*",
        "break --if 'nothing.here' base two",
        "break on db1",
        "break app lats",
        "break tasks/main.yml:99",
        "break more one",
    ]
    run = make_project(NESTED).debug(
        *points, "delete 8", "breakpoints", *["continue"] * 6, "break --if '1 +' x"
    )
    assert [bool(answer["warnings"]) for answer in run.answers[:8]] == [0, 1, 0, 0, 1, 1, 1, 1]
    assert "app last" in run.answers[5]["warnings"][0]
    assert [one["number"] for one in run.answers[9]["breakpoints"]] == [1, 2, 3, 4, 5, 6, 7]
    assert [task for _, task in places(run)] == [
        "base two",
        "check [/port]",
        "app last",
        "late two",
        "on db1",
    ]
    assert "could not be decided" in run.answers[10]["stop"]["notes"][0]
    assert run.answers[13]["stop"]["hosts"] == ["web2"]


def test_flags_that_choose_the_first_stop(make_project):
    project = make_project(NESTED)
    run = project.debug(args=f"{ARGS} --continue --break 'check [/port]' --break nonsense")
    assert (run.first["reason"], run.first["task"]) == ("breakpoint", "check [/port]")
    assert "'nonsense' matches no task" in run.output
    run = project.debug("step", "continue", args=f"{ARGS} --start-at-task 'app last' --step")
    assert (run.first["task"], places(run), run.exit["code"]) == ("app last", [("step", "own include")], 0)


def test_step_asks_as_ansible_does_but_not_twice(make_project, start_engine):
    engine = start_engine(make_project(NESTED), f"{ARGS} --step")
    engine.wait_for("stop")
    assert engine.do("step")["stop"]["task"] == "base two"
    assert engine.send("continue")["ok"]
    assert "base two" in engine.wait_for("prompt")["text"]
    engine.client.type("c\n")
    assert "on {{" in engine.wait_for("prompt")["text"]
    engine.client.type("n\n")
    assert "db1" not in engine.wait_for("exit")["stats"]


def test_watches_see_writes_scopes_and_paths_but_not_edits(make_project):
    site = """
        - hosts: web
          gather_facts: false
          vars: {app: {port: 1, user: a}}
          tasks:
            - {name: sibling, set_fact: {app: {port: 1, user: b}}}
            - {name: one host, set_fact: {app: {port: 2}}, when: inventory_hostname == 'web2'}
            - {name: scoped, debug: {}, vars: {mode: inner}}
            - {name: outside, debug: {}}
            - {name: registers, debug: {}, register: mode}
            - {name: rest, debug: {}}
    """
    commands = ["watch app.port", "watch mode", *["continue"] * 4, "set app.port=9", "continue"]
    run = make_project({"site.yml": site}).debug(*commands)
    found = [(one["stop"]["when"], one["stop"]["task"], one["stop"]["hosts"]) for one in run.answers[2:6]]
    both = ["web1", "web2"]
    assert found == [
        ("after", "one host", ["web2"]),
        ("before", "scoped", both),
        ("before", "outside", both),
        ("after", "registers", both),
    ]
    assert run.answers[-1]["exit"]["code"] == 0


KEYWORDS = """
    - hosts: web1
      gather_facts: false
      tasks:
        - {name: tolerated, fail: {}, ignore_errors: true}
        - {name: tolerated but asked, fail: {}, ignore_errors: true, debugger: on_failed}
        - {name: fine, debug: {}, debugger: on_failed}
        - name: dark
          ping:
          debugger: on_unreachable
          ignore_unreachable: true
          vars: {ansible_remote_tmp: /dev/null/x}
        - block:
            - {name: inherited, debug: {}, when: false}
            - {name: refused, fail: {}, debugger: never}
          rescue: [{name: rescued, debug: {}, debugger: "{{ 'always' }}"}]
          debugger: on_skipped
        - {name: plain, fail: {}}
"""


@pytest.mark.parametrize(
    ("env", "first", "extra"),
    [
        ({}, "catch failed", [("failed", "plain")]),
        ({}, "catch --off failed", []),
        ({"ANSIBLE_ENABLE_TASK_DEBUGGER": "1"}, "catch --off failed", [("debugger", "plain")]),
    ],
)
def test_the_debugger_keyword_and_setting(make_project, env, first, extra):
    run = make_project({"site.yml": KEYWORDS}, env).debug(first, *["continue"] * 5)
    assert places(run) == [*(("debugger", task) for task in ("dark", "inherited", "rescued")), *extra]
    assert run.exit["code"] == 2


def test_the_setting_that_debugs_ignored_errors(make_project):
    env = {"ANSIBLE_TASK_DEBUGGER_IGNORE_ERRORS": "0"}
    assert places(make_project({"site.yml": KEYWORDS}, env).debug("continue")) == [
        ("debugger", "tolerated but asked")
    ]


@pytest.mark.parametrize("strategy", ["linear", "free"])
def test_skip_and_ignore_are_when_false_and_ignore_errors(twins, strategy):
    site = """
        - hosts: web1
          strategy: STRATEGY
          gather_facts: false
          tasks:
            - {name: notifies, debug: {}, changed_when: true, notify: tell}
            - block:
                - {name: loops, debug: {}, loop: "{{ undefined_list }}", register: looped SKIP}
                - {meta: end_play SKIP}
                - {name: fails, fail: {}, register: failed IGNORE}
              rescue: [{debug: {msg: SAY rescued}}]
            - {debug: {msg: "SAY {{ looped is skipped }} {{ failed is failed }}"}}
          handlers:
            - {name: tell, debug: {msg: SAY told} SKIP}
    """.replace("STRATEGY", strategy)
    files = {"site.yml": site.replace(" SKIP", "").replace(" IGNORE", "")}
    mended = {"site.yml": site.replace(" SKIP", ", when: false").replace(" IGNORE", ", ignore_errors: true")}
    twins(files, ["step", "skip", "skip", "continue", "ignore", "step", "skip"], mended=mended)


def test_failures_are_grouped_and_the_connection_is_shown(make_project):
    site = """
        - hosts: all
          gather_facts: false
          remote_user: deploy
          tasks:
            - fail: {msg: "no {{ group_names[0] }} in {{ lookup('env', 'HOME') | length > 0 }}"}
              delegate_to: "{{ 'jump' }}"
              become: true
              become_user: "{{ group_names[0] }}"
    """
    files = {"site.yml": site, "host_vars/jump.yml": "{ansible_host: 127.0.0.9, ansible_port: 2200}"}
    run = make_project(files).debug("continue", "args", "skip", "ignore db1", args=f"{ARGS} -c local")
    assert run.answers[0]["stop"]["failures"] == [
        {"message": "no web in True", "hosts": ["web1", "web2"]},
        {"message": "no db in True", "hosts": ["db1"]},
    ]
    assert run.answers[1]["deferred"] == ["msg"]
    assert run.answers[1]["connection"] == {
        "connection": "local",
        "address": "127.0.0.9",
        "port": 2200,
        "user": "deploy",
        "become": True,
        "become_user": "web",
        "delegate_to": "jump",
    }
    assert not run.answers[2]["ok"]
    assert [run.exit["stats"][host]["ignored"] for host in ("web1", "db1")] == [0, 1]


def test_try_shows_a_diff_and_changes_nothing(make_project):
    site = """
        - hosts: web1
          gather_facts: false
          tasks:
            - {copy: {dest: out/conf, content: "new\\n"}, register: copied, notify: tell}
            - {command: touch out/touched}
            - block: [{file: {path: out/forced, state: touch}}]
              check_mode: "{{ 1 == 2 }}"
            - {add_host: {name: extra}}
          handlers: [{name: tell, debug: {msg: SAY told}}]
    """
    project = make_project({"site.yml": site, "out/conf": "old\n"})
    run = project.debug("try", "eval copied is defined", *["skip", "try"] * 3, "eval groups.all", "skip")
    assert run.answers[0]["status"] == "changed"
    assert "-old\n+new" in run.answers[0]["diff"]
    assert run.answers[1]["value"] is False
    assert "no check mode" in run.answers[3]["warnings"][0]
    assert run.answers[5]["refused"] and "check_mode: false" in run.answers[5]["value"]["msg"]
    assert run.answers[7]["refused"] and "extra" not in run.answers[8]["value"]
    assert (run.outcome.files, run.outcome.said) == ({"conf": "old\n"}, [])


def test_quit_warns_of_handlers_and_edits(make_project):
    site = """
        - hosts: web
          gather_facts: false
          tasks: [{debug: {}, changed_when: true, notify: restart}, {fail: {}}]
          handlers: [{name: restart, debug: {}}]
    """
    run = make_project({"site.yml": site}).debug("continue", "set a=1", "quit")
    handler, edit = run.answers[2]["warnings"]
    assert "'restart' is pending for web1, web2" in handler
    assert "1 edit not exported" in edit
    assert (run.outcome.code, run.exit["stats"]["web1"]["failed"]) == (99, 0)


def test_args_leaves_out_what_is_omitted(make_project):
    task = "{copy: {dest: '{{ 1 }}x', mode: '{{ mode | default(omit) }}', owner: '{{ nobody }}'}}"
    site = f"- {{hosts: web1, gather_facts: false, tasks: [{task}]}}"
    args = make_project({"site.yml": site}).debug("args", "skip").answers[0]
    assert (args["value"], list(args["problems"])) == ({"dest": "1x", "owner": None}, ["owner"])
    assert list(args["raw"]) == ["dest", "mode", "owner"]


def test_the_item_is_no_suspect_when_the_loop_itself_fails(make_project):
    task = "{debug: {msg: '{{ user }}'}, loop: '{{ usres }}', loop_control: {loop_var: user}}"
    site = f"- {{hosts: web1, gather_facts: false, tasks: [{task}]}}"
    explained = make_project({"site.yml": site}).debug("continue", "explain").answers[1]
    assert [(one["name"], one["suspect"]) for one in explained["variables"]] == [("usres", "undefined")]
