import shutil
from pathlib import Path

import pytest

from support.replaying import entries_of, write_recording


@pytest.fixture
def sample(tmp_path):
    """Written by release 0.1.0. It is never made anew: every later release must open it."""
    return Path(shutil.copy(Path(__file__).with_name("version-1.playscope"), tmp_path))


@pytest.fixture
def with_variables(sample):
    """`with_variables(name=packed, ...)`: the sample with more role defaults, as anyone could make it."""

    def make(**variables):
        header, entries = entries_of(sample)
        defaults = next(
            fields for kind, fields in entries if kind == "mapping" and "released" in fields["names"]
        )
        defaults["names"] += variables
        defaults["values"] += variables.values()
        return write_recording(sample, header, entries)

    return make
