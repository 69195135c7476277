"""The entry for a live run. Nothing of Ansible's may be imported before `startup.start`."""

from __future__ import annotations

from typing import Any

from playscope_engine.bridge import startup
from playscope_engine.server.server import Server


def main(server: Server) -> int:
    def install() -> Any:
        from playscope_engine.bridge.live.runner import Runner

        return Runner(server)

    try:
        runner = startup.start(server, install)
    except SystemExit as stop:
        return startup.failed(server, stop)
    return int(runner.run())
