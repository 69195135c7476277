"""A play without a run."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from playscope_engine.bridge.project.walk import Walk


@dataclass(eq=False)
class StaticPlay:
    number: int
    play: Any
    # None if only a run can template it.
    pattern: list[str] | None = None
    # In inventory order, with those that earlier plays are sure to add.
    hosts: list[str] = field(default_factory=list)
    members: frozenset[str] = frozenset()
    # The same, whatever --limit says.
    matched: list[str] = field(default_factory=list)
    # Whether a run may put further hosts in it.
    is_open: bool = False
    # By host, or under None if the play is the same for all.
    walks: dict[str | None, Walk] = field(default_factory=dict)
