import shlex
import time

import pytest

from playscope.launch import launch
from playscope_engine.protocol import Start
from support.project import ARGS, PYTHON

PATIENCE = 120


class Engine:
    """A live run that is driven as a screen drives it, so that commands can come while tasks run."""

    def __init__(self, project, args, **options):
        start = Start(args=shlex.split(args), screen=True, **options)
        self.client = launch(start, python=PYTHON, cwd=project.root, env=project.env)
        self.seen = []

    def wait_for(self, name, **fields):
        while True:
            self.seen.append(event := self.client.events.get(timeout=PATIENCE))
            if event["event"] == name and fields.items() <= event.items():
                return event.get(name, event)
            assert event["event"] != "exit", self.output

    def do(self, line):
        return self.client.command(line).result(PATIENCE)

    def view(self, name, **fields):
        return self.client.view(name, **fields).result(PATIENCE)

    def resume(self, line, until="stop"):
        answer = self.do(line)
        assert answer["ok"], answer
        return self.wait_for(until)

    @property
    def output(self):
        return "".join(event["text"] for event in self.seen if event["event"] == "output")


@pytest.fixture
def start_engine():
    engines = []

    def start(project, args=ARGS, **options):
        engines.append(Engine(project, args, **options))
        return engines[-1]

    yield start
    for engine in engines:
        engine.client.close()


@pytest.fixture
def wait_until():
    def wait(condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    return wait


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
