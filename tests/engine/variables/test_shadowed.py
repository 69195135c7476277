"""`playscope shadowed`. Each variable's name says whether one of its definitions can never win."""

import json

from support.explaining import ask, place, places

PROJECT = {
    "hosts.ini": "[web]\nweb[1:2] fine_range=1\n[db]\ndb1\n[idle]\nspare\n",
    "group_vars/all.yml": "dead_default: 1\nfine_idle: 1\ndead_map: {a: 1}\n",
    "group_vars/web.yml": """
        dead_group: 1
        fine_idle: 2
        fine_hostvars: 1
        fine_by_fact: 1
        fine_other_play: 1
    """,
    "group_vars/db.yml": "fine_idle: 2\n",
    "host_vars/web1.yml": "fine_some_hosts: 1\nfine_range: 2\n",
    "roles/app/defaults/main.yml": """
        dead_default: 0
        dead_map: {b: 2}
        fine_some_hosts: 0
        fine_some_tasks: 0
        fine_written: 0
        fine_two_roles: 0
        fine_maybe_public: 0
        typed: 0
    """,
    "roles/app/vars/main.yml": "dead_group: 2\nfine_hostvars: 2\n",
    "roles/app/tasks/main.yml": """
        - {set_fact: {fine_written: 1}, when: false}
        - {debug: {}, vars: {fine_some_tasks: 1}}
        - include_tasks: "{{ ansible_os_family }}.yml"
    """,
    "roles/app/tasks/Debian.yml": "- block: [{debug: {}, vars: {dead_block: 1}}]\n  vars: {dead_block: 0}\n",
    "roles/app/templates/peers.j2": "{{ hostvars[peer].fine_hostvars }}",
    "roles/other/defaults/main.yml": "fine_two_roles: 1\n",
    "roles/other/tasks/main.yml": "- debug: {}\n",
    "roles/maybe/vars/main.yml": "fine_maybe_public: 1\n",
    "vars/default.yml": "fine_by_fact: 2\n",
    "site.yml": """
        - hosts: web
          vars_files: ["{{ ansible_system | default('default') }}.yml"]
          roles: [app, other]
        - hosts: web:db
          gather_facts: false
          vars: {dead_group: 3, fine_by_fact: 3, fine_hostvars: 3}
          tasks:
            - {include_role: {name: maybe, public: true}, when: ansible_system is defined}
        - hosts: web1
          vars: {dead_group: 4, fine_other_play: 1, fine_by_fact: 4, fine_hostvars: 4}
    """,
}


def test_only_what_can_never_win_is_listed(make_project):
    done = make_project(PROJECT).playscope("shadowed --json -i hosts.ini site.yml --limit web1 --tags none")
    found = json.loads(done.stdout)["shadowed"]
    assert done.returncode == 1
    assert [(one["name"], place(one), places(one["by"])) for one in found] == [
        ("dead_group", "group_vars/web.yml:1", ["roles/app/vars/main.yml:1", "site.yml:6", "site.yml:10"]),
        ("dead_default", "roles/app/defaults/main.yml:1", ["group_vars/all.yml:1"]),
        ("dead_map", "roles/app/defaults/main.yml:2", ["group_vars/all.yml:3"]),
        ("dead_block", "roles/app/tasks/Debian.yml:2", ["roles/app/tasks/Debian.yml:1"]),
    ]


def test_merged_mappings_count_and_extra_vars_are_named(make_project):
    project = make_project(PROJECT, {"ANSIBLE_HASH_BEHAVIOUR": "merge"})
    found = ask(project, "shadowed", args="-i hosts.ini site.yml -e typed=1 -e dead_default=1")["shadowed"]
    only_now = {place(one): "only while that -e" in one["because"] for one in found["shadowed"]}
    assert only_now == {
        "group_vars/all.yml:1": True,
        "group_vars/web.yml:1": False,
        "roles/app/defaults/main.yml:1": False,
        "roles/app/defaults/main.yml:8": True,
        "roles/app/tasks/Debian.yml:2": False,
    }


def test_what_a_run_could_bring_in_is_given_the_benefit_of_the_doubt(make_project):
    files = {
        "group_vars/web.yml": "by_role_name: 1\nby_new_host: 1\n",
        "roles/a/defaults/main.yml": "by_role_name: 0\n",
        "roles/b/defaults/main.yml": "by_new_host: 0\n",
        "vars/low.yml": "by_include_vars: 0\n",
        "vars/high.yml": "by_include_vars: 1\n",
        "site.yml": """
            - hosts: web
              vars_files: [low.yml, high.yml]
              roles: [a]
              tasks: [{include_vars: low.yml}, {add_host: {name: new}}]
            - {hosts: "all:!db", roles: [b]}
            - hosts: db
              vars: {by_new_host: 2}
              tasks: [{include_role: {name: "{{ ansible_system }}"}}]
        """,
    }
    done = make_project(files).playscope("shadowed --json -i hosts.ini site.yml")
    assert (done.returncode, json.loads(done.stdout)) == (0, {"shadowed": []})


def test_an_inventory_that_cannot_be_parsed_does_not_pass(make_project):
    project = make_project({"hosts.ini": "[web\n", "site.yml": "- {hosts: all, tasks: []}"})
    broken, listed = (project.playscope(f"shadowed -i {source} site.yml") for source in ("hosts.ini", "a,b"))
    assert (broken.returncode, listed.returncode) == (2, 0)
    assert "the inventory hosts.ini could not be parsed" in broken.stderr
