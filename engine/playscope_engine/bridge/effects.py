"""Noticing that a template is about to do what could change the run, before it does."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ansible.plugins.loader import filter_loader
from ansible.vars.hostvars import HostVars
from jinja2.filters import FILTERS
from jinja2.runtime import Context
from jinja2.sandbox import modifies_known_mutable
from jinja2.tests import TESTS

from playscope_engine.bridge import copies
from playscope_engine.bridge.compat import jinja
from playscope_engine.bridge.looking import state
from playscope_engine.bridge.patching import Hook, around
from playscope_engine.model.scope import Deferred

_BUILT_IN = "ansible.builtin."


class NeedsCopy(BaseException):
    """Not an Exception, because Ansible would catch that and go on."""


def harmlessly(function: Callable[..., Any], *args: Any) -> Any:
    """Template here if that changes nothing, and otherwise in a copy."""
    before, state.templating = state.templating, True
    try:
        try:
            return function(*args)
        except NeedsCopy:
            pass
        if not state.plugins:
            # The copy at hand was made while they were allowed.
            copies.end()
        return copies.call(function, *args)
    finally:
        state.templating = before


def install() -> None:
    around(Context, "call")(_call)
    around(jinja.PLUGIN_TABLE, "__getitem__")(_get_plugin)


def _call(original: Hook, context: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
    if state.templating and _changes_its_object(function):
        if not copies.is_copy():
            raise NeedsCopy
        copies.spoil()
    return original(context, function, *args, **kwargs)


def _changes_its_object(method: Any) -> bool:
    owner, name = getattr(method, "__self__", None), getattr(method, "__name__", "")
    if isinstance(owner, HostVars) and name.startswith("set_"):
        return True
    return owner is not None and (name.startswith("_") or modifies_known_mutable(owner, name))


def _get_plugin(original: Hook, plugins: Any, name: Any) -> Any:
    in_the_run = state.templating and isinstance(name, str) and not copies.is_copy()
    if in_the_run and not _is_built_in(name, jinja.loader_of(plugins)):
        raise NeedsCopy if state.plugins else Deferred
    return original(plugins, name)


def _is_built_in(name: str, loader: Any) -> bool:
    """Those of Ansible and Jinja keep nothing between calls. Any other filter or test may."""
    loader._ensure_non_collection_wrappers()
    loaded, short = loader._cached_non_collection_wrappers, name.removeprefix(_BUILT_IN)
    if name in loaded:
        return loaded[name] is loaded.get(_BUILT_IN + short)
    return short in (FILTERS if loader is filter_loader else TESTS)
