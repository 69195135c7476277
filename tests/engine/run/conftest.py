import pytest

from support.console import Console
from support.project import ARGS


@pytest.fixture
def start_engine():
    """Unlike `with Console(...)`, it waits for no stop, so that commands can come while tasks run."""
    engines = []

    def start(project, args=ARGS, **options):
        engines.append(Console(project, args, **options))
        return engines[-1]

    yield start
    for engine in engines:
        engine.client.close()


@pytest.fixture
def twins(make_project):
    """Debugs one copy of a project, and holds the outcome against a plain run of a mended copy."""

    def check(files, commands, args=ARGS, mended=None, mended_args=None, env=None):
        debugged = make_project(files, env).debug(*commands, args=args)
        assert [answer for answer in debugged.answers if not answer["ok"]] == []
        plain = make_project({**files, **(mended or {})}, env).plain(mended_args or args)
        assert plain.recap
        assert debugged.outcome == plain
        assert debugged.exit == {"code": plain.code, "stats": plain.recap}
        return debugged

    return check
