"""The merge that makes a host's variables, as a tree whose leaves are layers."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from playscope_engine.model.paths import Path
from playscope_engine.model.sources import Source
from playscope_engine.model.values import differ
from playscope_engine.model.yaml_positions import Position

Variables = Mapping[Any, Any]
# Ansible's `combine_vars`: the second mapping over the first, by `hash_behaviour` unless told to merge.
Combine = Callable[..., Variables]


class GroupRank(NamedTuple):
    """In the order by which Ansible sorts groups."""

    depth: int
    priority: int
    name: str


@dataclass(frozen=True)
class Place:
    """Where a layer's keys stand in their file."""

    source: Source | None = None
    # The keys lie at `prefix` below the mapping at `start`, or below the document's root.
    start: Position | None = None
    prefix: Path = ()
    # The file's content was put under one name, as by `include_vars` with `name`.
    wrapped: bool = False
    # For INI files, by name.
    lines: Mapping[Any, int] = field(default_factory=dict)
    # Where no key can be found, such as the line of a writing task.
    fallback: int | None = None
    # Names whose value has been changed since the file was read.
    overwritten: frozenset[Any] = frozenset()

    def without(self, name: Any) -> Place:
        return replace(self, overwritten=self.overwritten | {name})

    def line(self, path: Path) -> int | None:
        if path[0] in self.overwritten:
            return None
        if self.source is not None:
            line = self.source.outline.line(self.prefix + path[self.wrapped :], self.start)
            if line is not None:
                return self.source.newest_line(line)
        return self.lines.get(path[0], self.fallback)


@dataclass(eq=False)
class Layer:
    """One mapping that Ansible merged."""

    level: str
    data: Variables
    # Its name for users. Layers that share one are shown as one, such as all `set_fact`s of a file.
    id: str
    # The same in every merge that holds it, so what Ansible merges twice is shown once and popped twice.
    key: str
    file: str | None = None
    owner: str | None = None
    place: Place = Place()
    group: GroupRank | None = None
    # The inventory or playbook folder in which a vars plugin found it.
    root: str | None = None
    role: str | None = None
    dependencies: tuple[str, ...] = ()
    # Merged for the task's own role, over those of the play's other roles.
    own_role: bool = False
    secret: bool = False
    secret_names: frozenset[str] = frozenset()
    # For what a task wrote: its place in the order of writes, and the templates that gave the values.
    serial: int = 0
    templates: Variables = field(default_factory=dict)
    pushed: bool = False

    def is_secret(self, name: Any) -> bool:
        return self.secret or name in self.secret_names


@dataclass(eq=False)
class Merge:
    """Children, lowest first. The shape matters: with `hash_behaviour=merge` merging is not associative."""

    children: list[Layer | Merge]
    # True always merges mappings, False always replaces, None follows `hash_behaviour`.
    deep: bool | None = None


Node = Layer | Merge


@dataclass(eq=False)
class Step:
    """One of the things that `get_vars` lays over what it has so far."""

    level: str
    node: Node
    deep: bool | None = None


def leaves(node: Node) -> Iterator[Layer]:
    if isinstance(node, Layer):
        yield node
    else:
        for child in node.children:
            yield from leaves(child)


def fold(steps: Iterable[Step], combine: Combine, data_of: Callable[[Layer], Variables]) -> Variables:
    """Merge what `data_of` gives for each layer, in the shape in which Ansible merged the layers."""

    def over(low: Variables, high: Variables, deep: bool | None) -> Variables:
        if not low or not high:
            return high or low
        return {**low, **high} if deep is False else combine(low, high, merge=deep)

    def value(node: Node) -> Variables:
        if isinstance(node, Layer):
            return data_of(node)
        if node.deep is False:
            # In one pass: a host has a layer for every write, and a copy for each would be quadratic.
            return {name: held for child in node.children for name, held in value(child).items()}
        total: Variables = {}
        for child in node.children:
            total = over(total, value(child), node.deep)
        return total

    variables: Variables = {}
    for step in steps:
        variables = over(variables, value(step.node), step.deep)
    return variables


def with_layer(steps: list[Step], layer: Layer, order: tuple[str, ...]) -> list[Step]:
    """The steps with one more layer at the top of its level. `order` has the levels, lowest first."""
    rank = order.index("register" if layer.level == "set-fact" else layer.level)
    at = max((index + 1 for index, step in enumerate(steps) if order.index(step.level) <= rank), default=0)
    # Block and task vars arrive in one step, and so do play vars and prompts.
    shared = steps[at] if at < len(steps) else None
    if shared and isinstance(shared.node, Merge) and layer.level in ("block-vars", "play-vars"):
        children = shared.node.children
        below = [
            index + 1 for index, child in enumerate(children) if getattr(child, "level", "") == layer.level
        ]
        if below:
            node = Merge([*children[: below[-1]], layer, *children[below[-1] :]], shared.node.deep)
            return [*steps[:at], Step(shared.level, node, shared.deep), *steps[at + 1 :]]
    return [*steps[:at], Step(layer.level, layer), *steps[at:]]


def matching(actual: Variables, guess: Merge, combine: Combine, rest: Callable[[Variables], Layer]) -> Merge:
    """The guess at how a mapping came about, put right where it does not give that mapping.

    What no layer accounts for goes into one made by `rest`, so nothing is credited to a wrong file.
    """
    folded = fold([Step("", guess)], combine, lambda layer: layer.data)
    unexplained = {
        name: value for name, value in actual.items() if name not in folded or differ(folded[name], value)
    }
    if surplus := folded.keys() - actual.keys():
        guess = Merge([_without(child, surplus) for child in guess.children], guess.deep)
    if not unexplained:
        return guess
    return Merge(
        [*guess.children, rest(unexplained)] if guess.deep is False else [guess, rest(unexplained)], False
    )


def _without(node: Node, names: Collection[Any]) -> Node:
    if isinstance(node, Merge):
        return Merge([_without(child, names) for child in node.children], node.deep)
    return replace(node, data={name: value for name, value in node.data.items() if name not in names})
