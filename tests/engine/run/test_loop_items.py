"""`redo --failed-items` runs the items that failed and no others, and `skip` is `when: false`."""

import json

import pytest

# An action that starts no module, logs each run, and fails where it is told to.
NOTE = """
    from ansible.plugins.action import ActionBase

    class ActionModule(ActionBase):
        def run(self, tmp=None, task_vars=None):
            args = self._task.args
            if args["fail"]:
                return {"failed": True, "msg": "told to"}
            with open("out/" + args["log"], "a") as log:
                log.write(f"{args['text']} ")
            return {"changed": True}
"""


def looping(name, loop, text="{{ i }}:{{ one }}", more=""):
    note = f'{{log: {name}, text: "{text}", fail: "{{{{ i in {name}_bad }}}}"}}'
    control = "loop_control: {index_var: i, loop_var: one, label: x, extended: true}"
    return f"    - {{name: {name}, note: {note}, {loop}, {control}{more}}}\n"


@pytest.mark.versions
def test_failed_items_are_told_from_equal_ones(make_project):
    # By name: the task, its list, the places that fail, the list on the second attempt, and all that ran.
    listed = 'loop: "{{ NAME }}"'
    cases = {
        "same": (listed, "[a, a, a]", [1], None, "0:a 2:a 1:a"),
        "kinds": (listed, "[1, true, 1.0]", [0], "[true, 1.0, 1]", "1:True 2:1.0 2:1"),
        "replaced": (listed, "[a, a, a, a, a]", [1, 3], "[a, b, a, c, a]", "0:a 2:a 4:a 1:b 3:c"),
        "shifted": (listed, "[a, a, a]", [1], "[z, a, a, a]", "0:a 2:a 0:z 2:a"),
        "shortened": (listed, "[a, b, a]", [0], "[b, a]", "1:b 2:a"),
        "paired": ('with_together: ["{{ NAME }}"]', "[a, a]", [0], None, "1:['a'] 0:['a']"),
        "hidden": ('with_items: "{{ NAME }}", no_log: true', "[[a, a], a]", [1], None, "0:a 2:a 1:a"),
    }
    site = "- hosts: web1\n  gather_facts: false\n  tasks:\n"
    variables, commands = "", []
    for name, (loop, items, bad, edited, _) in cases.items():
        site += looping(name, loop.replace("NAME", name))
        variables += f"{name}: {items}\n{name}_bad: {bad}\n"
        commands += ["continue", f"set {name}_bad=[]", f"set {name}={edited or items}", "redo --failed-items"]
    files = {"site.yml": site, "group_vars/all.yml": variables, "action_plugins/note.py": NOTE}
    run = make_project(files).debug(*commands)
    assert [answer["stop"]["status"] for answer in run.answers[3::4]] == ["changed"] * len(cases)
    assert {name: log.strip() for name, log in run.outcome.files.items()} == {
        name: case[-1] for name, case in cases.items()
    }


def test_good_items_outlast_an_attempt_whose_loop_is_broken(make_project):
    files = {
        "site.yml": "- hosts: web1\n  gather_facts: false\n  tasks:\n" + looping("t", 'loop: "{{ t }}"'),
        "group_vars/all.yml": "{t: [a, a, a], t_bad: [1]}",
        "action_plugins/note.py": NOTE,
    }
    again = "redo --failed-items"
    run = make_project(files).debug("continue", "set t=5", again, "set t=[a, a, a]", "set t_bad=[]", again)
    assert (run.outcome.code, run.outcome.files) == (0, {"t": "0:a 2:a 1:a "})


def test_a_carried_change_stays_with_its_own_item(twins):
    site = """
        - hosts: web1
          gather_facts: false
          vars: {first: true}
          tasks:
            - debug: {}
              loop: [a, a, a]
              loop_control: {index_var: i}
              changed_when: i == 0 and (first or twin is defined)
              failed_when: i == 2 and first
              register: r
            - debug: {msg: "SAY {{ r.results | map(attribute='changed') | join(' ') }}"}
    """
    mended = {"site.yml": site.replace("{first: true}", "{first: false, twin: 1}")}
    run = twins({"site.yml": site}, ["continue", "set first=false", "redo"], mended=mended)
    assert run.outcome.said == ["True False False"]


@pytest.mark.parametrize("strategy", ["linear", "free"])
def test_skip_registers_what_when_false_does(twins, strategy):
    tasks = [
        "debug: {}, loop: [a, a], loop_control: {index_var: i, loop_var: one, extended: true}",
        "debug: {}, with_dict: {k: v}, no_log: true",
        "debug: {}, loop: []",
        "debug: {}, loop: '{{ nowhere }}'",
        "debug: {}, loop: '{{ 5 }}', ignore_errors: true",
        "debug: {}, loop: [db1, web2], delegate_to: '{{ item }}'",
        "debug: {}, loop: [a], run_once: true",
        "include_tasks: none.yml, loop: [a]",
        "include_role: {name: none}, loop: [a]",
    ]
    written = [f"{{{task}, register: r{index} SKIP}}" for index, task in enumerate(tasks)]
    written.append("{block: [{debug: {}, register: inner SKIP}], when: 1 > 2}")
    names = [*(f"r{index}" for index in range(len(tasks))), "inner", "handled"]
    shown = ", ".join(f"{name} | dict2items | rejectattr('key', 'eq', 'exception') | list" for name in names)
    site = f"""
        - hosts: web1
          strategy: {strategy}
          gather_facts: false
          tasks: [{", ".join(written)}, {{debug: {{}}, changed_when: true, notify: tell}}]
          handlers: [{{name: tell, debug: {{}}, loop: [a], register: handled SKIP}}]
          post_tasks:
            - debug: {{msg: "SAY {{{{ [{shown}] | to_json(sort_keys=true) }}}}"}}
    """
    run = twins(
        {"site.yml": site.replace(" SKIP", "")},
        [*["skip"] * len(written), "step", "skip"],
        mended={"site.yml": site.replace(" SKIP", ", when: false")},
    )
    registered = json.loads(json.loads(f'"{run.outcome.said[0]}"'))
    first = {entry["key"]: entry["value"] for entry in registered[0]}
    assert [(item["i"], item["skipped"]) for item in first["results"]] == [(0, True), (1, True)]
