import pytest

from support.peers import put_on_path
from support.processes import end_processes_of

SITE = """
- hosts: web1
  gather_facts: false
  tasks:
    - name: Check
      assert: {that: "port | default(80) | int == 8080", quiet: true}
    - raw: echo "$PATH" > out/path
"""


@pytest.fixture
def project(make_project):
    project = make_project({"site.yml": SITE}, {"PYTHONWARNINGS": "ignore"})
    put_on_path(project)
    yield project
    end_processes_of(project)
