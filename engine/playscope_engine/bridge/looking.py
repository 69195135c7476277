"""While we look, Ansible prints nothing and runs no lookup."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.loader import lookup_loader
from ansible.utils.display import Display

from playscope_engine.bridge import compat
from playscope_engine.bridge.patching import Hook, around
from playscope_engine.commands import CommandError
from playscope_engine.scope import Deferred

UNKNOWN_VARS_FILE = (
    "A name in vars_files needs a lookup that has not run, so that file's variables may be missing here."
)


class _State(threading.local):
    looking = False
    lookups = False
    # Held results read as if they had been accepted.
    accepted = False
    # Inside `get_vars`, where a lookup can only come from a name in `vars_files`.
    merging = False
    missed_a_lookup = False


state = _State()
# What the lookups in `vars_files` names gave when Ansible itself ran them.
_remembered: dict[str, Any] = {}


@contextlib.contextmanager
def looking(lookups: bool = False, accepted: bool = False) -> Iterator[None]:
    before = state.looking, state.lookups, state.accepted
    state.looking, state.lookups, state.accepted = True, lookups, accepted
    try:
        yield
    finally:
        state.looking, state.lookups, state.accepted = before


@contextlib.contextmanager
def as_command_error(prefix: str = "") -> Iterator[None]:
    try:
        yield
    except AnsibleError as error:
        raise CommandError(prefix + brief(error)) from None


def brief(error: BaseException) -> str:
    """Ansible's message without the excerpt of source below it, which could hold a secret."""
    head = str(error).strip().split("\n\n")
    problem = [part for part in head[1:2] if part.startswith("Syntax Error")]
    return " ".join((problem or head)[0].split()) or type(error).__name__


def install() -> None:
    for name in compat.DISPLAY_METHODS:
        around(Display, name)(_unless_looking)
    around(lookup_loader, "get")(_get_lookup)


def _unless_looking(original: Hook, *args: Any, **kwargs: Any) -> None:
    if not state.looking:
        original(*args, **kwargs)


def _get_lookup(original: Hook, name: str, *args: Any, **kwargs: Any) -> Any:
    if state.looking and not state.lookups and not state.merging:
        raise Deferred
    plugin = original(name, *args, **kwargs)
    if state.merging and plugin is not None and not kwargs.get("class_only"):

        @around(plugin, "run")
        def run(original_run: Hook, terms: Any, variables: Any = None, **options: Any) -> Any:
            host = (variables or {}).get("inventory_hostname")
            asked = f"{name} {list(terms)!r} {options!r}"
            if not state.looking:
                found = _remembered[asked] = _remembered[f"{host} {asked}"] = original_run(
                    terms, variables, **options
                )
                return found
            if asked not in _remembered:
                state.missed_a_lookup = True
            return _remembered.get(f"{host} {asked}", _remembered.get(asked, ["(not looked up)"]))

    return plugin
