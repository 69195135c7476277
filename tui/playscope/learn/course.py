"""The application behind `playscope learn`: the menu, and one lesson after another."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from playscope.app.app import PlayscopeApp
from playscope.errors import UsageError
from playscope.format.printing import warn
from playscope.learn.lesson import Lesson, LessonError
from playscope.learn.loader import COURSE, load_course
from playscope.learn.menu import MenuScreen
from playscope.learn.player import Card
from playscope.learn.progress import Progress, progress_path
from playscope.learn.scratch import scratch_run
from playscope.learn.screen import LessonScreen

_MISTAKE_CODE = 2


class CourseApp(PlayscopeApp):
    """A course of one lesson has no menu. Scratch folders last until `runs` is closed."""

    def __init__(self, lessons: Sequence[Lesson], runs: ExitStack, python: str | None = None) -> None:
        super().__init__()
        self.css_path = [*self.css_path, Path(__file__).with_name("learn.tcss")]
        self.progress = Progress(progress_path())
        # What must stay readable after the screen has closed.
        self.errors: list[str] = []
        self._lessons = lessons
        self._runs = runs
        self._python = python
        self._menu: MenuScreen | None = None
        self._index = 0

    async def on_mount(self) -> None:
        if len(self._lessons) == 1:
            self.start_lesson(0)
        else:
            self._menu = MenuScreen(self._lessons, self.progress, self.config.keymap, self.start_lesson)
            await self.push_screen(self._menu)

    def start_lesson(self, index: int, first: int = 0) -> None:
        lesson, self._index = self._lessons[index], index
        try:
            client = self._runs.enter_context(scratch_run(lesson, self._python))
        except (UsageError, OSError) as error:
            self.errors.append(f"cannot start the lesson: {error}")
            self.exit()
            return
        heading = lesson.title
        if self._menu:
            heading, self._menu.rows.cursor = f"{index + 1}. {heading}", index
        screen = LessonScreen(self, lesson, heading, client, self.config.keymap, first)
        if isinstance(self.screen, LessonScreen):
            self.switch_screen(screen)
        else:
            self.push_screen(screen)

    def lesson_ended(self, card: Card) -> None:
        if card.stage == "broken":
            self.errors.append(card.remark)
        elif card.stage == "finished":
            self.progress.finish(self._lessons[self._index].key)
            if self.progress.warnings and isinstance(self.screen, LessonScreen):
                self.screen.tell(self.progress.warnings[-1], "yellow")
            if self._menu:
                self._menu.rows.cursor = min(self._index + 1, len(self._lessons) - 1)

    def restart_lesson(self, first: int) -> None:
        self.start_lesson(self._index, first)

    def leave_lesson(self) -> None:
        if self._menu is None:
            self.exit()
        elif isinstance(self.screen, LessonScreen):
            self.pop_screen()


def run_course(path: Path | None, *, python: str | None) -> int:
    try:
        lessons = load_course(path or COURSE)
    except LessonError as error:
        raise UsageError(str(error)) from None
    if not (os.isatty(0) and os.isatty(1)):
        raise UsageError("the lessons need a terminal")
    with ExitStack() as runs:
        app = CourseApp(lessons, runs, python)
        app.run()
    for sentence in dict.fromkeys([*app.progress.warnings, *app.errors, *app.bugs.values()]):
        warn(sentence)
    if app.ended_by:
        return 128 + app.ended_by
    return _MISTAKE_CODE if app.errors else 0
