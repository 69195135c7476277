"""Reading a project whose Galaxy roles or collections are not installed. Ansible alone would refuse it."""

from __future__ import annotations

import os
import re
from typing import Any

from ansible.errors import AnsibleError

from playscope_engine.api.wording import count, some
from playscope_engine.bridge import hooks
from playscope_engine.bridge.compat import internals
from playscope_engine.bridge.hooks import Function

# No file can lie below it.
_NOWHERE = os.path.join(os.devnull, "")


class Missing:
    """A role that is not found counts as empty, and a module as one that writes no variables."""

    def __init__(self) -> None:
        self.roles: dict[str, None] = {}
        self.modules: dict[str, None] = {}
        # Those that Ansible could not load, where `check` goes on without them.
        self.playbooks: dict[str, AnsibleError] = {}
        # Set once the playbooks are loaded: why Ansible would not have got that far, if anything is missing.
        self.refusal: str | None = None
        self._is_loading = True

    def install(self) -> None:
        hooks.wrap("RoleDefinition._load_role_path", self._role_path)
        hooks.wrap("Role._load_role_yaml", _role_file)
        hooks.wrap("ModuleArgsParser.parse", self._action)

    def loaded(self) -> None:
        self._is_loading = False
        self.refusal = (
            " ".join(filter(None, [self._listed(self.roles, "role"), self._listed(self.modules, "module")]))
            or None
        )

    def notes(self) -> list[str]:
        notes = []
        if self.roles:
            notes.append(
                f"{self._listed(self.roles, 'role')} What they define is not counted here;"
                " `ansible-galaxy install` gets them."
            )
        if self.modules:
            notes.append(
                f"{self._listed(self.modules, 'module')} A run needs the collection, or the right name."
            )
        return notes

    @staticmethod
    def _listed(names: dict[str, None], kind: str) -> str:
        return f"{count(len(names), kind)} could not be found: {some(names)}." if names else ""

    def _role_path(self, original: Function, definition: Any, name: str) -> Any:
        try:
            return original(definition, name)
        except AnsibleError as error:
            if "was not found" not in str(error):
                raise
            self.roles[str(name)] = None
            # An include that cannot be loaded is a doubt at its own place.
            if not self._is_loading:
                raise
            return str(name), _NOWHERE + os.path.basename(name)

    def _action(self, original: Function, parser: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            return original(parser, *args, **kwargs)
        except AnsibleError as error:
            named = re.search(r"couldn't resolve module/action '([^']+)'", str(error))
            if named is None:
                raise
            parsed = original(parser, skip_action_validation=True)
            self.modules[named[1]] = None
            return parsed


def _role_file(original: Function, role: Any, *args: Any, **kwargs: Any) -> Any:
    return None if internals.role_path(role).startswith(_NOWHERE) else original(role, *args, **kwargs)
