"""The entry for a look without a run. Nothing of Ansible's may be imported before `startup.start`."""

from __future__ import annotations

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

from playscope_engine.api.garbage import uncollected
from playscope_engine.api.protocol import QUIT_CODE
from playscope_engine.bridge import startup
from playscope_engine.server.server import Server, SessionEnded


def main(server: Server) -> int:
    def install() -> Any:
        from playscope_engine.bridge.static.reading import Reader

        return Reader(server.session)

    try:
        with _no_log_or_home_folder():
            reader = startup.start(server, install)
        # Python would leave compiled files beside the project's plugins.
        sys.dont_write_bytecode = True
        with uncollected():
            target = reader.load()
    except SystemExit as stop:
        return startup.failed(server, stop)
    from playscope_engine.bridge.static.checking import command
    from playscope_engine.bridge.static.selecting import Selecting

    server.dispatcher.register(command)
    if server.session.start.is_compared:
        from playscope_engine.bridge.static.comparing.side import ProjectSide
        from playscope_engine.session.comparing import Comparing

        server.dispatcher.register(Comparing(lambda: ProjectSide(target, server.session.secrets)))
    with contextlib.suppress(SessionEnded):
        Selecting(server, target).serve()
    code = QUIT_CODE if server.session.is_ending else 0
    server.finish({"code": code, "stats": {}})
    return code


@contextlib.contextmanager
def _no_log_or_home_folder() -> Iterator[None]:
    """Importing Ansible opens its log file, and makes a scratch folder, which it removes at the end."""
    settings = {"ANSIBLE_LOG_PATH": os.devnull, "ANSIBLE_LOCAL_TEMP": tempfile.gettempdir()}
    before = {name: os.environ.pop(name) for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name in settings:
            del os.environ[name]
        os.environ.update(before)
