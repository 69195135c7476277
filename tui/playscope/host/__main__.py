"""A host's own process: `python -m playscope.host OWNER_FD [LISTENER_FD]`, with its plan as input."""

from __future__ import annotations

import json
import socket
import sys

from playscope.host.plan import Plan
from playscope.host.spawn import RunnerProcess
from playscope_engine.api.protocol import Start


def _main() -> None:
    connections = [socket.socket(fileno=int(word)) for word in sys.argv[1:]]
    for connection in connections:
        connection.set_inheritable(False)
    fields = json.load(sys.stdin)
    plan = Plan(**{**fields, "start": Start(**fields["start"])})
    process = RunnerProcess(plan)
    from playscope.host.host import Host

    Host(plan, process, *connections).wait()


_main()
