"""The entry for a live run. Nothing of Ansible's may be imported before `startup.start`."""

from __future__ import annotations

from typing import Any

from playscope_engine.bridge import startup
from playscope_engine.session.session import Session


def main(session: Session) -> int:
    def install() -> Any:
        from playscope_engine.bridge.live.runner import Runner

        return Runner(session)

    try:
        runner = startup.start(session, install)
    except SystemExit as stop:
        session.channel.event("exit", exit={"code": (code := startup.exit_code(stop)), "stats": {}})
        return code
    return int(runner.run())
