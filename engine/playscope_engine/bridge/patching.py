"""Putting hooks into Ansible."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

Hook = Callable[..., Any]


def around(owner: Any, name: str) -> Callable[[Hook], Hook]:
    """Decorates `hook(original, *args, **kwargs)`, which then stands in for a function or method."""

    def install(hook: Hook) -> Hook:
        original = getattr(owner, name)

        @functools.wraps(original)
        def hooked(*args: Any, **kwargs: Any) -> Any:
            return hook(original, *args, **kwargs)

        is_static = inspect.isclass(owner) and isinstance(inspect.getattr_static(owner, name), staticmethod)
        setattr(owner, name, staticmethod(hooked) if is_static else hooked)
        return hook

    return install


def replace_everywhere(name: str, original: Any, replacement: Any) -> None:
    """Also in the modules that have imported it by name. Those imported later get the replacement."""
    for module_name, module in list(sys.modules.items()):
        if module_name.startswith("ansible.") and getattr(module, "__dict__", {}).get(name) is original:
            setattr(module, name, replacement)
