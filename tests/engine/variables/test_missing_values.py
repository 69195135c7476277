"""Why a value that people expect is not there."""

import json

import pytest

from support.explaining import inspect, place
from support.project import ARGS

SITE = """
    - hosts: db
      gather_facts: false
      vars: {port: 1}
    - hosts: web1
      gather_facts: false
      tasks:
        - {command: "true", register: probe, when: false}
        - {debug: {}, register: each, loop: [1]}
        - debug: {msg: "{{ probe.stdout }}"}
        - debug: {msg: "{{ each.item }}"}
        - debug: {msg: "{{ ansible_os_family }}"}
        - debug: {msg: "{{ hostvars.db1.port }}"}
        - debug: {msg: "{{ ansible_limit }}"}
        - set_fact: {kernel: "6", cacheable: true}
        - debug: {msg: "{{ ansible_facts.ansible_kernel }}"}
"""


@pytest.mark.versions
def test_facts_results_and_the_variables_of_other_plays(make_project):
    explained = make_project({"site.yml": SITE}).debug(*["continue", "explain", "ignore"] * 6).answers[1::3]
    assert [[f"{one['kind']} {place(one)}" for one in answer["findings"]] for answer in explained] == [
        ["partial-result site.yml:7"],
        ["partial-result site.yml:8"],
        ["missing-fact site.yml:4"],
        ["other-host site.yml:12"],
        [],
        ["missing-fact site.yml:15"],
    ]
    said = [one["message"] for answer in explained for one in answer["findings"]]
    wanted = [
        "was skipped",
        "each.results",
        "gather_facts: true",
        "as at site.yml:3",
        "ansible_facts.kernel.",
    ]
    assert [part in message for part, message in zip(wanted, said, strict=True)] == [True] * len(wanted)


def test_unread_files_of_hosts_and_groups_whose_names_read_like_a_backup(make_project):
    project = make_project(
        {
            "hosts.ini": "[backup]\nweb1.example.com ansible_host=192.0.2.1\n",
            "site.yml": "- {hosts: all, gather_facts: false}",
            "group_vars/backup.yml": "hidden: 1",
            "group_vars/backup/main.yml": "{}",
            "group_vars/backup.yml.bak": "aside: 1",
            "group_vars/odd name.yml": "odd: 1",
            "host_vars/192.0.2.1.yml": "addressed: 1",
            "host_vars/web1.example.org.yml": "misnamed: 1",
        }
    )
    answers = inspect(project, *(f"why {name}" for name in ("hidden", "addressed", "misnamed", "aside")))
    assert [[one["file"] for one in answer["findings"]] for answer in answers] == [
        ["group_vars/backup.yml"],
        ["host_vars/192.0.2.1.yml"],
        ["host_vars/web1.example.org.yml"],
        [],
    ]
    assert "the address of web1.example.com" in answers[1]["findings"][0]["message"]
    assert "Invalid characters" not in project.playscope(f"why odd --host all {ARGS}").stderr


def test_check_goes_on_without_a_collection(make_project):
    project = make_project(
        {
            "group_vars/all.yml": "port: 1\nspare: 1",
            "site.yml": "- {hosts: all, vars: {port: 2}, tasks: [not.installed.thing: {port: '{{ port }}'}]}",
        }
    )
    done = project.playscope(f"check --json {ARGS}")
    answer = json.loads(done.stdout)
    assert (done.returncode, [one["name"] for one in answer["findings"]]) == (1, ["spare"])
    assert "not.installed.thing" in answer["notes"][0]
