import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs" / "lessons.md"


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.delenv("NO_COLOR", raising=False)


@pytest.fixture
def example(tmp_path):
    """The lesson of docs/lessons.md, as a folder."""
    for name, text in re.findall(r"(?ms)^`(greeting/\S+)`\n\n```\w+\n(.*?)^```", DOCS.read_text()):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path / "greeting"


@pytest.fixture
def rewrite(example):
    """`rewrite(old, new)` changes the example, and returns `FILE:LINE` of the change."""

    def change(old, new, name="lesson.yml"):
        file = example / name
        before, found, after = file.read_text().partition(old)
        assert found
        file.write_text(before + new + after)
        return f"{file}:{len((before + new).splitlines())}"

    return change
