import pytest

from support.peers import put_on_path
from support.processes import end_processes_of

FILES = {
    "site.yml": """
        - hosts: web
          gather_facts: false
          tasks:
            - name: Write
              copy: {dest: "out/{{ inventory_hostname }}", content: "{{ port }}"}
            - name: Checks
              include_tasks: checks.yml
            - name: Note
              set_fact: {noted: true}
    """,
    "checks.yml": """
        - name: Check
          assert: {that: port == 8080}
    """,
    "group_vars/all.yml": """
        port: 8080
        app: {db: {name: shop}}
        stamp: "{{ lookup('pipe', 'touch out/looked-up') }}"
        ansible_password: correct-horse
    """,
    "group_vars/web.yml": "port: 80",
}


@pytest.fixture
def project(make_project):
    project = make_project(FILES)
    put_on_path(project)
    yield project
    end_processes_of(project)
