"""What Ansible raises while it processes a result stops the run, and can be mended, ignored or left."""

import pytest

from support.project import ARGS, ansible_version

NOTIFYING = """
    - hosts: all
      gather_facts: false
      strategy: STRATEGY
      vars: {handler: restrat}
      tasks:
        - {name: change, set_fact: {made: 1}, changed_when: true, notify: [reload, "{{ handler }}"]}
        - debug: {msg: "SAY {{ made }}"}
      handlers:
        - {name: reload, debug: {msg: SAY reloaded}}
        - {name: other, listen: restart, debug: {msg: SAY restarted}}
"""
LINEAR = {"site.yml": NOTIFYING.replace("STRATEGY", "linear")}


@pytest.mark.parametrize("strategy", ["linear", "free"])
def test_a_missing_handler_can_be_mended(twins, strategy):
    files = {"site.yml": NOTIFYING.replace("STRATEGY", strategy)}
    args = ARGS if strategy == "linear" else f"{ARGS} --limit web1"
    commands = ["continue", "set --hosts all handler=restart", "redo"]
    stop = twins(files, commands, args=args, mended_args=f"{args} -e handler=restart").answers[0]["stop"]
    assert (stop["reason"], len(stop["hosts"])) == ("failed", 3 if strategy == "linear" else 1)
    assert "'restrat' was not found" in stop["failures"][0]["message"]
    assert "ends the run" in stop["notes"][0]


@pytest.mark.versions
def test_ignoring_a_missing_handler_keeps_the_rest_of_the_result(make_project):
    run = make_project(LINEAR).debug("continue", "ignore")
    assert run.outcome == make_project(LINEAR, {"ANSIBLE_ERROR_ON_MISSING_HANDLER": "0"}).plain()
    assert run.outcome.said == ["1"] * 3 + ["reloaded"] * 3


def test_left_alone_it_ends_the_run_before_waiting_hosts_start(make_project):
    hosts = "".join(f"h{number}\n" for number in range(20))
    project = make_project({**LINEAR, "hosts.ini": hosts})
    plain = project.ansible("playbook", f"{ARGS} --forks 1")
    run = project.debug("continue", "continue", args=f"{ARGS} --forks 1")
    assert run.answers[0]["stop"]["hosts"] in (["h0"], ["h0", "h1"], ["h0", "h1", "h2"])
    assert run.outcome == project.outcome(plain.returncode, plain.stdout)
    # Not the last line: a worker that plain Ansible ends as it starts may print a traceback after it.
    assert next(line for line in plain.stderr.splitlines() if "'restrat' was not found" in line) in run.output


def test_failed_items_are_those_that_name_the_missing_handler(make_project):
    site = """
        - hosts: web1
          gather_facts: false
          vars: {names: {a: tell, b: tlel}}
          tasks: [{shell: "echo {{ item }} >> out/ran", loop: [a, b], notify: "{{ names[item] }}"}]
          handlers: [{name: tell, debug: {msg: SAY told}}]
    """
    run = make_project({"site.yml": site}).debug("continue", "set names.b=tell", "redo --failed-items")
    assert (run.outcome.said, run.outcome.files) == (["told"], {"ran": "a\nb\nb\n"})


RAISING = {
    "site.yml": """
        - hosts: web
          gather_facts: false
          tasks:
            - {name: named, add_host: {name: "{{ item }}"}, loop: "{{ names }}", register: added}
            - {name: grouped, group_by: {key: "{{ key }}", parents: mine}}
            - set_stats: {data: {count: "{{ count }}"}, per_host: true}
            - {name: counted, set_stats: {data: {count: "{{ count }}"}, per_host: true}}
            - {name: parsed, include_tasks: "{{ file }}"}
            - {name: role, include_role: {name: "{{ role }}"}}
            - debug: {msg: "SAY {{ groups | sort }} {{ groups.all | sort }} {{ groups.mine | sort }}"}
            - debug: {msg: "SAY {{ hostvars.web1.added.results[0].changed }}"}
    """,
    "good.yml": "{names: [new, newer], key: sub, count: 1, file: fine.yml, role: fine}",
    "fine.yml": "- debug: {msg: SAY fine}",
    "invalid.yml": "- {debug: {}, no_such_keyword: 1}",
    "roles/fine/tasks/main.yml": "- debug: {msg: SAY role}",
    "roles/invalid/tasks/main.yml": "- no_such_module: {}",
}


def test_other_errors_can_be_mended(twins):
    bad = "{names: [stale, ''], key: mine, count: 1, file: invalid.yml, role: invalid}"
    fixes = ["names=[new, newer]", "key=sub", "file=fine.yml", "role=fine"]
    if ansible_version() >= (2, 21):
        # There the worker changes the inventory, and a redo does not take that back.
        bad = bad.replace("stale", "new").replace("key: mine", "key: sub")
        fixes.remove("key=sub")
    commands = [command for fix in fixes for command in ("continue", f"set --hosts all {fix}", "redo")]
    run = twins({**RAISING, "group_vars/all.yml": bad}, commands, mended_args=f"{ARGS} -e @good.yml")
    stops = [answer["stop"] for answer in run.answers if "stop" in answer]
    assert [stop["status"] == "failed" for stop in stops] == [True, False] * len(fixes)
    assert run.outcome.code == 0
    assert "empty host name" in stops[0]["failures"][0]["message"]
    assert stops[-2]["hosts"] == ["web1", "web2"]


def test_other_errors_can_be_left_or_ignored(make_project):
    files = {**RAISING, "group_vars/all.yml": RAISING["good.yml"].replace("count: 1", "count: null")}
    project = make_project(files, {"ANSIBLE_JINJA2_NATIVE": "1"} if ansible_version() < (2, 19) else {})
    left = project.debug("continue", "continue")
    assert (left.answers[0]["stop"]["task"], left.answers[0]["stop"]["hosts"]) == (
        "counted",
        ["web1", "web2"],
    )
    assert left.outcome == project.plain()
    assert left.outcome.code != 0
    ignored = project.debug("continue", "ignore", args=f"{ARGS} --record run.playscope")
    assert (ignored.outcome.code, ignored.outcome.recap["web2"]["ignored"]) == (0, 1)
    assert "bug in playscope" not in ignored.output
