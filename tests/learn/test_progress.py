import json

import pytest

from playscope.learn.progress import Progress, progress_path


@pytest.fixture
def path(tmp_path):
    assert progress_path().is_relative_to(tmp_path)
    progress_path().parent.mkdir(parents=True)
    return progress_path()


def test_two_courses_at_once_lose_nothing(path):
    one, other = Progress(path), Progress(path)
    one.finish("groups")
    other.finish("ties")
    assert Progress(path).finished.keys() == {"groups", "ties"}
    assert one.warnings == other.warnings == []
    assert list(path.parent.iterdir()) == [path]


def test_version_1_is_read_and_the_first_day_is_kept(path):
    stored = {"version": 1, "finished": {"groups": "2026-01-02"}}
    path.write_text(json.dumps(stored))
    Progress(path).finish("groups")
    assert json.loads(path.read_text()) == stored


@pytest.mark.parametrize(
    "damage",
    [
        b"",
        b'{"version": 1, "fini',
        b"\xff\x00\xfe",
        b"[]",
        b"[" * 100_000,
        b'{"version": 1, "finished": [1]}',
    ],
    ids=lambda damage: str(damage[:12]),
)
def test_a_damaged_file_is_reported_and_set_aside(path, damage):
    path.with_suffix(".damaged").write_text("earlier damage")
    path.write_bytes(damage)
    progress = Progress(path)
    progress.finish("ties")
    aside = path.with_suffix(".damaged-2")
    assert progress.warnings == [f"The progress file was damaged. It is set aside as {aside}."]
    assert aside.read_bytes() == damage
    assert path.with_suffix(".damaged").read_text() == "earlier damage"
    assert list(Progress(path).finished) == ["ties"]


def test_a_newer_file_is_left_alone(path):
    path.write_text('{"version": 2, "lessons": []}')
    progress = Progress(path)
    progress.finish("ties")
    assert path.read_text() == '{"version": 2, "lessons": []}'
    assert list(progress.finished) == ["ties"]
    (warning,) = progress.warnings
    assert "newer playscope" in warning


def test_a_folder_that_cannot_be_written_is_a_warning(tmp_path):
    (tmp_path / "file").touch()
    progress = Progress(tmp_path / "file" / "playscope" / "progress.json")
    progress.finish("ties")
    assert list(progress.finished) == ["ties"]
    (warning,) = progress.warnings
    assert warning.startswith("Progress was not saved: cannot write in")
