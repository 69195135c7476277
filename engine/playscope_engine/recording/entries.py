"""The kinds of entry in a recording, with their fields. Later releases add to these, and change none."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from playscope_engine.api.errors import CommandError
from playscope_engine.api.levels import LEVELS
from playscope_engine.api.protocol import Json


class Damaged(CommandError):
    def __init__(self, what: str) -> None:
        super().__init__(f"the recording is damaged: {what}")


@dataclass(frozen=True)
class Number:
    """Of an earlier entry. The entries of each kind count from 0."""

    kind: str


@dataclass(frozen=True)
class Maybe:
    """A field that is left out where it is null, false or empty."""

    shape: Any


# Secrets are masked in the fields of these two shapes. `codec` says how a value is written.
TEXT, VALUE = "text", "value"
# Checked by whoever reads it.
TREE = "tree"
LEVEL = frozenset(LEVELS)
STATUS = frozenset(["ok", "changed", "skipped", "failed", "unreachable"])

HEADER: Json = {
    "ansible": str,
    "templating": frozenset(["native", "text", "jinja2_native"]),
    "merge": bool,
    "levels": [LEVEL],
}
_PLACE: Json = {"file": Maybe(str), "line": Maybe(int)}
_AT: Json = {"visit": Number("visit"), "host": str}
_ITEM: Json = {"status": STATUS, "layer": Number("layer"), "connection": Maybe(Number("value"))}
_FRAME: Json = {"id": int, "kind": frozenset(["include", "role", "play"]), "name": TEXT, **_PLACE}

KINDS: dict[str, Json] = {
    "value": {"value": VALUE},
    "mapping": {"base": Maybe(Number("mapping")), "names": [TREE], "values": VALUE},
    "lines": {"lines": TREE},
    "source": {"file": str, "text": TEXT, "vaulted": Maybe(bool)},
    "layer": {
        "level": LEVEL,
        "id": str,
        "key": int,
        "data": Number("mapping"),
        "lines": Maybe(Number("lines")),
        **_PLACE,
        "owner": Maybe(TEXT),
        "group": Maybe({"depth": int, "priority": int, "name": str}),
        "root": Maybe(str),
        "role": Maybe(str),
        "dependencies": Maybe([str]),
        "own_role": Maybe(bool),
        "inline": Maybe(bool),
        "secret": Maybe(bool),
        "secret_names": Maybe([str]),
        "serial": Maybe(int),
        "templates": Maybe(Number("mapping")),
        "pushed": Maybe(bool),
    },
    "step": {"level": LEVEL, "deep": Maybe(bool), "node": TREE},
    "stack": {
        "steps": [Number("step")],
        "popped": Maybe([{"key": int, "path": [TREE]}]),
        "fresh_after": Maybe(int),
        "notes": Maybe([TEXT]),
    },
    "task": {
        "id": int,
        "name": TEXT,
        "action": str,
        "role": Maybe(str),
        **_PLACE,
        "end_line": Maybe(int),
        "frames": [_FRAME],
        "handler": Maybe(bool),
    },
    "call": {
        "args": Number("mapping"),
        "keywords": Maybe([{"name": str, "templates": [TEXT]}]),
        "no_log": Maybe(bool),
        "template_file": Maybe(str),
        "loop_names": Maybe([str]),
    },
    "inventory": {"hosts": [str], "groups": [{"name": str, "hosts": [str]}]},
    "play": {"name": TEXT, "playbook": Maybe(str), "hosts": [str]},
    "visit": {"play": Number("play"), "task": Number("task"), "attempt": Maybe(int)},
    "start": {**_AT, "stack": Number("stack"), "call": Number("call"), "connection": Maybe(Number("value"))},
    "result": {
        **_AT,
        "status": STATUS,
        "data": Number("mapping"),
        "diff": Maybe(TEXT),
        "items": Maybe([_ITEM]),
        "stack": Maybe(Number("stack")),
        "no_log": Maybe(bool),
        "tolerated": Maybe(bool),
        "debugger": Maybe(frozenset(["asked", "never"])),
    },
    "ignored": _AT,
    "host": {
        "host": str,
        "visit": Maybe(Number("visit")),
        "hostvars": Number("stack"),
        "stack": Maybe(Number("stack")),
        "kept": Maybe(int),
        "writes": Maybe([Number("layer")]),
        "edited": Maybe([Number("layer")]),
    },
    "edits": {"edits": [{"command": TEXT, "hosts": [str]}]},
    "end": {"code": int, "stats": [{"host": str, "counts": [{"name": str, "count": int}]}]},
}


def fits(found: Any, shape: Any, counts: Mapping[str, int]) -> bool:
    """`counts` says how many entries of each kind have come before."""
    if isinstance(shape, Maybe):
        return found is None or fits(found, shape.shape, counts)
    if isinstance(shape, Number):
        return type(found) is int and 0 <= found < counts.get(shape.kind, 0)
    if isinstance(shape, dict):
        return type(found) is dict and all(fits(found.get(key), one, counts) for key, one in shape.items())
    if isinstance(shape, list):
        return type(found) is list and all(fits(part, shape[0], counts) for part in found)
    if isinstance(shape, frozenset):
        return type(found) is str and found in shape
    if shape is int:
        return type(found) is int and abs(found) < 2**53
    return shape in (VALUE, TREE) or type(found) is (str if shape == TEXT else shape)
