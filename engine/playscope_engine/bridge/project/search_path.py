"""Every file that a task's name for one could mean, in the order in which Ansible looks."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError, AnsibleFileNotFound

from playscope_engine.bridge.readonly.looking import looking
from playscope_engine.model.sources import real_path, shown_path

_NO_SUCH_ENDING = ".playscope-absent"


def files_named(loader: Any, search_path: Sequence[str], folder: str, name: str) -> list[str]:
    """Ansible uses the first. `folder` is `templates`, `files` or `vars`; the path is a task's own."""
    with looking():
        try:
            used = loader.path_dwim_relative_stack(list(search_path), folder, name)
        except (AnsibleError, ValueError):
            return []
        try:
            # It names the places that it tries only when none has the file.
            loader.path_dwim_relative_stack(list(search_path), folder, name + _NO_SUCH_ENDING)
            tried = []
        except AnsibleFileNotFound as error:
            tried = [path.removesuffix(_NO_SUCH_ENDING) for path in error.paths or ()]
    found = {real_path(used): shown_path(used)}
    for path in filter(os.path.isfile, tried if os.path.isfile(used) else ()):
        if not (constants.CONFIG_FILE and real_path(path) == real_path(constants.CONFIG_FILE)):
            found.setdefault(real_path(path), shown_path(path))
    return list(found.values())
