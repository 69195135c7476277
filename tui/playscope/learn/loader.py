"""Reads lesson folders, and refuses every mistake that can be found without a run."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from playscope.learn.fields import Fields, read_fields
from playscope.learn.lesson import Lesson, LessonError, Step
from playscope_engine.api import commands
from playscope_engine.api.errors import CommandError, unknown
from playscope_engine.api.levels import LEVELS

FORMAT = 1
COURSE = Path(__file__).resolve().parent.with_name("lessons")

_LESSON_FILES = ("lesson.yml", "lesson.yaml")
_MAX_PROJECT_ENTRIES = 2000
_MAX_PROJECT_BYTES = 20_000_000
_LESSON_KEYS = ("format", "title", "summary", "playbook", "inventory", "args", "steps", "rule")
_GOALS = ("wins", "push", "until")
_STEP_KEYS = (
    "say",
    "then",
    "at",
    "mend",
    "host",
    "variable",
    "predict",
    *_GOALS,
    "files",
    "hints",
    "commands",
)
_EXCLUDES = {"predict": ("mend", "commands", *_GOALS), "mend": ("at", "then")}
_VARIABLE = re.compile(r"[^\W\d]\w*(\.\w+|\[[^\]]+\])*")


def load_course(path: Path) -> list[Lesson]:
    """The lesson at `path`, or those in its subfolders, in the order of their numbers and names."""
    if not path.exists():
        raise LessonError(path, None, "no such file or folder")
    if file := path if path.is_file() else _lesson_file(path):
        return [load_lesson(file)]
    files = [file for folder in sorted(path.iterdir(), key=_natural) if (file := _lesson_file(folder))]
    if not files:
        raise LessonError(path, None, f"has no {_LESSON_FILES[0]}, and nor has any folder in it")
    return [load_lesson(file) for file in files]


def load_lesson(file: Path) -> Lesson:
    fields = read_fields(file, "a lesson")
    # A later format may have other keys, so it is checked first.
    if (version := fields.text("format")) != str(FORMAT):
        raise fields.mistake("format", f"this playscope reads lesson format {FORMAT}, not {version}")
    fields.allow(_LESSON_KEYS)
    files = _project_files(file)
    steps: list[Step] = []
    for each in fields.mappings("steps", "a step"):
        if steps and steps[-1].mend:
            raise LessonError(file, steps[-1].lines["mend"], "only the last step can be a mend")
        steps.append(_step(file, each, files, steps[-1] if steps else None))
    if not steps:
        raise fields.mistake("steps", "a lesson needs at least one step")
    return Lesson(
        file=file,
        key=_key(file.resolve().parent),
        title=fields.text("title"),
        summary=fields.optional("summary") or "",
        rule=fields.text("rule"),
        inventory=_path(fields, "inventory", "hosts.ini", files),
        playbook=_path(fields, "playbook", "site.yml", files),
        more_args=_more_args(fields),
        args_line=next((fields.lines[key] for key in ("args", "playbook") if key in fields), 1),
        files=files,
        steps=tuple(steps),
    )


def names_layer(name: str, level: str | None, file: str | None) -> bool:
    """A layer goes by its level, or by the end of its path."""
    return name == level or f"/{file or ''}".endswith(f"/{name}")


def _lesson_file(folder: Path) -> Path | None:
    return next((folder / name for name in _LESSON_FILES if (folder / name).is_file()), None)


def _natural(path: Path) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", path.name)]


def _key(folder: Path) -> str:
    """Our own lessons keep their progress when they are installed elsewhere, or renumbered."""
    return folder.name.partition("-")[2] if folder.parent == COURSE else str(folder)


def _project_files(file: Path) -> tuple[str, ...]:
    project = file.with_name("project")
    if not project.is_dir():
        raise LessonError(file, 1, "there is no folder named project beside this file")
    files: list[str] = []
    size = 0
    try:
        for count, path in enumerate(_walk(project), 1):
            if path.is_file():
                files.append(path.relative_to(project).as_posix())
                size += path.stat().st_size
            elif not path.is_dir():
                raise LessonError(path, None, "is neither a file nor a folder, or is a broken link")
            if count > _MAX_PROJECT_ENTRIES or size > _MAX_PROJECT_BYTES:
                limit = f"{_MAX_PROJECT_ENTRIES:,} files and folders, and {_MAX_PROJECT_BYTES:,} bytes"
                raise LessonError(file, 1, f"the project may have at most {limit}")
    except OSError as error:
        raise LessonError(Path(error.filename or project), None, str(error.strerror)) from None
    return tuple(sorted(files))


def _walk(project: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise error

    for folder, folders, names in os.walk(project, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if name not in (".git", "__pycache__")]
        yield from (Path(folder, name) for name in (*folders, *names))


def _path(fields: Fields, key: str, default: str, files: tuple[str, ...]) -> str:
    name = str(PurePosixPath(fields.optional(key) or default))
    if not any(f"{file}/".startswith(f"{name}/") for file in files):
        raise fields.mistake(key, f"{key}: {unknown('project file', name, files)}")
    return name


def _more_args(fields: Fields) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(fields.optional("args") or ""))
    except ValueError as error:
        raise fields.mistake("args", f"args: {str(error).lower()}") from None


def _step(file: Path, fields: Fields, files: tuple[str, ...], previous: Step | None) -> Step:
    fields.allow(_STEP_KEYS)
    for key, others in _EXCLUDES.items():
        for other in others:
            if key in fields and other in fields:
                raise fields.mistake(other, f"a step cannot have both {key} and {other}")
    wins, push = fields.optional("wins"), fields.optional("push")
    if wins and wins not in LEVELS and not any(names_layer(wins, None, name) for name in files):
        raise fields.mistake("wins", str(unknown("level or project file", wins, (*LEVELS, *files))))
    if push and push not in LEVELS:
        raise fields.mistake("push", str(unknown("level", push, LEVELS)))
    for name, line in fields.texts("files"):
        if name not in files:
            raise LessonError(file, line, str(unknown("project file", name, files)))
    for command, line in fields.texts("commands"):
        _check_command(file, command, line)
    mend = "mend" in fields
    return Step(
        say=fields.text("say"),
        then=fields.optional("then") or "",
        task=fields.optional("mend" if mend else "at"),
        mend=mend,
        host=fields.optional("host") or (previous.host if previous and not mend else None),
        variable=_variable(fields, previous),
        predict=fields.optional("predict"),
        wins=wins,
        push=push,
        until=fields.optional("until"),
        files=tuple(name for name, _ in fields.texts("files")),
        hints=tuple(hint for hint, _ in fields.texts("hints")),
        commands=tuple(command for command, _ in fields.texts("commands")),
        lines=fields.lines,
    )


def _variable(fields: Fields, previous: Step | None) -> str | None:
    variable = fields.optional("variable")
    if variable and not _VARIABLE.fullmatch(variable):
        raise fields.mistake("variable", "variable must be a name, or a path such as app.db.port")
    predict = fields.optional("predict")
    if not variable and predict and _VARIABLE.fullmatch(predict):
        variable = predict
    variable = variable or (previous.variable if previous else None)
    for key in ("wins", "push"):
        if key in fields and not variable:
            raise fields.mistake(key, f"{key} needs a variable, in this step or an earlier one")
    return variable


def _check_command(file: Path, command: str, line: int) -> None:
    try:
        name = command.split()[0]
        if name not in commands.BY_NAME:
            raise unknown("command", name, commands.BY_NAME)
        commands.parse(command)
    except CommandError as error:
        raise LessonError(file, line, str(error)) from None
