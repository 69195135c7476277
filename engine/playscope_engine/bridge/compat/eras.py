"""The two releases at which ansible-core changed most."""

from __future__ import annotations

import importlib
from typing import Any

from playscope_engine.bridge.version import VERSION

# From 2.19 values carry tags: where they come from, and whether they may be templated.
TAGGED = VERSION >= (2, 19)
# From 2.21 a result is an object, and workers change the inventory through calls to the controller.
UNIFIED = VERSION >= (2, 21)


def imported(module: str, name: str) -> Any:
    """For what only some versions have."""
    return getattr(importlib.import_module(module), name)
