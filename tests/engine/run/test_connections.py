"""Connections that outlive a task: Ansible's persistent ones, and Mitogen's."""

import os
import subprocess
from pathlib import Path

import pytest

from support.processes import processes_of, until
from support.project import PYTHON

PERSISTENT = '''
    import os
    from ansible.plugins.connection import NetworkConnectionBase

    DOCUMENTATION = """
    name: lasting
    options:
      persistent_connect_timeout: {type: int, default: 300}
      persistent_command_timeout: {type: int, default: 300}
      persistent_log_messages: {type: bool, default: false}
    """

    class Connection(NetworkConnectionBase):
        transport = "lasting"

        def _connect(self):
            self._connected = True

        def open_session(self, path):
            self._connect()
            self.session = path
            open(path, "w").close()

        def close(self):
            if self._connected:
                os.remove(self.session)
            super().close()
'''
OPENS = """
    from ansible.module_utils.connection import Connection
    from ansible.plugins.action import ActionBase

    class ActionModule(ActionBase):
        def run(self, tmp=None, task_vars=None):
            Connection(self._connection.socket_path).open_session(self._task.args["path"])
            self._task.args["_ansible_socket"] = self._connection.socket_path
            return {"failed": True}
"""


def test_quit_closes_a_persistent_connection_that_only_a_held_result_names(make_project, start_engine):
    site = """
        - hosts: web1
          gather_facts: false
          connection: lasting
          tasks: [{opens: {path: "{{ playbook_dir }}/out/session"}}]
    """
    files = {"site.yml": site, "connection_plugins/lasting.py": PERSISTENT, "action_plugins/opens.py": OPENS}
    project = make_project(files, {"PATH": f"{Path(PYTHON).parent}:{os.environ['PATH']}"})
    engine = start_engine(project, stop_at_entry=False)
    assert engine.wait_for("stop")["reason"] == "failed"
    session = project.root / "out/session"
    assert session.exists(), engine.do("result")
    engine.do("quit")
    until(lambda: not session.exists())


@pytest.fixture
def mitogen():
    probe = "import ansible_mitogen; print(*ansible_mitogen.__path__)"
    found = subprocess.run([PYTHON, "-c", probe], capture_output=True, text=True)
    if found.returncode:
        pytest.skip("Mitogen is not installed beside this ansible-core")
    plugins = f"{found.stdout.strip()}/plugins/strategy"
    return {"ANSIBLE_STRATEGY_PLUGINS": plugins, "ANSIBLE_STRATEGY": "mitogen_linear"}


def test_under_mitogen_a_redo_is_said_to_wait_and_quit_closes_the_connection(
    make_project, start_engine, mitogen
):
    site = """
        - hosts: web1
          gather_facts: false
          tasks:
            - shell: touch out/began; until [ -e go ]; do sleep 0.05; done
    """
    project = make_project({"site.yml": site}, mitogen)
    engine = start_engine(project, stop_at_entry=False)
    until((project.root / "out/began").exists)
    engine.do("cancel")
    assert "waits until the cancelled one has ended" in engine.wait_for("stop")["notes"][0]
    project.write({"go": ""})
    assert engine.do("redo")["stop"]["status"] == "changed"
    engine.do("quit")
    engine.client.close()
    until(lambda: not processes_of(project))
