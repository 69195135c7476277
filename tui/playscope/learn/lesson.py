"""What a lesson is. docs/lessons.md describes the file that it is read from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from playscope.format.text import label, place, root_name


class LessonError(Exception):
    """A mistake in a lesson. The message is one line, and starts with the file and line."""

    def __init__(self, file: Path, line: int | None, problem: str) -> None:
        super().__init__(f"{place(str(file), line)}: {label(' '.join(problem.split()))}")


@dataclass(frozen=True)
class Step:
    say: str
    then: str
    # The task to stop before. For a mend, the task that fails.
    task: str | None
    mend: bool
    host: str | None
    variable: str | None
    predict: str | None
    wins: str | None
    push: str | None
    until: str | None
    files: tuple[str, ...]
    hints: tuple[str, ...]
    commands: tuple[str, ...]
    # The line of each key, for the mistakes that only a run finds.
    lines: Mapping[str, int]

    @property
    def root_name(self) -> str:
        """The variable without its path, as the layers list it."""
        return root_name(self.variable or "")

    @property
    def has_goal(self) -> bool:
        return bool(self.wins or self.push or self.until)


@dataclass(frozen=True)
class Lesson:
    file: Path
    # Its name in the progress file.
    key: str
    title: str
    summary: str
    rule: str
    inventory: str
    playbook: str
    more_args: tuple[str, ...]
    args_line: int
    # The project's files, relative to `project`.
    files: tuple[str, ...]
    steps: tuple[Step, ...]

    @property
    def project(self) -> Path:
        return self.file.with_name("project")

    @property
    def args(self) -> list[str]:
        return ["-i", self.inventory, self.playbook, *self.more_args]

    def mistake(self, step: Step, key: str, problem: str) -> LessonError:
        return LessonError(self.file, step.lines.get(key, step.lines["say"]), problem)
