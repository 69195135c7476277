import pytest

from support.processes import end_processes_of

SITE = """
- hosts: web
  gather_facts: false
  vars: {port: 80}
  tasks:
    - name: Gate
      raw: touch out/at-gate-{{ inventory_hostname }}; until [ -e open ]; do sleep 0.05; done
      changed_when: true
      notify: Reload
    - name: Check
      assert: {that: port == 8080, fail_msg: "port {{ port }} with {{ ansible_password }}"}
  handlers:
    - name: Reload
      raw: echo {{ port }} >> out/reloaded-{{ inventory_hostname }}
"""


@pytest.fixture
def project(make_project):
    """Its first task waits for the file `open`. Its second fails until `port` is 8080."""
    project = make_project({"site.yml": SITE, "group_vars/all.yml": "ansible_password: correct-horse"})
    yield project
    end_processes_of(project)
