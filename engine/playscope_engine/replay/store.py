"""A recording's entries, checked, and made into layers and stacks when they are asked for."""

from __future__ import annotations

import json
import re
from collections import ChainMap, Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from playscope_engine.api.levels import LEVELS
from playscope_engine.api.protocol import Json
from playscope_engine.bridge import pure
from playscope_engine.masking.secrets import Secrets
from playscope_engine.model.layers import GroupRank, Layer, Merge, Node, Place, Step, Variables
from playscope_engine.model.paths import MISSING, Path, child
from playscope_engine.model.stack import Stack
from playscope_engine.recording import codec, entries
from playscope_engine.recording.container import Contents
from playscope_engine.recording.entries import Damaged

MAX_LAYERS_IN_A_STACK = 20_000
MAX_DEFINITIONS_IN_A_STACK = 2_000_000
_COPIED_NAMES = 2000
_KIND = re.compile(rb'\["([a-z_]{1,40})",')
# The others say what happened, and are read at once.
_READ_WHEN_ASKED = frozenset(["value", "mapping", "lines", "layer", "step", "stack", "call"])


@dataclass(frozen=True)
class RecordedPlace(Place):
    """Lines as they were found in the run, since a masked file is no longer YAML."""

    data: Variables = field(default_factory=dict)
    tree: list[Any] = field(default_factory=list)

    @cached_property
    def _top(self) -> dict[Any, Any]:
        return dict(zip(self.data, self.tree, strict=False))

    def line(self, path: Path) -> int | None:
        found = self._top.get(path[0], self.fallback)
        value: Any = self.data.get(path[0])
        for part in path[1:]:
            inner = child(value, part)
            if inner is MISSING or not isinstance(found, list) or len(found) != len(value) + 1:
                return self.fallback
            if isinstance(value, Mapping):
                part = list(value).index(part if part in value else str(part))
            found, value = found[1:][part], inner
        line = found[0] if isinstance(found, list) and found else found
        return line if type(line) is int else None


