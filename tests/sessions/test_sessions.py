"""A run outlives its client, and several clients share it."""

import json
import os
import stat

import psutil
import pytest

from playscope.format.answers import PROMPT
from support.processes import Piped, Terminal, processes_of, until
from support.project import ARGS
from support.sessions import Attached, assert_mended, await_gate, headless, host_of, listed, state_of

SECRET = "correct-horse"


def test_a_headless_run_is_mended_by_one_client_after_another(project):
    project.write({"open": ""})
    assert headless(project, f"--audit audit.log {ARGS}") == "site"
    first = project.command("attach --json --script -", "break Reload\ncontinue\nset --hosts web port=8080\n")
    objects = [json.loads(line) for line in first.stdout.splitlines()]
    assert [objects[0]["stop"]["reason"], objects[2]["stop"]["reason"]] == ["entry", "failed"]
    assert (objects[-1], first.returncode) == ({"detached": "site"}, 0)
    row = {
        "name": "site",
        "state": "stopped",
        "playbook": "site.yml",
        "folder": str(project.root),
        "clients": 0,
    }
    assert listed(project) == [row]

    again = (
        project.playscope(f"run --no-stop --list-tasks {ARGS}"),
        project.playscope(f"--script - {ARGS}", "quit"),
    )
    assert ["The session site" in done.stderr for done in again] == [False, True]

    second = Attached(project, "site")
    assert second.read() == {"stop": objects[2]["stop"]}
    assert second.ask("result")["held"] and len(second.ask("edits")["edits"]) == 1
    assert second.ask(f"set ansible_become_password={SECRET}-2")["ok"] and second.ask("redo")["ok"]
    assert second.ask("continue")["stop"]["task"] == "Reload"
    assert second.ask("detach") == {"ok": True, "detached": "site"} and second.wait() == 0
    assert "TASK [Gate]" in second.errors and "\x1b" not in second.errors

    last = project.command("attach --script -", "continue\n")
    assert last.returncode == 0 and "PLAY RECAP" in last.stdout
    assert_mended(project)
    log = (project.root / "audit.log").read_text()
    entries = [json.loads(line) for line in log.splitlines()]
    assert [entry["command"].split()[0] for entry in entries] == [
        *("break", "continue", "set", "set", "redo", "continue", "continue")
    ]
    assert len({entry["client"] for entry in entries}) == 3 and all(entry["time"] for entry in entries)
    assert SECRET not in log and stat.S_IMODE((project.root / "audit.log").stat().st_mode) == 0o600


def test_a_watcher_looks_with_a_focus_of_its_own_and_nothing_more(project):
    project.write(
        {"open": "", "with-lookup.j2": "{{ lookup('pipe', 'touch out/looked-up') }}", "a.j2": "{{ port }}"}
    )
    driver = Piped(project, f"--session shared {ARGS}")
    driver.read()
    watcher = Attached(project, "--watch")
    assert watcher.read()["stop"]["reason"] == "entry" and listed(project)[0]["clients"] == 2
    assert driver.ask("secrets --show")["ok"] and SECRET in json.dumps(driver.ask("continue"))

    assert watcher.ask("host web2")["ok"] and watcher.ask("eval inventory_hostname")["value"] == "web2"
    assert driver.ask("eval [inventory_hostname, ansible_password]")["value"] == ["web1", SECRET]
    looks = [watcher.ask(line) for line in ("eval ansible_password", "result", "explain", "render a.j2")]
    assert all(answer["ok"] for answer in looks) and SECRET not in json.dumps(looks) + watcher.errors
    for line in (
        *("continue", "redo", "quit", "set port=1", "break Check", "secrets --show", "p 1", "control", "try"),
        *("eval lookup('pipe', 'touch out/looked-up')", "render with-lookup.j2", "save out/saved", "x = 1"),
    ):
        assert not watcher.ask(line)["ok"], line
    assert not {"looked-up", "saved"} & set(os.listdir(project.root / "out"))

    assert driver.ask("set --hosts web port=8080")["ok"] and watcher.ask("eval port")["value"] == 8080
    assert "set --hosts web port=8080" in watcher.errors
    assert watcher.wait() == 0 and watcher.read() == {"detached": "shared"}
    assert driver.ask("redo")["ok"] and driver.wait() == 0
    assert_mended(project)


