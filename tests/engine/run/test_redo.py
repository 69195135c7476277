"""After a redo the run is the one that the mended project would have made."""

import pytest

from support.project import ARGS, ansible_version

MENDED = f"{ARGS} -e state=good"
MEND = ["continue", "set --hosts all state=good", "redo"]


def play(tasks, **keywords):
    header = "".join(f"  {name}: {value}\n" for name, value in {"gather_facts": False, **keywords}.items())
    lines = "".join(f"    - {task}\n" for task in tasks)
    return {"site.yml": f"- hosts: all\n{header}  vars: {{state: bad}}\n  tasks:\n{lines}"}


def stops(run, key="task"):
    return [answer["stop"][key] for answer in run.answers if "stop" in answer]


@pytest.mark.parametrize("strategy", ["linear", "free", "host_pinned", "debug"])
def test_under_every_strategy_with_throttle_and_a_handler(twins, strategy):
    check = "that: state == 'good' or inventory_hostname != 'web2'"
    files = play(
        [
            f"{{assert: {{{check}}}, throttle: 1, changed_when: true, notify: tell, register: r}}",
            "{debug: {msg: 'SAY {{ r is failed }} {{ ansible_play_hosts | length }}'}}",
        ],
        strategy=strategy,
        handlers="[{name: tell, debug: {msg: 'SAY told {{ inventory_hostname }}'}}]",
    )
    run = twins(files, ["continue", "redo", *MEND[1:]], args=f"{ARGS} --forks 2", mended_args=MENDED)
    assert stops(run, "status") == ["failed", "failed", "changed"]
    assert stops(run, "hosts") == [["web2"]] * 3


def test_with_delegation_until_async_and_fact_gathering(twins):
    tasks = [
        "{name: delegated, set_fact: {origin: '{{ one }}'}, delegate_to: db1, delegate_facts: true}",
        "{name: waits, debug: {}, until: two is defined, retries: 1, delay: 0, register: waited}",
        "{name: job, command: \"{{ three | default('false') }}\", async: 60, poll: 1}",
        "{name: tolerant, fail: {}, ignore_errors: '{{ four | default(false) }}'}",
        "{debug: {msg: 'SAY {{ hostvars.db1.origin }} {{ waited.attempts }} {{ ansible_facts.system }}'}}",
    ]
    files = play(tasks, gather_facts=True, gather_subset="['!all', '!min', platform]")
    files["host_vars/web1.yml"] = "ansible_python_interpreter: /no/such/python"
    files["mend.yml"] = "{one: 1, two: 2, three: 'true', four: true}"
    fixes = ["pop host_vars/web1.yml", "set one=1", "set two=2", "set three='true'", "set four=true"]
    run = twins(
        files,
        [command for fix in fixes for command in ("continue", fix, "redo")],
        args=f"{ARGS} --limit web1",
        mended={"host_vars/web1.yml": "{}"},
        mended_args=f"{ARGS} --limit web1 -e @mend.yml",
    )
    assert stops(run)[::2] == ["Gathering Facts", "delegated", "waits", "job", "tolerant"]
    assert stops(run, "status")[1::2] == ["ok", "ok", "ok", "changed", "failed"]


def test_limits_on_failures_count_only_what_is_accepted(twins):
    tasks = [
        "{assert: {that: state == 'good'}}",
        "{assert: {that: other | default(false)}, run_once: true, any_errors_fatal: true, register: once}",
        "{debug: {msg: 'SAY {{ once is failed }} {{ ansible_play_batch | join }}'}}",
    ]
    files = play(tasks, serial=2, max_fail_percentage=0)
    mend = [*MEND, "continue", "set --hosts all other=true", "redo"]
    twins(files, mend, mended_args=f"{MENDED} -e '{{other: true}}'")


