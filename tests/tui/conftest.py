import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from playscope.demo import copy_demo


class _TextFile(SingleFileSnapshotExtension):
    _file_extension = file_extension = "txt"
    _write_mode = WriteMode.TEXT


@pytest.fixture(autouse=True)
def _colour(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)


@pytest.fixture
def screenshot(snapshot):
    """`user.picture == screenshot(name=...)`. `--snapshot-update` accepts a change of design."""
    return snapshot.use_extension(_TextFile)


@pytest.fixture
def demo(make_project):
    project = make_project()
    copy_demo(project.root)
    return project


@pytest.fixture(autouse=True)
def _scratch_working_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
