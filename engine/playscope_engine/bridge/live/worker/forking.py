"""Making each worker cheaper, in ways that Ansible cannot notice."""

from __future__ import annotations

import contextlib
import gc
import itertools
import os
import sys
from typing import Any

from ansible.template import Templar

from playscope_engine.bridge import compat

# More often costs the controller as much as it saves the workers.
_FORKS_PER_CLEARING = 10
_forks = itertools.count()


def prepare(loader: Any) -> None:
    _build_lexer(loader)
    # A collection in a worker would write to each of the controller's young objects.
    os.register_at_fork(before=_clear_attribute_cache, after_in_child=gc.freeze)


def _build_lexer(loader: Any) -> None:
    """Unless the controller has met a template, every worker would build Jinja's lexer anew."""
    # What is wrong with the user's Jinja settings is for a task to report.
    with contextlib.suppress(Exception):
        Templar(loader=loader, variables={"one": 1}).template(compat.trusted("{{ one }}."))


def _clear_attribute_cache() -> None:
    """Python's cache of attribute lookups holds on to their names, and Ansible makes each name anew.

    A worker's own lookups would evict those names, which lie all over the heap, and so copy each one's page.
    """
    if next(_forks) % _FORKS_PER_CLEARING:
        return
    if sys.version_info >= (3, 13):
        sys._clear_internal_caches()
    else:
        sys._clear_type_cache()
