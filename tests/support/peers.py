"""The programs that `.ci/install-peers` installs."""

import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def installed(path):
    found = ROOT / ".venvs" / path
    if not found.exists():
        pytest.skip(f"{found.name} is not installed; .ci/install-peers installs it")
    return found


def put_on_path(project, *folders):
    """These, and then the folder of `playscope`, as if a user had installed it."""
    first = [*map(str, folders), os.path.dirname(sys.executable)]
    project.env["PATH"] = os.pathsep.join([*first, project.env["PATH"]])
