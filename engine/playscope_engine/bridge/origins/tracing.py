"""Recording what Ansible merges, by the identity of the mappings that pass through `combine_vars`."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Iterator
from types import FrameType
from typing import Any

from ansible.utils import vars as ansible_vars

from playscope_engine.bridge import hooks
from playscope_engine.model.layers import Combine, Layer, Merge, Node

combine: Combine = ansible_vars.combine_vars


def unnamed(data: Any) -> Layer:
    """It gets its level and name from whoever knows where it ends up."""
    return Layer("", data, "", "")


class Trace:
    def __init__(self) -> None:
        # The mapping is kept, so that its id is not used again.
        self._nodes: dict[int, tuple[Any, Node]] = {}

    def note(self, data: Any, node: Node) -> None:
        self._nodes[id(data)] = data, node

    def known(self, data: Any) -> Node | None:
        noted = self._nodes.get(id(data))
        return noted[1] if noted else None

    def node(self, data: Any, caller: FrameType | None = None) -> Node:
        return self.known(data) or unnamed(data)

    def combine(self, low: Any, high: Any, merge: bool | None, caller: FrameType) -> Any:
        result = combine(low, high, merge)
        parts = [self.node(part, caller) for part in (low, high) if part]
        if len(parts) == 2 and isinstance(parts[0], Merge) and parts[0].deep == merge:
            # A chain of merges stays flat, or a folder of many files would nest past the recursion limit.
            parts[:1] = parts[0].children
        if parts:
            self.note(result, parts[0] if len(parts) == 1 else Merge(parts, merge))
        return result


class _State(threading.local):
    trace: Trace | None = None


state = _State()


@contextlib.contextmanager
def tracing(trace: Trace | None) -> Iterator[None]:
    before, state.trace = state.trace, trace
    try:
        yield
    finally:
        state.trace = before


def install() -> None:
    def combine_vars(a: Any, b: Any, merge: bool | None = None) -> Any:
        trace = state.trace
        return combine(a, b, merge) if trace is None else trace.combine(a, b, merge, sys._getframe(1))

    # Not wrapped: this is called too often for a second frame.
    hooks.replace("combine_vars", lambda original: combine_vars)
