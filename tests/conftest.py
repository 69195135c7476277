import itertools
import signal

import pytest

from support.project import Project

# A background job or nohup ignores these, and the programs under test would inherit that.
for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)


@pytest.fixture
def make_project(tmp_path):
    """`make_project(files, env)`: each call gives a project in a folder of its own."""
    numbers = itertools.count(1)
    return lambda files=None, env=None: Project(tmp_path / f"project{next(numbers)}", files, env)