def test_an_end_is_kept_until_somebody_has_seen_it(project):
    headless(project, "--session lost -i hosts.ini missing.yml")
    until(lambda: state_of(project) == "ended")
    seen = project.command("attach --json --script -")
    assert (json.loads(seen.stdout)["exit"]["code"], seen.returncode) == (1, 1)
    assert "missing.yml could not be found" in seen.stderr and listed(project) == []
    until(lambda: not processes_of(project))


@pytest.mark.parametrize("mode", ["--plain", ""], ids=["plain", "screen"])
def test_a_lost_terminal_loses_nothing(project, mode):
    lost = Terminal(project, f"{ARGS} {mode} -K")
    lost.see("BECOME password")
    lost.type("half-a-passw")
    lost.child.ptyproc.fileobj.close()
    until(lambda: listed(project)[0]["clients"] == 0)

    back = Terminal(project, f"attach {mode}")
    back.see("BECOME password")
    back.type("sudo-words\r")
    back.see(PROMPT if mode else "STOPPED")
    back.type("set --hosts web port=8080\rcontinue\r" if mode else ":set --hosts web port=8080\rcontinue\r")
    await_gate(project, back.listen)
    back.child.ptyproc.fileobj.close()
    until(lambda: listed(project)[0]["clients"] == 0)
    project.write({"open": ""})

    last = Attached(project)
    stop = last.read()["stop"]
    assert (stop["reason"], stop["task"]) == ("pause", "Check")
    assert last.ask("secrets --show")["ok"]
    assert last.ask("p play_context.become_pass")["value"] == "sudo-words"
    assert last.ask("continue")["exit"]["code"] == last.wait() == 0
    assert_mended(project)


def test_the_screen_detaches_watches_and_takes_control(project):
    project.write({"open": ""})
    first = Terminal(project, f"{ARGS} --continue", columns=160)
    first.see("FAILED")
    second = Terminal(project, "attach", columns=160)
    second.see("FAILED")
    first.see("WATCHING")
    second.type(":set --hosts web port=8080\r")
    first.see("port=8080")
    second.type("detach\r")
    assert second.wait() == 0 and "`playscope attach site`" in second.text and second.is_cooked
    first.type(":control\rredo\rcontinue\r")
    first.see("PLAY RECAP")
    first.type("quit\r")
    assert first.wait() == 0
    assert_mended(project)


def test_wait_prints_what_ansible_does_and_goes_on_if_nobody_comes(project):
    project.write({"open": ""})
    plain, waited = project.ansible("playbook", f"{ARGS} -f 1"), project.playscope(f"--wait 0.2 {ARGS} -f 1")
    assert (waited.returncode, waited.stdout) == (plain.returncode, plain.stdout) and plain.returncode == 2
    assert "`playscope attach site`" in waited.stderr and listed(project) == []


def test_somebody_turns_a_waiting_job_green(project):
    project.write({"open": ""})
    job = Piped(project, f"--wait 600 {ARGS}", driven=False)
    until(lambda: "playscope attach site" in job.errors)
    assert listed(project)[0]["clients"] == 0
    killed = Attached(project)
    assert killed.read()["stop"]["reason"] == "failed" and killed.ask("set --hosts web port=8080")["ok"]
    killed.process.kill()
    until(lambda: job.errors.count("playscope attach site") == 2)
    helper = project.command("attach --script -", "redo\n")
    assert helper.returncode == 0 and "TASK [Check]" in helper.stdout
    assert job.wait() == 0 and "PLAY RECAP" in job.process.stdout.read()
    assert_mended(project)


def test_an_idle_session_wakes_for_nothing_and_is_private(project):
    headless(project, f"{ARGS} -e ansible_become_password={SECRET}")
    client = Attached(project)
    client.read()
    host = host_of(project)

    def wakeups():
        threads = (psutil.Process(thread.id) for thread in host.threads())
        return sum(thread.num_ctx_switches().voluntary for thread in threads)

    def sleeps_through_a_command_line():
        before = wakeups()
        project.command("--version")
        return wakeups() == before

    until(sleeps_through_a_command_line)
    assert SECRET not in repr([(one.cmdline(), one.environ()) for one in processes_of(project)])
    assert not host.net_connections("inet")
    (address,) = project.root.glob(".state/playscope/sessions/*/site.sock")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (address, address.parent)] == [0o600, 0o700]
    files = [path for path in project.root.glob(".state/**/*") if path.is_file()]
    assert not any(SECRET.encode() in path.read_bytes() for path in files)
