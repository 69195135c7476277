"""Every task that the playbooks hold, also those that never run, with what decides whether each does."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from playscope_engine.api.findings import Finding
from playscope_engine.model.tasks import TaskInfo

# A task's place, then that of each include, role and play around it.
Route = tuple[tuple[str | None, int | None], ...]


def route_of(task: TaskInfo) -> Route:
    """The same for a task in the plan and in the run, whose ids differ."""
    return (task.file, task.line), *((frame.file, frame.line) for frame in task.frames)


class Keyword(NamedTuple):
    """A keyword's value, and where it is written. That may be a block, import, role or play."""

    value: Any
    file: str | None
    line: int | None

    def having(self, value: Any) -> Keyword:
        return self._replace(value=value)


@dataclass
class Rules:
    # What keeps it from running on any host, whatever the variables are.
    left_out: list[Finding] = field(default_factory=list)
    conditions: list[Keyword] = field(default_factory=list)
    loop: Keyword | None = None
    run_once: Keyword | None = None
    # If check mode is on for it. The value says whether its module is then skipped.
    check_mode: Keyword | None = None
    # The `rescue` or `always` that it stands in, with that word as the value.
    section: Keyword | None = None
    # The nearest block that would rescue its failure. The value is that block's id.
    rescuer: Keyword | None = None
    # The entry of its role, if the play has had the same role before. The value is the place of that.
    repeats: Keyword | None = None
    # `end_host` and its kin, or `fail` for a failure that is not ignored.
    ends: str | None = None
    # The value is a list of names. A `changed_when: false` keeps it from ever notifying.
    notify: Keyword | None = None
    never_changes: bool = False
    # For a handler: the notifications that reach it, and the handler that takes those of its name.
    listens_to: list[str] = field(default_factory=list)
    hidden_by: Keyword | None = None


@dataclass(eq=False)
class PlannedPlay:
    number: int
    name: str
    # The pattern, as text.
    hosts: Keyword
    members: list[str]
    # Those that only --limit keeps out.
    beyond_limit: list[str]
    # Whether a run may put further hosts in it.
    is_open: bool = False
    steps: list[Step] = field(default_factory=list)


@dataclass(eq=False)
class Step:
    task: TaskInfo
    play: PlannedPlay
    # The dynamic include that it lies in.
    include: Step | None
    # Finding the lines of keywords means parsing the file, so that waits until somebody asks.
    read_rules: Callable[[], Rules]

    @cached_property
    def rules(self) -> Rules:
        return self.read_rules()


class Predicted(NamedTuple):
    """A value, or what only a run knows of it, as words that complete `it needs …`."""

    value: Any = None
    needs: str | None = None


@dataclass
class Turn:
    """What came of a task on one host."""

    task: TaskInfo
    status: str
    ignored: bool
    result: Callable[[], Mapping[str, Any]]


@dataclass
class Plan:
    plays: list[PlannedPlay]

    @cached_property
    def steps(self) -> list[Step]:
        return [step for play in self.plays for step in play.steps]

    def conditions(self, step: Step, host: str) -> list[Predicted]:
        """Whether each of the step's conditions will hold, for at least one item if it has a loop."""
        return [Predicted(needs="the run to get there") for _ in step.rules.conditions]

    def has_items(self, step: Step, host: str) -> Predicted:
        return Predicted(needs="the run to get there")

    def is_loaded(self, step: Step, host: str) -> Predicted:
        """Whether its include names the file that it stands in."""
        return Predicted(True)

    def name_of(self, step: Step, host: str) -> str:
        """Templated, where that can be done."""
        return step.task.name
