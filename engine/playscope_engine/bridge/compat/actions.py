"""An action plugin in a worker, about to run."""

from __future__ import annotations

from collections.abc import Callable
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

task_of: Callable[[Any], Any] = attrgetter("_task")
context_of: Callable[[Any], Any] = attrgetter("_play_context")
connection_name: Callable[[Any], str] = attrgetter("_connection._load_name")


def find_file(action: Any, name: str) -> str:
    return str(action._find_needle("files", name))


def on_inner_action(action: Any, loaded: Callable[[Any], None]) -> None:
    """Have `loaded` see each action plugin that this one hands its work to, as `template` does to `copy`."""
    loaders = action._shared_loader_obj

    def get(*args: Any, **kwargs: Any) -> Any:
        loaded(inner := loaders.action_loader.get(*args, **kwargs))
        return inner

    names = {name: getattr(loaders, name) for name in dir(loaders) if name.endswith("_loader")}
    action._shared_loader_obj = SimpleNamespace(**{**names, "action_loader": SimpleNamespace(get=get)})


def connection(action: Any) -> Any:
    return action._connection


def shell_family(action: Any) -> str:
    return str(action._connection._shell.SHELL_FAMILY)


def executable(action: Any) -> str:
    return str(action._play_context.executable or "/bin/sh")


def environment_prefix(action: Any) -> str:
    """The task's `environment`, as assignments to put before a command."""
    return str(action._compute_environment_string())
