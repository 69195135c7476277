"""Whatever befalls a client, the runner or the host, nothing hangs and no process is left."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from playscope_engine.api.protocol import RELEASE
from support.processes import processes_of, until
from support.project import ARGS
from support.sessions import Attached, assert_mended, await_gate, headless, host_of, listed, state_of

IN_FLIGHT = "Gate (site.yml:5) on web1, web2"


def connect(project, release=RELEASE):
    """A client that greets, and then does only what the test does."""
    (folder,) = project.root.glob(".state/playscope/sessions/*")
    connection, descriptor = socket.socket(socket.AF_UNIX), os.open(folder, os.O_RDONLY)
    connection.connect(f"/proc/self/fd/{descriptor}/site.sock")
    os.close(descriptor)
    greeting = {"release": release, "role": "watch", "name": "bare", "reveal": False, "full_screen": False}
    connection.sendall(f"\n{json.dumps(greeting)}\n".encode())
    return connection


def test_clients_are_killed_at_a_stop_mid_answer_and_mid_task(project):
    headless(project)
    at_a_stop = Attached(project)
    at_a_stop.read()
    assert at_a_stop.ask("set --hosts web port=8080")["ok"]
    at_a_stop.process.kill()

    mid_answer = Attached(project)
    assert mid_answer.read()["stop"]["reason"] == "entry"
    mid_answer.send("eval lookup('pipe', 'touch out/looking; exec sleep 600')")
    until((project.root / "out/looking").exists)
    mid_answer.process.kill()

    mid_task = Attached(project)
    assert mid_task.read()["stop"]["reason"] == "entry"
    mid_task.send("continue")
    await_gate(project)
    mid_task.process.kill()
    until(lambda: listed(project)[0]["clients"] == 0)
    project.write({"open": ""})

    last = Attached(project)
    assert last.read()["stop"]["task"] == "Check"
    assert last.ask("continue")["exit"]["code"] == last.wait() == 0
    assert_mended(project)


def test_a_client_that_stops_reading_stalls_nothing_and_two_may_come_at_once(project):
    flood = """
        from ansible.plugins.callback import CallbackBase
        class CallbackModule(CallbackBase):
            CALLBACK_VERSION = 2.0
            CALLBACK_TYPE = "aggregate"
            def v2_playbook_on_task_start(self, task, is_conditional):
                for thousand in range(300 * (task.name == "Gate")):
                    self._display.display("\\n".join(["flood " + "x" * 150] * 1000))
    """
    project.write({"open": "", "callback_plugins/flood.py": flood})
    headless(project, f"{ARGS} -e '{{port: 8080}}'")
    deaf, both = connect(project), [Attached(project), Attached(project)]
    assert [one.read()["stop"]["reason"] for one in both] == ["entry", "entry"]
    allowed = [one.ask("break Check")["ok"] for one in both]
    assert sorted(allowed) == [False, True]
    driver, other = both if allowed[0] else reversed(both)
    assert "has taken control" in other.errors and other.wait() == 0
    before = host_of(project).memory_info().rss
    assert driver.ask("continue")["stop"]["task"] == "Check"
    assert host_of(project).memory_info().rss - before < 45_000_000

    with deaf, deaf.makefile("rb") as lines:
        events = []
        while not events or events[-1].get("stop", {}).get("task") != "Check":
            events.append(json.loads(next(lines)))
    assert any("lines cut here" in event.get("text", "") for event in events)
    numbers = [event["number"] for event in events if "number" in event]
    assert numbers == sorted(set(numbers))
    assert driver.ask("continue")["exit"]["code"] == driver.wait() == 0
    assert_mended(project)


def test_the_runner_is_killed_while_nobody_is_attached(project):
    headless(project, f"{ARGS} --continue")
    await_gate(project)
    (runner,) = host_of(project).children()
    runner.kill()
    until(lambda: state_of(project) == "ended")
    seen = project.command("attach --script -")
    assert seen.returncode == 137 and "signal 9" in seen.stderr and IN_FLIGHT in seen.stderr
    until(lambda: not processes_of(project))


def test_the_host_is_killed_and_its_socket_goes_stale(project):
    headless(project, f"{ARGS} --continue")
    client = Attached(project)
    await_gate(project)
    until(lambda: listed(project)[0]["clients"] == 1)
    host_of(project).kill()
    assert client.read()["exit"]["code"] == client.wait() == 99 and IN_FLIGHT in client.errors
    until(lambda: not processes_of(project))

    assert list(project.root.glob(".state/playscope/sessions/*/site.sock"))
    again = project.playscope(f"--headless --session site {ARGS}")
    assert again.stdout == "site\n" and IN_FLIGHT in again.stderr
    assert project.command("attach --script -", "quit").returncode == 99


def test_names_releases_and_a_logout(project):
    runtime = project.root / "runtime"
    runtime.mkdir(0o700)
    project.env["XDG_RUNTIME_DIR"] = str(runtime)
    assert "no session" in project.command("attach --plain").stderr
    assert [headless(project), headless(project)] == ["site", "site-2"]
    shutil.rmtree(runtime)
    for done, cause in [
        (project.playscope(f"--headless --session site {ARGS}"), "the session site exists already"),
        (project.playscope(f"--headless --session ../up {ARGS}"), "cannot name a session"),
        (project.playscope(f"--headless --audit no/such/log {ARGS}"), "no/such/log"),
        (project.playscope(f"--wait soon {ARGS}"), "--wait needs a number of seconds"),
        (project.command("attach --plain"), "site, site-2"),
        (project.command("attach sit --plain"), "did you mean site"),
    ]:
        assert done.returncode == 2 and cause in done.stderr and "Traceback" not in done.stderr

    with connect(project, release="0.0.1") as other:
        (refusal,) = map(json.loads, other.makefile("rb"))
    assert f"runs playscope {RELEASE}, and this is 0.0.1" in refusal["error"]
    with connect(project) as garbled:
        garbled.sendall(b'{"control": "resize"}\n{"id": 1}\nnonsense\n')
        until(lambda: not garbled.recv(65536))

    suspended = psutil.Process(host_of(project, "site-2").pid)
    suspended.send_signal(signal.SIGSTOP)
    assert "site-2 does not answer" in project.command("sessions").stderr
    suspended.send_signal(signal.SIGCONT)
    for name in ("site", "site-2"):
        assert project.command(f"attach {name} --script -", "quit").returncode == 99
    until(lambda: not processes_of(project))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_another_user_is_turned_away_even_past_the_folder(project):
    headless(project)
    (address,) = project.root.glob(".state/playscope/sessions/*/site.sock")
    address.parent.chmod(0o777)
    address.chmod(0o777)
    visit = (
        "import os, socket, sys; s = socket.socket(socket.AF_UNIX); os.setuid(int(sys.argv[1]));"
        "s.connect('site.sock');"
        """s.sendall(b'\\n{"role": "describe"}\\n'); print(s.recv(999))"""
    )
    heard = [
        subprocess.run([sys.executable, "-c", visit, uid], cwd=address.parent, capture_output=True, text=True)
        for uid in ("0", "65534")
    ]
    assert ["site.yml" in done.stdout for done in heard] == [True, False]
    assert "PermissionError" not in heard[1].stderr
