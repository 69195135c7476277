"""Whether a file of plays or tasks has changed in more than `reload` takes from it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import yaml

_NESTED = ("pre_tasks", "tasks", "post_tasks", "handlers", "block", "rescue", "always")


def goes_beyond(old: str, new: str, reloaded_line: int | None) -> bool:
    """Beyond play vars, and the task at `reloaded_line` of the old text."""
    try:
        was, now = (list(_entries(yaml.compose(text, yaml.SafeLoader))) for text in (old, new))
    except yaml.YAMLError:
        return True
    return len(was) != len(now) or any(
        before != after and line != reloaded_line for (line, before), (_, after) in zip(was, now, strict=True)
    )


def _entries(node: yaml.Node | None) -> Iterator[tuple[int, object]]:
    """Each play, block and task with its line, and without what it holds."""
    for entry in node.value if isinstance(node, yaml.SequenceNode) else ():
        pairs = {str(key.value): value for key, value in entry.value} if entry.id == "mapping" else {}
        left_out = (*_NESTED, "vars") if "hosts" in pairs else _NESTED
        own = {key: _content(value) for key, value in pairs.items() if key not in left_out}
        yield entry.start_mark.line + 1, own
        for key in _NESTED:
            yield from _entries(pairs.get(key))


def _content(node: Any) -> object:
    if isinstance(node, yaml.ScalarNode):
        return node.tag, node.value
    return [_content(part) for part in (node if isinstance(node, tuple) else node.value)]
