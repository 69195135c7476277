import itertools
import signal

import pytest

from support.project import Project

# A shell ignores these in a background job, and the programs under test would inherit that.
for number, usual in ((signal.SIGINT, signal.default_int_handler), (signal.SIGQUIT, signal.SIG_DFL)):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, usual)


@pytest.fixture
def make_project(tmp_path):
    """`make_project(files, env)`: each call gives a project in a folder of its own."""
    numbers = itertools.count(1)
    return lambda files=None, env=None: Project(tmp_path / f"project{next(numbers)}", files, env)