class Store:
    def __init__(self, contents: Contents, secrets: Secrets) -> None:
        if not entries.fits(contents.header, entries.HEADER, {}) or {*contents.header["levels"]} != {*LEVELS}:
            raise Damaged("its header cannot be read")
        self.header = contents.header
        self._secrets = secrets
        self._lines = contents.lines
        self._unread: dict[str, list[bytes]] = {kind: [] for kind in _READ_WHEN_ASKED}
        self._counts: Counter[str] = Counter()
        self.value = lru_cache(maxsize=None)(self._value)
        self.mapping = lru_cache(maxsize=1024)(self._mapping)
        self.layer = lru_cache(maxsize=1024)(self._layer)

    def events(self) -> Iterator[tuple[str, Json]]:
        """To be read once, and first. A kind that a later release has added is passed over."""
        for line in self._lines:
            found = _KIND.match(line)
            if not found:
                raise Damaged("a line is no entry")
            kind = found[1].decode()
            if kind in _READ_WHEN_ASKED:
                self._unread[kind].append(line)
            elif kind in entries.KINDS:
                yield kind, self._read(kind, line)
            self._counts[kind] += 1

    def entry(self, kind: str, number: Any) -> Json:
        if not entries.fits(number, entries.Number(kind), self._counts):
            raise Damaged(f"it lacks a {kind} that it points to")
        return self._read(kind, self._unread[kind][number])

    def stack(self, number: int) -> Stack:
        fields = self.entry("stack", number)
        steps: list[Step] = []
        room = [MAX_LAYERS_IN_A_STACK, MAX_DEFINITIONS_IN_A_STACK]
        for step in (self.entry("step", one) for one in fields["steps"]):
            steps.append(Step(step["level"], self._node(step.get("node"), room, 0), step.get("deep")))
        popped: dict[str, frozenset[Path]] = {}
        for taken in fields.get("popped") or ():
            path = tuple(map(self._name, taken["path"]))
            popped[str(taken["key"])] = popped.get(str(taken["key"]), frozenset()) | {path}
        levels, notes = tuple(dict.fromkeys(self.header["levels"])), fields.get("notes") or []
        return Stack(steps, self._combine, levels, popped, fields.get("fresh_after") or 0, notes)

    def layers_with(self, name: Any) -> Iterator[Layer]:
        """Those that define a name, from anywhere in the run."""
        spelled = json.dumps(name, default=str).encode()
        naming = {number for number, line in enumerate(self._unread["mapping"]) if spelled in line}
        for number in range(self._counts["layer"] if naming else 0):
            # One that only changes another is at the place of that other.
            if self.entry("layer", number)["data"] in naming:
                yield self.layer(number)

    def _read(self, kind: str, line: bytes) -> Json:
        try:
            _, fields = json.loads(line, parse_constant=str)
        except (ValueError, RecursionError):
            raise Damaged(f"a {kind} is not JSON, or is nested too deeply") from None
        if not entries.fits(fields, entries.KINDS[kind], self._counts):
            raise Damaged(f"a {kind} cannot be read")
        if b"<<secret:" in line:
            self._secrets.add(codec.TOKEN.findall(line.decode(errors="replace")))
        checked: Json = fields
        return checked

    def _combine(self, low: Variables, high: Variables, merge: bool | None = None) -> Variables:
        merges = self.header["merge"] if merge is None else merge
        return pure.borrowed().merge_hash(low, high) if merges else {**low, **high}

    def _node(self, node: Any, room: list[int], depth: int) -> Node:
        room[0] -= 1
        if min(room) < 0 or depth > codec.MAX_DEPTH:
            raise Damaged("a host has more layers or variables than a replay accepts")
        if isinstance(node, list) and node and isinstance(node[0], (bool, type(None))):
            return Merge([self._node(one, room, depth + 1) for one in node[1:]], node[0])
        if type(node) is not int:
            raise Damaged("a step cannot be read")
        layer = self.layer(node)
        room[1] -= len(layer.data)
        return layer

    def _name(self, packed: Any) -> Any:
        name = codec.unpack(packed)
        if isinstance(name, (list, Mapping)):
            raise Damaged("a name is not text")
        return name

    def _value(self, number: int) -> Any:
        return codec.unpack(self.entry("value", number).get("value"))

    def _mapping(self, number: int) -> Variables:
        fields = self.entry("mapping", number)
        values, base = fields.get("values"), fields.get("base")
        if not isinstance(values, list) or len(values) != len(fields["names"]):
            raise Damaged("a mapping cannot be read")
        if base is not None and self.entry("mapping", base).get("base") is not None:
            raise Damaged("a mapping rests on one that is not whole")
        mapping: dict[Any, Any] = {}
        for name, packed in zip(fields["names"], values, strict=True):
            shared = isinstance(packed, dict) and type(packed.get("ref")) is int
            mapping[self._name(name)] = self.value(packed["ref"]) if shared else codec.unpack(packed)
        if base is None:
            return mapping
        whole: Any = self.mapping(base)
        # Many copies of a large one would take memory that the file's size does not account for.
        return ChainMap(mapping, whole) if len(whole) > _COPIED_NAMES else {**whole, **mapping}

    def _layer(self, number: int) -> Layer:
        fields = self.entry("layer", number)
        data, group, templates = self.mapping(fields["data"]), fields.get("group"), fields.get("templates")
        tree = [] if fields.get("lines") is None else self.entry("lines", fields["lines"]).get("lines")
        if not isinstance(tree, list):
            raise Damaged("a layer's lines cannot be read")
        # Only whether there is a start matters to the reasons that `why` gives.
        start = (0, 0) if fields.get("inline") else None
        return Layer(
            fields["level"],
            data,
            fields["id"],
            str(fields["key"]),
            file=fields.get("file"),
            owner=fields.get("owner"),
            place=RecordedPlace(start=start, fallback=fields.get("line"), data=data, tree=tree),
            group=GroupRank(group["depth"], group["priority"], group["name"]) if group else None,
            root=fields.get("root"),
            role=fields.get("role"),
            dependencies=tuple(fields.get("dependencies") or ()),
            own_role=bool(fields.get("own_role")),
            secret=bool(fields.get("secret")),
            secret_names=frozenset(fields.get("secret_names") or ()),
            serial=fields.get("serial") or 0,
            templates={} if templates is None else self.mapping(templates),
            pushed=bool(fields.get("pushed")),
        )
