"""Which task of the old side is which of the new, though it was moved, renamed or edited."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence

from playscope_engine.api.sides import Task

# The arguments that say what a task acts on.
_SUBJECTS = ("dest", "path", "name", "url", "repo", "src", "cmd", "_raw_params")
_Key = Callable[[Task], Hashable | None]
# The old task's index and the new one's.
Match = tuple[int | None, int | None]


def _name(task: Task) -> str | None:
    return None if task["name"].rpartition(".")[2] == task["action"] else task["name"]


def _work(task: Task) -> Hashable:
    return task["action"], *sorted(task["args"].items())


def place_of(task: Task) -> Hashable:
    return task["play"], *task["route"], task["name"], task["action"]


def _subject(task: Task) -> Hashable | None:
    named = next((name for name in _SUBJECTS if name in task["args"]), None)
    return named and (task["action"], task["role"], named, task["args"][named])


# The surest first.
_KEYS: tuple[_Key, ...] = (
    lambda task: (place_of(task), _work(task)),
    lambda task: _name(task) and place_of(task),
    lambda task: (task["name"], _work(task)),
    lambda task: _name(task) and (task["role"], task["name"], task["action"]),
    _work,
    lambda task: _name(task) and (task["name"], task["action"]),
    lambda task: _name(task) and (task["role"], task["name"]),
    _subject,
)


def match_tasks(old: Sequence[Task], new: Sequence[Task]) -> list[Match]:
    """In the new order. A task that only the old side has comes after the one that it followed there."""
    partner: dict[int, int] = {}
    for key in _KEYS:
        _pair(partner, _keys(old, key), _keys(new, key))
    # What has no name is known by its action and the task before it.
    before_old = _anchors(len(old), {index: index for index in partner.values()})
    before_new = _anchors(len(new), partner)
    _pair(
        partner,
        [None if _name(task) else (before_old[at], task["action"]) for at, task in enumerate(old)],
        [None if _name(task) else (before_new[at], task["action"]) for at, task in enumerate(new)],
    )
    paired = {index: index for index in partner.values()}
    followers: defaultdict[int | None, list[Match]] = defaultdict(list)
    for index, anchor in enumerate(_anchors(len(old), paired)):
        if index not in paired:
            followers[anchor].append((index, None))
    matches = followers[None]
    for index in range(len(new)):
        matches += (partner.get(index), index), *(followers[partner[index]] if index in partner else ())
    return matches


def moved(matches: Sequence[Match]) -> list[int]:
    """The new tasks outside the longest series that kept its order."""
    pairs = [(old, new) for old, new in matches if old is not None and new is not None]
    ends: list[int] = []
    lengths: list[int] = []
    for old, _ in pairs:
        lengths.append(at := bisect_left(ends, old))
        ends[at : at + 1] = [old]
    wanted, found = len(ends) - 1, []
    for (_, new), length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == wanted:
            wanted -= 1
        else:
            found.append(new)
    return found[::-1]


def _keys(tasks: Sequence[Task], key: _Key) -> list[Hashable | None]:
    return [(found := key(task)) and (task["handler"], found) for task in tasks]


def _pair(partner: dict[int, int], old: list[Hashable | None], new: list[Hashable | None]) -> None:
    taken = set(partner.values())
    waiting: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for index, key in enumerate(old):
        if key and index not in taken:
            waiting[key].append(index)
    for index, key in enumerate(new):
        if index not in partner and waiting.get(key):
            partner[index] = waiting[key].popleft()


def _anchors(count: int, paired: dict[int, int]) -> list[int | None]:
    """For each task, the old index of the last paired one up to it."""
    found: list[int | None] = []
    for index in range(count):
        found.append(paired.get(index, found[-1] if found else None))
    return found
