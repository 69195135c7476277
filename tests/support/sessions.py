"""Sessions, as a user starts, lists and joins them."""

import json
import os

from support.processes import Piped, processes_of, until
from support.project import ARGS


class Attached(Piped):
    def __init__(self, project, args=""):
        super().__init__(project, f"attach {args}")


def headless(project, args=ARGS):
    done = project.playscope(f"--headless --json {args}")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["session"]


def listed(project):
    return json.loads(project.command("sessions --json").stdout)["sessions"]


def state_of(project):
    (session,) = listed(project)
    return session["state"]


def host_of(project, name="site"):
    (host,) = [
        process
        for process in processes_of(project)
        if "playscope.host" in process.info["cmdline"]
        and any(one.laddr.endswith(f"/{name}.sock") for one in process.net_connections("unix"))
    ]
    return host


def await_gate(project, meanwhile=lambda: None):
    until(lambda: meanwhile() or {"at-gate-web1", "at-gate-web2"} <= set(os.listdir(project.root / "out")))


def assert_mended(project):
    """The handler ran once on each host, with the mended value, and no process is left."""
    until(lambda: not processes_of(project))
    assert [(project.root / f"out/reloaded-{host}").read_text() for host in ("web1", "web2")] == [
        "8080\n"
    ] * 2
