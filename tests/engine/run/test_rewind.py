"""`rewind` where hosts part and meet again, what it refuses, and scripts that repeat it."""

import pytest

from support.console import Console
from support.plays import WRITE

IN_AN_INCLUDE = {
    "action_plugins/write.py": WRITE,
    "host_vars/web2.yml": "mode: wrong",
    "host_vars/db1.yml": "mode: wrong",
    "group_vars/all.yml": "mode: right",
    "roles/app/vars/main.yml": "exported: from the role",
    "roles/app/handlers/main.yml": "- {name: reload, write: {name: reloaded, text: '{{ mode }}'}}",
    "roles/app/tasks/main.yml": """
        - {name: token, set_fact: {token: "t{{ token | default('') }}"}, run_once: true}
        - {name: check, assert: {that: "configured.text is match('right')"}}
        - {name: once, debug: {msg: "SAY once {{ ansible_play_batch | join }}"}, run_once: true}
        - {name: after, write: {name: after, text: "{{ token }} {{ passes }}"}, notify: reload}
    """,
    "site.yml": """
        - hosts: all
          gather_facts: false
          tasks:
            - name: "configure {{ mode }}"
              write: {name: conf, text: "{{ mode }} {{ exported | default('') }} {{ token | default('') }}"}
              register: configured
            - {name: count, set_stats: {data: {passes: 1}}, when: false}
            - {name: note, set_fact: {passes: "{{ passes | default(0) | int + 1 }}", cacheable: true}}
            - {name: app, include_role: {name: app, public: true}}
    """,
}
MENDED = {"host_vars/web2.yml": "{}", "host_vars/db1.yml": "{}"}


@pytest.mark.versions
def test_hosts_catch_up_one_by_one_inside_an_included_role(twins):
    commands = ["continue", "pop --hosts web2 host_vars/web2.yml", "rewind --hosts web2", "timeline"]
    commands += ["why token", "eval hostvars.web1.passes | int", "continue"]
    commands += ["pop host_vars/db1.yml", "goto 1", "rewind", "continue"]
    env = {"ANSIBLE_CACHE_PLUGIN": "jsonfile", "ANSIBLE_CACHE_PLUGIN_CONNECTION": "facts"}
    run = twins(IN_AN_INCLUDE, commands, mended=MENDED, env=env)
    failed, _, rewound, timeline, token, others, held_again, *_ = run.answers
    assert failed["stop"]["hosts"] == ["web2", "db1"]
    assert [one["task"] for one in rewound["repeats"]] == [
        "configure {{ mode }}",
        "count",
        "note",
        "app",
        "check",
    ]
    assert (rewound["stop"]["task"], rewound["stop"]["hosts"]) == ("configure right", ["web2"])
    assert "The failure on db1 stays held" in rewound["stop"]["notes"][-1]
    assert (timeline["timeline"], token["defined"], others["value"]) == ([], False, 1)
    assert (held_again["stop"]["reason"], held_again["stop"]["hosts"]) == ("failed", ["db1"])
    assert run.output.count("TASK [configure right]") == 3


def test_a_failed_handler_in_the_second_batch_and_a_host_that_was_lost(twins):
    site = """
        - hosts: all
          serial: [1, 2]
          gather_facts: false
          tasks:
            - {name: reach, raw: "true", changed_when: false}
            - name: configure
              write: {name: conf, text: "{{ mode }}"}
              notify: [first, check]
              register: conf
            - {name: flush, meta: flush_handlers}
            - {name: last, debug: {msg: "SAY {{ ansible_play_batch | join }}"}}
          handlers:
            - {name: first, write: {name: first, text: ran}}
            - {name: check, assert: {that: conf.text == 'right'}}
    """
    unreachable = {
        "host_vars/db1.yml": "ansible_connection: lost",
        "connection_plugins/lost.py": """
            from ansible.errors import AnsibleConnectionFailure
            from ansible.plugins.connection.local import DOCUMENTATION, Connection as Local


            class Connection(Local):
                def exec_command(self, *args, **kwargs):
                    raise AnsibleConnectionFailure("no route")
        """,
    }
    commands = ["continue", "continue", "pop host_vars/web2.yml", "pop --hosts db1 host_vars/db1.yml"]
    commands += ["rewind --hosts all reach", "continue"]
    run = twins({**IN_AN_INCLUDE, **unreachable, "site.yml": site}, commands, mended=MENDED)
    assert [run.answers[index]["stop"]["task"] for index in (0, 1, 4)] == ["reach", "check", "reach"]
    assert run.answers[4]["stop"]["hosts"] == ["web2", "db1"]


