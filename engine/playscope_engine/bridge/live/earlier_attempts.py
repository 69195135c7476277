"""What dropped attempts leave to the next one, and which loop item gets what."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Container, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ansible.module_utils.common.text.converters import to_text

from playscope_engine.bridge.compat import Result
from playscope_engine.model.tasks import BAD


@dataclass(frozen=True)
class EarlierItem:
    key: Hashable
    changed: bool = False
    # Its result, if it is not to run again.
    kept: Result | None = None


@dataclass
class EarlierAttempts:
    # A change was made, by the task or by one of its items.
    changed: bool = False
    items: list[EarlierItem] = field(default_factory=list)

    def then(
        self, dropped: Result, keep_good_items: bool, forget: bool, refused: Container[int]
    ) -> EarlierAttempts:
        """`refused` has the places of items that count as failed, though their results do not say so."""
        parts = dropped.items
        keys = [comparable(part.loop_item) for part in parts]
        places = _places([item.key for item in self.items], keys)
        items = [
            EarlierItem(
                keys[index],
                part.status == "changed" or (index in places and self.items[places[index]].changed),
                None if part.status in BAD or index in refused else part,
            )
            for index, part in enumerate(parts)
        ]
        if not dropped.data.get("results"):
            # An error has cut the loop short, so what is known of the later items still holds.
            reached = set(places.values())
            items += (item for index, item in enumerate(self.items) if index not in reached)
        changed = self.changed or dropped.status == "changed" or any(item.changed for item in items)
        return EarlierAttempts(
            changed and not forget,
            [
                replace(
                    item, changed=item.changed and not forget, kept=item.kept if keep_good_items else None
                )
                for item in items
            ],
        )

    def by_place(self, values: Sequence[Any]) -> dict[int, EarlierItem]:
        """For a loop over these values: those of its items that an earlier attempt had too."""
        places = _places([item.key for item in self.items], [comparable(value) for value in values])
        return {new: self.items[old] for new, old in places.items()}


def comparable(value: Any) -> Hashable:
    """The same in a worker and in its result. Unlike `==`, it tells 1 from 1.0 and true."""
    if isinstance(value, Mapping):
        return frozenset((comparable(name), comparable(part)) for name, part in value.items())
    if isinstance(value, (list, tuple)):
        return "list", *map(comparable, value)
    if isinstance(value, (set, frozenset)):
        return "set", frozenset(map(comparable, value))
    return value is None or isinstance(value, (int, float)), to_text(value)


def _places(old: Sequence[Hashable], new: Sequence[Hashable]) -> dict[int, int]:
    """For each place in the new list whose item is in the old one, its place there.

    Equal items pair off in order. If an edit has changed their number, the unmoved ones come first.
    """
    old_counts, new_counts = Counter(old), Counter(new)
    places = {
        here: there
        for here, there in _unmoved(old, new).items()
        if old_counts[old[there]] != new_counts[new[here]]
    }
    taken = set(places.values())
    free: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for there, key in enumerate(old):
        if there not in taken:
            free[key].append(there)
    for here, key in enumerate(new):
        if here not in places and free[key]:
            places[here] = free[key].popleft()
    return places


def _unmoved(old: Sequence[Hashable], new: Sequence[Hashable]) -> dict[int, int]:
    if len(old) == len(new):
        return {index: index for index, key in enumerate(new) if key == old[index]}
    shorter = min(len(old), len(new))
    head = next((index for index in range(shorter) if old[index] != new[index]), shorter)
    tail = next((index for index in range(shorter - head) if old[~index] != new[~index]), shorter - head)
    return {index: index for index in range(head)} | {
        len(new) - back: len(old) - back for back in range(1, tail + 1)
    }