@pytest.mark.versions
def test_includes_of_what_is_missing_or_broken(twins):
    files = play(
        [
            "{name: role, include_role: {name: '{{ state }}'}}",
            "{name: entry, include_role: {name: good, tasks_from: '{{ entry | default(\"none\") }}'}}",
            "{include_tasks: '{{ item }}.yml', loop: '{{ files | default([\"fine\", \"broken\"]) }}'}",
        ]
    )
    files |= {
        "roles/good/tasks/main.yml": "- debug: {msg: SAY role}",
        "fine.yml": "- debug: {msg: SAY fine}",
        "broken.yml": "- debug: {",
    }
    mend = [*MEND, "continue", "set entry=main", "redo", "continue", "result", "set files=[fine]", "redo"]
    args = f"{ARGS} --limit web1"
    run = twins(
        files, mend, args=args, mended_args=f"{args} -e '{{state: good, entry: main, files: [fine]}}'"
    )
    assert stops(run, "reason") == ["failed", "redo"] * 3
    assert "broken.yml" in run.answers[7]["value"]["msg"]


LOOP = play(
    [
        """name: write
      copy:
        dest: "{{ playbook_dir }}/{{ 'out' if item != 'b' or state == 'good' else 'hosts.ini' }}/{{ item }}"
        content: x
      loop: [a, b]
      register: wrote
      notify: tell""",
        "{debug: {msg: \"SAY {{ wrote.results | selectattr('changed') | map(attribute='item') | join }}\"}}",
    ],
    handlers="[{name: tell, debug: {msg: SAY told}}]",
)
LOOP["site.yml"] = LOOP["site.yml"].replace("hosts: all", "hosts: web1")


@pytest.mark.parametrize("redo", ["redo", "redo --failed-items"])
def test_an_item_that_changed_in_a_dropped_attempt_still_counts(twins, redo):
    run = twins(LOOP, [*MEND[:2], redo], mended_args=MENDED)
    assert run.outcome.said == ["ab", "told"]
    assert "--failed-items" in run.answers[0]["stop"]["notes"][0]


@pytest.mark.versions
def test_kept_items_still_feed_the_later_ones(twins):
    task = "{set_fact: {all_of: '{{ all_of | default([]) + [item ~ suffix[item]] }}'}, loop: [a, b, c]}"
    files = play([task, "{debug: {msg: 'SAY {{ all_of | join }}'}}"])
    files["group_vars/all.yml"] = "suffix: {a: 1, b: 2}"
    commands = ["continue", "eval item", "set --hosts all suffix.c=3", "redo --failed-items"]
    run = twins(files, commands, mended={"group_vars/all.yml": "suffix: {a: 1, b: 2, c: 3}"})
    assert run.answers[1]["value"] == "c"


def test_a_change_outlives_a_redo_that_is_skipped(make_project):
    task = "{debug: {}, changed_when: true, when: state == 'bad', notify: tell}"
    files = play([task], handlers="[{name: tell, debug: {msg: SAY told}}]")
    run = make_project(files).debug("after", "set state=good", "redo", args=f"{ARGS} --limit web1")
    assert run.answers[2]["stop"]["status"] == "skipped"
    assert (run.outcome.said, run.outcome.recap["web1"]["changed"]) == (["told"], 1)


def test_facts_of_a_dropped_attempt_show_while_held_and_then_are_gone(twins):
    tasks = [
        "{set_fact: {'{{ state }}': 1}, register: made}",
        "{add_host: {name: 'host-{{ state }}'}, register: added}",
        "{debug: {msg: 'SAY {{ bad is defined }} {{ good }} {{ added is defined }}'}}",
    ]
    commands = [
        "after",
        "eval [bad, hostvars.db1.bad]",
        *MEND[1:],
        "eval bad is defined",
        "step",
        "after",
        "redo",
    ]
    run = twins(play(tasks), commands, mended_args=MENDED)
    assert [run.answers[1]["value"], run.answers[4]["value"]] == [[1, 1], False]
    assert bool(run.answers[6]["stop"]["notes"]) == (ansible_version() >= (2, 21))


def test_an_edit_reaches_the_name_of_a_vars_file(twins):
    files = play(["{debug: {msg: 'SAY {{ colour }}'}}"], vars_files="['{{ state }}.yml']")
    files |= {"bad.yml": "colour: red", "good.yml": "colour: green"}
    assert twins(files, [MEND[1]], mended_args=MENDED).outcome.said == ["green"] * 3
