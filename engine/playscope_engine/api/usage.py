"""The answers of `uses` and `check`."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypedDict

from playscope_engine.api.answers import AnswerType, Body, Location
from playscope_engine.api.findings import Finding
from playscope_engine.api.protocol import Json

if TYPE_CHECKING:
    from typing import NotRequired

# The kinds of finding that `check` reports, each with its summary.
CHECK_KINDS = {
    "syntax-error": "A file or template does not parse.",
    "unread-file": "Variables stand in a file that Ansible does not read.",
    "unread-config": "An ansible.cfg beside the playbook is not the one in effect.",
    "hidden-file": "A task's file or template exists again, later on its search path.",
    "duplicate-key": "One mapping has a key twice.",
    "string-boolean": "A text is used as a condition without the bool filter.",
    "lossy-scalar": "YAML reads a value other than it looks.",
    "not-boolean": "A condition gives no boolean.",
    "other-host": "A value is written for, or is missing on, another host.",
    "undefined": "A task reads a variable that is not defined there.",
    "unused": "Nothing in the project reads a variable.",
    "shadowed": "A definition can never win.",
}
CHECK_FORMATS = ("text", "sarif")


class Read(TypedDict):
    file: str
    line: int
    # The variable, keyword or module in whose value it stands. None in a template file.
    within: str | None
    # The name there is put together, so it may be another one.
    computed: bool


class UsingTask(Location):
    task: str
    # The template and the variables that lead from the task to this one.
    through: list[str]


class UsesAnswer(Body):
    name: str
    reads: list[Read]
    tasks: list[UsingTask]
    # The reads in files that this playbook does not come to.
    elsewhere: list[Read]
    notes: list[str]


class CheckFinding(Finding):
    # The same for as long as its line keeps its text, wherever in the file that moves.
    fingerprint: str


class CheckAnswer(Body):
    findings: list[CheckFinding]
    # What was not judged, and why.
    notes: list[str]
    # With `--baseline`: how many findings it covers, and how many of its entries are found no more.
    known: NotRequired[int]
    gone: NotRequired[int]
    sarif: NotRequired[Json]


CHECK = AnswerType[CheckAnswer]("check")
USES = AnswerType[UsesAnswer]("uses")