def test_what_cannot_be_exact_is_refused_and_the_stop_stays(make_project):
    site = """
        - hosts: db
          gather_facts: false
          tasks: [{name: earlier, debug: }]
        - hosts: web
          gather_facts: false
          tasks:
            - {name: group, group_by: {key: new}}
            # One at a time, so that web2 is the last to write.
            - {name: share, set_fact: {shared: 1}, delegate_to: db1, delegate_facts: true, throttle: 1}
            - {name: gather, set_fact: {fact: 1, cacheable: true}}
            - {name: clear, meta: clear_facts}
            - {name: tally, set_stats: {data: {passes: 1}}}
            - {name: once, debug: , run_once: true}
            - {name: change, debug: , changed_when: changes | default(true), notify: tell}
            - {name: here, debug: }
          handlers: [{name: tell, debug: {msg: SAY told}}]
        - hosts: db
          gather_facts: false
          strategy: free
          tasks: [{name: one, debug: }, {name: two, debug: }]
    """
    project = make_project({"site.yml": site}, {"ANSIBLE_SHOW_CUSTOM_STATS": "1"})
    with Console(project) as console:
        console.do("break here", "break two", "continue")
        for line, cause in {
            "earlier": "an earlier play or `serial` batch. `restart`",
            "group": "changed the inventory, which cannot be taken back. `restart`",
            "--hosts web1 tally": "only some would go back. `rewind --hosts all`",
            "--hosts web2 once": "`--hosts web1,web2` takes it along",
            "--hosts db1 change": "does not have db1",
            "here": "has not run",
            "chnage": "change",
            "99": "there is no task 99",
            "": "name the task",
        }.items():
            assert cause in console.ask(f"rewind {line}")["error"]
        console.do("set --hosts web changes=false", "rewind --forget clear")
        assert console.value("ansible_facts.fact") in (1, "1")
        console.do("break gather", "rewind share")
        assert console.value("hostvars.db1.shared is defined") is False
        console.do("continue")
        assert "set shared for db1" in console.ask("rewind --hosts web1 share")["error"]
        console.do("continue", "continue")
        assert "`free`" in console.ask("rewind one")["error"]
        stats = console.do("continue")["exit"]["stats"]
        assert (stats["web2"]["ok"], stats["web2"]["changed"]) == (6, 1)
        assert "SAY told" not in console.output and '"passes": 2}' in console.output


def test_a_script_repeats_skip_ignore_and_rewind(make_project):
    site = """
        - hosts: web
          gather_facts: false
          tasks:
            - {name: each, include_tasks: one.yml, loop: [a, b]}
            - {name: check, assert: {that: "seen == 'a2b2' or inventory_hostname == 'web1'"}}
            - {name: broken, fail: }
            - {name: unwanted, debug: {msg: SAY unwanted}}
            - {name: last, debug: {msg: "SAY {{ seen }} {{ word }}"}}
    """
    one = """- {name: note, set_fact: {seen: "{{ seen | default('') }}{{ item }}{{ size | default(1) }}"}}"""
    files = {"site.yml": site, "one.yml": one}
    commands = ["continue", "set size=2", "rewind 2", "break broken", "continue", "skip web1", "ignore"]
    commands += ["skip", "set --hosts web word=done", "export again.txt", "continue"]
    project = make_project(files)
    first = project.debug(*commands)
    assert [answer.get("error") or answer.get("warnings") or None for answer in first.answers] == [None] * 11
    assert first.outcome.said == ["a1b1 done", "a2b2 done"]
    again = project.playscope("run --script again.txt -i hosts.ini site.yml")
    assert project.outcome(again.returncode, again.stdout) == first.outcome
    assert again.stdout.count("TASK [note]") == 4
