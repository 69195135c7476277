"""The answer of `playscope compare`, and the views by which two engines work it out."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypedDict

from playscope_engine.api.answers import Body, Location, WhyAnswer
from playscope_engine.api.sides import Question, Replies, Side
from playscope_engine.api.views import View

if TYPE_CHECKING:
    from typing import NotRequired

ChangeKind = Literal["added", "removed", "runs", "skipped", "args", "file", "result"]


class Spot(TypedDict):
    """Where `why` can be asked on one side."""

    host: str
    step: int | None


class Spots(TypedDict):
    old: Spot
    new: Spot


class Setting(Location):
    # For the first of the hosts.
    value: Any
    level: str | None
    # As written, if that is a template.
    raw: NotRequired[Any]


class Cause(TypedDict):
    name: str
    hosts: list[str]
    old: Setting | None
    new: Setting | None
    derived: list[str]
    at: NotRequired[Spots]


class ChangedArgument(TypedDict):
    name: str
    old: Any
    new: Any


class Variant(TypedDict):
    """How a task differs for some hosts."""

    hosts: list[str]
    diff: str | None
    args: list[ChangedArgument]


class Statuses(TypedDict):
    old: str | None
    new: str | None


class ChangedTask(Variant, Location):
    """`hosts` has all of them. `diff` and `args` are those of the first."""

    task: str
    change: ChangeKind
    because: list[str]
    # For the hosts where it differs in another way.
    variants: list[Variant]
    status: NotRequired[Statuses]
    message: NotRequired[str]
    # Only a run can tell whether it runs.
    if_it_runs: NotRequired[bool]
    at: NotRequired[Spots]


class Unknown(Location):
    kind: Literal["variable", "task"]
    name: str
    hosts: list[str]
    needs: list[str]
    # Whether a change reaches it, and through which causes.
    reached: bool
    because: list[str]


class Pair(TypedDict):
    old: str
    new: str


class Hosts(TypedDict):
    pairs: list[Pair]
    added: list[str]
    removed: list[str]


class Comparison(Body):
    variables: list[Cause]
    tasks: list[ChangedTask]
    hosts: Hosts
    unknown: list[Unknown]
    notes: list[str]


def differs(comparison: Comparison) -> bool:
    """A change counts also where only a run can tell its effect."""
    hosts = comparison["hosts"]
    return any(one["reached"] for one in comparison["unknown"]) or bool(
        comparison["variables"] or comparison["tasks"] or hosts["added"] or hosts["removed"]
    )


class SideFields(TypedDict):
    # For the digests of this one comparison, so that none can be looked up.
    key: str
    # A folder that is a copy, and the one that it stands for.
    stands_for: list[str] | None


class Options(TypedDict):
    pairs: list[Pair]
    everything: bool
    # The new side has only some of its hosts.
    is_limited: bool
    # Those that git knows to differ.
    changed_files: list[str]


class QuestionsFields(Options):
    old: Side


class Questions(Body):
    old: list[Question]
    new: list[Question]


class RepliesFields(TypedDict):
    questions: list[Question]


class ComparisonFields(TypedDict):
    old: Replies
    new: Replies


class WhyFields(Spot):
    name: str


# In the order in which they are asked. The second and fourth go to the new side only.
SIDE = View[SideFields, Side]("side")
QUESTIONS = View[QuestionsFields, Questions]("questions")
REPLIES = View[RepliesFields, Replies]("replies")
COMPARISON = View[ComparisonFields, Comparison]("comparison")
WHY_AT = View[WhyFields, WhyAnswer]("why-at")
