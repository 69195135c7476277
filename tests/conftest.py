import itertools

import pytest

from support.project import Project


@pytest.fixture
def make_project(tmp_path):
    """`make_project(files, env)`: each call gives a project in a folder of its own."""
    numbers = itertools.count(1)
    return lambda files=None, env=None: Project(tmp_path / f"project{next(numbers)}", files, env)
