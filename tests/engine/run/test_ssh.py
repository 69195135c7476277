"""Against OpenSSH's own server, on a loopback port."""

import os
import shutil
import socket
import subprocess

import psutil
import pytest

from playscope.format.answers import PROMPT
from support.processes import Terminal, end_processes_of, until
from support.project import ARGS

SSHD = shutil.which("sshd", path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", "/usr/local/sbin"]))
pytestmark = pytest.mark.skipif(SSHD is None, reason="needs OpenSSH's sshd (Debian: openssh-server)")


@pytest.fixture
def closed_port():
    """Bound and not listening, so nothing else can answer on it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def server(tmp_path):
    for name in ("host_key", "user_key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name], check=True)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    settings = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": tmp_path / "host_key",
        "AuthorizedKeysFile": tmp_path / "user_key.pub",
        "PidFile": "none",
        "StrictModes": "no",
        "PasswordAuthentication": "no",
        "PermitRootLogin": "prohibit-password",
        "UsePAM": "yes" if os.geteuid() == 0 else "no",
    }
    options = [f"-o{name}={value}" for name, value in settings.items()]
    with subprocess.Popen(
        [SSHD, "-D", "-e", "-f", os.devnull, *options], stderr=subprocess.PIPE, text=True
    ) as sshd:
        try:
            assert any("Server listening" in line for line in sshd.stderr), "sshd did not start"
            (tmp_path / "known_hosts").write_text(
                f"[127.0.0.1]:{port} {(tmp_path / 'host_key.pub').read_text()}"
            )
            yield port
        finally:
            sshd.terminate()


def client_settings(folder):
    return {
        "ANSIBLE_TRANSPORT": "ssh",
        "ANSIBLE_PIPELINING": "1",
        "ANSIBLE_PRIVATE_KEY_FILE": str(folder / "user_key"),
        "ANSIBLE_SSH_ARGS": f"-F {os.devnull} -o IdentitiesOnly=yes",
        "ANSIBLE_SSH_COMMON_ARGS": f"-o UserKnownHostsFile={folder}/known_hosts",
    }


def test_a_mended_port_reaches_the_host(make_project, tmp_path, server, closed_port):
    files = {
        "hosts.ini": f"remote ansible_host=127.0.0.1 ansible_port={closed_port}",
        "site.yml": """
            - hosts: remote
              gather_facts: false
              tasks:
                - {name: reach, shell: echo $SSH_CONNECTION, register: reached}
                - debug: {msg: "SAY {{ reached.stdout.split()[-1] }} {{ ansible_play_hosts | join }}"}
        """,
    }
    run = make_project(files, client_settings(tmp_path)).debug(
        "continue", "explain", f"set ansible_port={server}", "args", "redo"
    )
    assert run.answers[0]["stop"]["reason"] == "unreachable"
    suspects = {one["name"]: one["file"] for one in run.answers[1]["variables"] if one["suspect"]}
    assert suspects["ansible_port"] == "hosts.ini"
    assert run.answers[3]["connection"]["port"] == server
    assert run.answers[4]["stop"]["status"] == "changed"
    assert run.outcome.said == [f"{server} remote"]
    assert (run.outcome.code, run.outcome.recap["remote"]["unreachable"]) == (0, 0)


def test_the_port_is_a_suspect_when_ssh_does_not_name_it(make_project, tmp_path, closed_port):
    files = {
        "hosts.ini": f"remote ansible_host=127.0.0.1 ansible_port={closed_port} ansible_ssh_extra_args=-q",
        "site.yml": "- {hosts: remote, gather_facts: false, tasks: [ping: ]}",
    }
    answer = make_project(files, client_settings(tmp_path)).debug("continue", "explain").answers[1]
    assert answer["status"] == "unreachable"
    assert str(closed_port) not in answer["message"]
    assert "ansible_port" in [one["name"] for one in answer["variables"] if one["suspect"]]


def test_a_resumed_run_leaves_the_host_alone_until_its_failure(make_project, tmp_path, server, closed_port):
    files = {
        "hosts.ini": f"remote ansible_host=127.0.0.1 ansible_port={server}",
        "site.yml": """
            - hosts: remote
              gather_facts: false
              tasks:
                - {raw: "echo ran >> {{ playbook_dir }}/out/log; echo 42", register: first}
                - {name: gate, raw: "test {{ port }} -gt 1024"}
                - debug: {msg: "SAY {{ first.stdout | trim }}"}
        """,
    }
    project = make_project(files, client_settings(tmp_path))
    assert project.playscope(f"run --no-stop --record failed {ARGS} -e port=80").returncode == 2
    resumed = project.debug(args=f"--resume failed {ARGS} -e port=8080")
    assert (resumed.first["reason"], resumed.first["task"]) == ("resume", "gate")
    assert (resumed.outcome.code, resumed.outcome.said, resumed.outcome.files) == (
        0,
        ["42"],
        {"log": "ran\n"},
    )
    # The same address on another port may be another machine.
    moved = project.debug("quit", args=f"--resume failed {ARGS} -e port=8080 -e ansible_port={closed_port}")
    assert moved.first["task"] == "raw" and "address" in moved.first["because"]


# `su` asks root for no password, so this does.
ASKING_SU = """#!/bin/sh
stty -echo; printf 'Password: '; read -r word; stty echo
[ "$word" = open-sesame ] && exec su "$@"
"""


@pytest.mark.versions
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user without a real password")
def test_shell_and_module_become_and_delegate(make_project, tmp_path, server, closed_port):
    files = {
        "hosts.ini": f"""
            app ansible_host=127.0.0.1 ansible_port={closed_port}
            balancer ansible_host=127.0.0.1 ansible_port={server} ansible_become_password=open-sesame
        """,
        "asking-su": ASKING_SU,
        "site.yml": """
            - hosts: app
              gather_facts: false
              tasks:
                - name: drain
                  raw: "true"
                  delegate_to: balancer
                  environment: {DRAINING: "{{ inventory_hostname }}"}
                  become: true
                  become_method: su
                  become_user: nobody
                  become_flags: -s /bin/sh
        """,
    }
    project = make_project(files, {**client_settings(tmp_path), "ANSIBLE_SSH_RETRIES": "1"})
    project.env["ANSIBLE_BECOME_EXE"] = str(project.root / "asking-su")
    terminal = Terminal(project, "--plain -i hosts.ini site.yml")

    def ask(line):
        terminal.type(f"{line}\r")
        return terminal.see(PROMPT)

    try:
        terminal.see(PROMPT)
        said = ask("!echo $(id -un) $DRAINING ${SSH_CONNECTION##* }; [ -t 1 ] || echo pi''ped >&2; exit 255")
        assert said.count(f"nobody app {server}\r\n") == said.count("piped") == 1
        assert "balancer as nobody" in said
        assert "exit code 255" in said
        assert "nobody-app" in ask("module raw echo $(id -un)-{{ inventory_hostname }}")

        terminal.type("!echo sleeps as $$.; exec sleep 300\r")
        terminal.child.expect(r"sleeps as (\d+)")
        sleeper = psutil.Process(int(terminal.child.match[1]))
        terminal.type("\x03")
        assert "Cancelled" in terminal.see(PROMPT)
        until(lambda: not sleeper.is_running() or sleeper.status() == psutil.STATUS_ZOMBIE)

        terminal.type("shell\r")
        terminal.see("A shell on balancer as nobody")
        terminal.see("$ ")
        terminal.type("echo $(id -un) $DRAINING $(stty size) open-$(echo sesame)\r")
        terminal.see("nobody app 30 100 ********")
        ask("exit")
        terminal.type("continue\r")
        assert terminal.wait() == 0
        assert "open-sesame" not in terminal.text
    finally:
        end_processes_of(project)
