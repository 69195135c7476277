"""`playscope learn` without a terminal, on a real engine."""

from contextlib import ExitStack, asynccontextmanager

from playscope.learn.course import CourseApp
from playscope.learn.loader import COURSE, load_course
from playscope.learn.screen import LessonScreen
from support.project import PYTHON
from support.screen import User


class Student(User):
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def screen(self):
        return next((screen for screen in self.app.screen_stack if isinstance(screen, LessonScreen)), None)

    @property
    def state(self):
        return self.screen.state

    async def reach(self, stage, index=0):
        def there():
            return self.screen and (self.screen.player.card.stage, self.screen.player.card.index) == (
                stage,
                index,
            )

        await self.until(there)

    async def settle(self):
        await self.pilot.pause()
        if self.screen:
            await super().settle()


@asynccontextmanager
async def open_course(path=COURSE, size=(80, 24)):
    """Progress is kept under $XDG_STATE_HOME, so set that first."""
    with ExitStack() as runs:
        app = CourseApp(load_course(path), runs, PYTHON)
        async with app.run_test(size=size) as pilot:
            student = Student(app, pilot)
            await student.settle()
            yield student
        assert not app.bugs, "\n\n".join(app.bugs)
