"""Which definitions lose wherever they are in scope."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from playscope_engine.analysis import reasons
from playscope_engine.api import levels
from playscope_engine.api.answers import Origin, Shadowed
from playscope_engine.model.layers import Layer
from playscope_engine.model.sources import real_path

MAX_WINNERS = 10
# Highest first.
Chain = tuple[Layer, ...]


@dataclass
class _Record:
    """How one layer's definition of one name has fared."""

    has_won: bool = False
    winners: dict[Layer, None] = field(default_factory=dict)
    # Somewhere nothing but a `-e` is above it.
    needs_extra_vars: bool = False


class Chains:
    """The different ways in which a set of scopes define each name. A scope is a list of parts."""

    def __init__(self, parts: int) -> None:
        self._empty: tuple[Chain, ...] = ((),) * parts
        self._scopes = 0
        self._having: defaultdict[Any, int] = defaultdict(int)
        self._found: defaultdict[Any, dict[tuple[Chain, ...], None]] = defaultdict(dict)

    def add(self, *parts: Iterable[Layer]) -> None:
        chains: dict[Any, list[Chain]] = {}
        for index, layers in enumerate(parts):
            for layer in layers:
                for name in layer.data:
                    chains.setdefault(name, list(self._empty))[index] += (layer,)
        self._scopes += 1
        for name, chain in chains.items():
            self._having[name] += 1
            self._found[name][tuple(chain)] = None

    @property
    def names(self) -> Iterable[Any]:
        return self._found.keys()

    def of(self, name: Any) -> list[tuple[Chain, ...]]:
        lacking = self._having.get(name, 0) < self._scopes
        return [*self._found.get(name, ()), *([self._empty] if lacking else [])]


class Tally:
    def __init__(self, merges: bool) -> None:
        self._merges = merges
        self._records: defaultdict[tuple[Any, Layer], _Record] = defaultdict(_Record)
        self._layers: dict[object, Layer] = {}
        # Keys of the layers that a run may not have. They can win, but hide nothing for sure.
        self.uncertain: set[str] = set()

    def same(self, layer: Layer) -> Layer:
        """One object for what is the same layer in every scope, so that chains can be compared."""
        return self._layers.setdefault((layer.key, layer.level, layer.own_role, tuple(layer.data)), layer)

    def cross(self, tasks: Chains, hosts: Chains) -> None:
        """Judges every host at every task. A task's parts lie above and below the host's one."""
        for name in dict.fromkeys([*tasks.names, *hosts.names]):
            for above, below in tasks.of(name):
                for (between,) in hosts.of(name):
                    self.judge(name, (*above, *between, *below))

    def judge(self, name: Any, chain: Chain) -> None:
        hiders: list[Layer] = []
        for layer in chain:
            record = self._records[name, layer]
            if not hiders or self._are_merged(name, hiders[0], layer):
                record.has_won = True
            else:
                record.winners[hiders[0]] = None
                only_extra_vars = all(one.level == "extra-vars" or one.key == layer.key for one in hiders)
                record.needs_extra_vars |= only_extra_vars and layer.level != "extra-vars"
            if layer.key not in self.uncertain:
                hiders.append(layer)

    def _are_merged(self, name: Any, *layers: Layer) -> bool:
        return self._merges and all(isinstance(layer.data[name], Mapping) for layer in layers)

    def losers(self, may_win_unseen: Callable[[Any, Layer], bool]) -> Iterator[Shadowed]:
        """One line of a file is one definition, however many hosts, groups or roles take it."""
        contested = {name for (name, _), record in self._records.items() if not record.has_won}
        by_place: defaultdict[object, list[tuple[Any, Layer, _Record]]] = defaultdict(list)
        for (name, layer), record in self._records.items():
            # What a vars plugin makes up has no place by which to know it again.
            if name in contested and (layer.file or layer.level == "extra-vars"):
                line = layer.place.line((name,))
                place = (real_path(layer.file), line) if layer.file else layer.key
                by_place[name, place].append((name, layer, record))
        for uses in by_place.values():
            if not any(record.has_won or may_win_unseen(name, layer) for name, layer, record in uses):
                yield self._describe(uses)

    def _describe(self, uses: list[tuple[Any, Layer, _Record]]) -> Shadowed:
        name, loser, first = max(uses, key=lambda use: levels.rank(use[1].level))
        winners = {
            (one.file, one.place.line((name,)) or one.id): one
            for _, layer, record in uses
            for one in record.winners
            if one.key != layer.key
        }
        said = [reasons.because(loser, next(iter(first.winners)))]
        if any(record.needs_extra_vars for *_, record in uses):
            said.append("This holds only while that -e is given: without it, this definition can win.")
        by = [_definition(name, one) for one in list(winners.values())[:MAX_WINNERS]]
        return {"name": str(name), **_definition(name, loser), "by": by, "because": " ".join(said)}


def _definition(name: Any, layer: Layer) -> Origin:
    return {"level": layer.level, "file": layer.file, "line": layer.place.line((name,)), "owner": layer.owner}
