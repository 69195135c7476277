"""Against OpenSSH's own server, on a loopback port."""

import os
import shutil
import socket
import subprocess

import pytest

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
    env = {
        "ANSIBLE_TRANSPORT": "ssh",
        "ANSIBLE_PIPELINING": "1",
        "ANSIBLE_PRIVATE_KEY_FILE": str(tmp_path / "user_key"),
        "ANSIBLE_SSH_ARGS": f"-F {os.devnull} -o IdentitiesOnly=yes",
        "ANSIBLE_SSH_COMMON_ARGS": f"-o UserKnownHostsFile={tmp_path}/known_hosts",
    }
    run = make_project(files, env).debug("continue", "explain", f"set ansible_port={server}", "args", "redo")
    assert run.answers[0]["stop"]["reason"] == "unreachable"
    suspects = {one["name"]: one["file"] for one in run.answers[1]["variables"] if one["suspect"]}
    assert suspects["ansible_port"] == "hosts.ini"
    assert run.answers[3]["connection"]["port"] == server
    assert run.answers[4]["stop"]["status"] == "changed"
    assert run.outcome.said == [f"{server} remote"]
    assert (run.outcome.code, run.outcome.recap["remote"]["unreachable"]) == (0, 0)
