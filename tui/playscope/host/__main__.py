"""A host's own process: `python -m playscope.host OWNER_FD [LISTENER_FD]`, with its plan as input."""

from __future__ import annotations

import json
import socket
import sys

from playscope.host.host import Host
from playscope.host.plan import Plan
from playscope_engine.api.protocol import Start


def _main() -> None:
    connections = [socket.socket(fileno=int(word)) for word in sys.argv[1:]]
    for connection in connections:
        connection.set_inheritable(False)
    fields = json.load(sys.stdin)
    Host(Plan(**{**fields, "start": Start(**fields["start"])}), *connections).wait()


_main()
