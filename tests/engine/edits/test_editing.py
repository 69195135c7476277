"""The editing commands, and Python as the built-in debugger takes it."""

from playscope_engine.api.levels import LEVELS
from support.console import Console

RANKS = [level for level in LEVELS if level not in ("vars-prompt", "register", "pushed", "magic")]


def ladder(top):
    """A project in which each level defines the variables `v_LEVEL` of its own level and those above."""

    def at(level):
        index = RANKS.index(level)
        return (
            "{" + ", ".join(f"v{n}: {top if n == index else level}" for n in range(index, len(RANKS))) + "}"
        )

    def under(level):
        """Also the variable of the level below, which must lose to it."""
        return at(level)[:-1] + f", u{RANKS.index(level) - 1}: {level}}}"

    names = ", ".join(f"v{n}, u{n} | d" for n in range(len(RANKS)))
    return {
        "roles/r/defaults/main.yml": under("role-defaults").replace(", u-1: role-defaults", ""),
        "inventory/hosts.yml": f"web:\n  vars: {under('inventory-group')}\n  hosts:\n"
        f"    web1: {under('inventory-host')}\n",
        "inventory/group_vars/all.yml": under("inventory-group-vars-all"),
        "group_vars/all.yml": under("playbook-group-vars-all"),
        "inventory/group_vars/web.yml": under("inventory-group-vars"),
        "group_vars/web.yml": under("playbook-group-vars"),
        "inventory/host_vars/web1.yml": under("inventory-host-vars"),
        "host_vars/web1.yml": under("playbook-host-vars"),
        "action_plugins/facts.py": f"""
            import yaml
            from ansible.plugins.action import ActionBase

            class ActionModule(ActionBase):
                def run(self, tmp=None, task_vars=None):
                    return {{"ansible_facts": yaml.safe_load("{under("facts")}")}}
        """,
        "vars.yml": under("vars-files"),
        "roles/r/vars/main.yml": under("role-vars"),
        "loaded.yml": under("include-vars"),
        "extra.yml": under("extra-vars"),
        "roles/r/tasks/main.yml": f"""
            - facts:
            - include_vars: loaded.yml
            - set_fact: {under("set-fact")}
            - include_tasks: say.yml
              vars: {under("include-params")}
        """,
        "roles/r/tasks/say.yml": f"""
            - vars: {under("block-vars")}
              block:
                - name: Say
                  debug: {{msg: "SAY {{{{ [{names}] | join(' ') }}}}"}}
                  vars: {under("task-vars")}
        """,
        "site.yml": f"""
            - hosts: web
              gather_facts: false
              vars: {under("play-vars")}
              vars_files: [vars.yml]
              roles: [{{role: r, {under("role-params")[1:]}]
        """,
    }


def test_a_push_at_each_level_ranks_as_a_definition_there(make_project):
    args = "-i inventory/hosts.yml -e @extra.yml site.yml"
    pushes = [f"push --at {level} {{v{n}: pushed, u{n}: pushed}}" for n, level in enumerate(RANKS[:-1])]
    last = f"push --at extra-vars {{v{len(RANKS) - 1}: pushed}}"
    run = make_project(ladder("written")).debug(*pushes, last, args=args)
    assert all(answer["ok"] for answer in run.answers)
    twin = make_project(ladder("pushed")).plain(args)
    assert run.outcome == twin
    assert twin.said[0].split()[:4] == ["pushed", "inventory-group", "pushed", "inventory-group-vars-all"]


FILES = {
    "group_vars/all.yml": "port: 80\napp: {db: {port: 1}, tags: [a, b]}\n",
    "group_vars/web.yml": "port: 81\n",
    "my fix.yml": b"\xef\xbb\xbfport: 90\r\n",
    "site.yml": """
        - hosts: web
          gather_facts: false
          tasks:
            - name: Greet
              debug: {msg: "SAY {{ pkg_name }}", wrong: 1}
    """,
}


def test_layers_come_and_go(make_project):
    with Console(make_project(FILES)) as console:

        def ports(*lines):
            console.do(*lines)
            return console.value("[port, hostvars.web2.port, hostvars.db1.port]")

        assert ports("set port=1") == [1, 81, 80]
        assert ports("set --hosts all port={{ 1 + app.db.port }}", "set app.db.port=4") in (
            [5, 2, 2],
            ["5", "2", "2"],
        )
        assert ports("undo", "undo", "push --hosts @held @'my fix.yml'") == [90, 90, 80]
        assert ports("set port=3") == [3, 90, 80]
        assert ports("pop") == [1, 90, 80]
        assert ports("pop --var port") == [81, 90, 80]
        assert ports("pop web.yml") == [80, 90, 80]
        assert ports("restore web.yml") == [81, 90, 80]
        assert ports("undo") == [80, 90, 80]
        changes = console.do("history port")["changes"]
        assert [(one["level"], one["task"], one["value"]) for one in changes] == [
            ("pushed", "Greet", value) for value in (1, 90, 3)
        ]
        console.do("set app.tags[1]=c", "pop --var app.db")
        assert console.value("app") == {"tags": ["a", "c"]}
        count = len(console.do("edits")["edits"])
        for line in (
            *(
                "set port",
                "set 1x=1",
                "set groups=1",
                "set --hosts nobody a=1",
                "set app.tags[5]=1",
                "set a=[1",
            ),
            *("push [1]", "push @nothing.yml", "push @out", "push --at top {a: 1}", "push {a b: 1}"),
            *("pop nothing", "pop web.yml", "pop magic", "pop --var nothing", "restore all.yml"),
            *("arg msg", "arg --delete nothing", "export out", "export nowhere/fix"),
        ):
            assert not console.ask(line)["ok"], line
        assert len(console.do("edits")["edits"]) == count
        assert ports(*["undo"] * count) == [81, 81, 80]
        assert not console.ask("undo")["ok"]


def test_python_as_in_the_built_in_debugger(make_project):
    project = make_project(FILES)
    with Console(project) as console:
        assert console.do("continue")["stop"]["reason"] == "failed"
        assert console.do("p task")["value"] == "TASK: Greet"
        assert console.do("p task.args")["value"] == {"msg": "SAY {{ pkg_name }}", "wrong": 1}
        assert console.do("p host")["value"] == "web1"
        assert (
            console.do("p task_vars")["value"]["port"]
            == console.do("pprint task_vars['port']")["value"]
            == 81
        )
        assert console.do("p result._result")["value"]["failed"] is True
        assert console.do("edits")["edits"] == []
        console.do("del(task.args['wrong'])", "task.args['msg'] = 'SAY got {{ pkg_name }}'")
        console.do("task_vars['pkg_name'] = 'bash'", "task_vars['app']['db']['port'] = 2", "u")
        assert console.value("[app.db.port, hostvars.web2.app.db.port]") == [2, 1]
        assert console.do("r")["stop"]["statuses"] == {"web1": "ok", "web2": "failed"}
        assert console.ask("p 1/0")["error"] == "ZeroDivisionError: division by zero"
        assert "did you mean continue" in console.ask("contniue")["error"]
        console.do("del task_vars['port']")
        assert console.value("port is defined") is False
        assert console.do("c")["exit"]["stats"]["web1"]["ok"] == 1
        assert "SAY got bash" in console.output
