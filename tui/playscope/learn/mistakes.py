"""The mistakes in a lesson that only a run can find."""

from __future__ import annotations

import re
from contextlib import suppress

from playscope.client.state import RunState
from playscope.format.text import uncoloured
from playscope.learn.goal import Reading
from playscope.learn.guess import UNDEFINED
from playscope.learn.lesson import Lesson, LessonError, Step
from playscope.learn.run import Run
from playscope_engine.api import answers
from playscope_engine.api.errors import unknown

_WORD = re.compile(r"[^\W\d]\w*")
_ERROR = re.compile(r"(?m)(?:^\[ERROR\]:|^ERROR!|error:) (.+)")
_PLACE = re.compile(r"/project/([^\s:']+)(?::|': line )(\d+)")


def failed_start(lesson: Lesson, state: RunState) -> LessonError:
    """Why the run ended before its first task, at the project's own line if Ansible names one."""
    output = uncoloured("\n".join(state.output.lines))
    error, place = _ERROR.search(output), _PLACE.search(output)
    cause = error[1] if error else next(reversed(state.notices), "it has no hosts or no tasks")
    if error and place:
        return LessonError(lesson.project / place[1], int(place[2]), cause)
    return LessonError(lesson.file, lesson.args_line, f"the play did not start: {cause}")


def check_goal(lesson: Lesson, step: Step, start: Reading) -> None:
    if start.until and not start.until["ok"]:
        raise lesson.mistake(step, "until", f"until: {start.until['error']}")
    if start.asked_why and not start.why:
        raise lesson.mistake(step, "variable", start.asked_why["error"])
    if step.variable and "variable" in step.lines and start.why and not start.why["defined"]:
        _check_names(lesson, step, "variable", step.variable)


async def expected_value(lesson: Lesson, step: Step, expression: str, run: Run) -> object:
    answer = await run.ask(f"eval {expression}")
    if evaluated := answers.EVAL.read(answer):
        return evaluated["value"]
    is_defined = answers.EVAL.read(await run.ask(f"eval ({expression}) is defined"))
    if not is_defined or is_defined["value"] is not False:
        raise lesson.mistake(step, "predict", f"predict: {answer['error']}")
    _check_names(lesson, step, "predict", expression)
    return UNDEFINED


def _check_names(lesson: Lesson, step: Step, key: str, expression: str) -> None:
    """A lesson may be about an undefined variable, but a name that the project never uses is a slip."""
    words = {"hostvars", *_WORD.findall(" ".join((*lesson.args, *step.commands)))}
    for name in lesson.files:
        with suppress(OSError):
            words.update(_WORD.findall((lesson.project / name).read_text("utf-8", "replace")))
    for word in _WORD.findall(expression):
        if word not in words:
            raise lesson.mistake(step, key, str(unknown("variable", word, sorted(words))))
