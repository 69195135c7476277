"""Whether an include will load. Ansible finds out only after its result is processed, too late for a redo."""

from __future__ import annotations

from typing import Any

from ansible import constants
from ansible.errors import AnsibleError, AnsibleFileNotFound
from ansible.playbook.handler import Handler
from ansible.playbook.included_file import IncludedFile
from ansible.playbook.role.include import RoleInclude

from playscope_engine.api.protocol import Json
from playscope_engine.bridge import compat
from playscope_engine.bridge.compat import Result
from playscope_engine.bridge.readonly.looking import brief, looking
from playscope_engine.model.scope import Deferred
from playscope_engine.model.sources import DATA_EXTENSIONS, shown_path
from playscope_engine.session import interrupts

# The files and roles whose tasks have been found to load.
_loadable: set[str] = set()


def is_include(task: Any) -> bool:
    return task.action in constants._ACTION_ALL_INCLUDES


def subject(result: Result) -> str:
    """The same for the hosts that include the same."""
    return repr([compat.included(part.part) for part in result.items or [result]])


def problem(result: Result, strategy: Any, iterator: Any) -> str | None:
    manager, loader = strategy._variable_manager, strategy._loader
    try:
        with looking():
            for included in IncludedFile.process_include_results(
                [result.disposable_copy()], iterator, loader, manager
            ):
                found = (
                    _role_problem(included._task, iterator._play, manager)
                    if included._is_role
                    else _file_problem(included._filename, loader)
                ) or _task_problem(included, strategy, iterator)
                if found:
                    return found
    except Deferred:
        return None
    except AnsibleError as error:
        return brief(error)
    return None


def _task_problem(included: Any, strategy: Any, iterator: Any) -> str | None:
    """A task that does not parse, over which Ansible would end the run."""
    name = included._task._role_name if included._is_role else shown_path(included._filename)
    key = f"{name} {included._task._from_files if included._is_role else ''}"
    if key in _loadable:
        return None

    def load() -> Json:
        strategy._tqm.send_callback = lambda *args, **kwargs: None
        try:
            if included._is_role:
                strategy._copy_included_file(included).get_block_list(
                    play=iterator._play, variable_manager=strategy._variable_manager, loader=strategy._loader
                )
            else:
                strategy._load_included_file(included, iterator, isinstance(included._task, Handler))
        except AnsibleError as error:
            return {"problem": f"{name} cannot be included: {brief(error)}"}
        except Deferred:
            pass
        return {"problem": None}

    # Loading adds roles and handlers to the play, and fills caches.
    found: str | None = interrupts.in_own_process(load)["problem"]
    if found is None:
        _loadable.add(key)
    return found


def _file_problem(path: str, loader: Any) -> str | None:
    if loader.path_dwim(path) in loader._FILE_CACHE:
        return None
    try:
        tasks = compat.load_file(loader, path)
    except AnsibleFileNotFound:
        return f"The file to include does not exist: {shown_path(path)}"
    except AnsibleError as error:
        return f"{shown_path(path)} cannot be included: {brief(error)}"
    return None if tasks is None or isinstance(tasks, list) else f"{shown_path(path)} is not a list of tasks"


def _role_problem(task: Any, play: Any, manager: Any) -> str | None:
    loader = manager._loader
    role = RoleInclude.load(
        task._role_name, play=play, variable_manager=manager, loader=loader, collection_list=task.collections
    )
    for folder, name in task._from_files.items():
        path = f"{role.get_role_path()}/{folder}"
        if loader.is_directory(path) and not loader.find_vars_files(path, name, list(DATA_EXTENSIONS)):
            return f"The role {task._role_name} has no file {folder}/{name}"
    return None
