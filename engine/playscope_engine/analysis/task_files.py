"""The files that a task reads on the controller, and those of the same name that they hide."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from playscope_engine.api.errors import CommandError
from playscope_engine.api.findings import Finding, finding
from playscope_engine.model.references import included_templates
from playscope_engine.model.scope import Scope
from playscope_engine.model.sources import Source, shown_path
from playscope_engine.model.tasks import short_name

MAX_TEMPLATES = 50
# By action: the folder that Ansible searches, and the arguments that may name the file.
_SENDS = {
    **dict.fromkeys(("template", "win_template"), ("templates", ("src",))),
    **dict.fromkeys(("copy", "win_copy", "unarchive", "patch", "uri"), ("files", ("src",))),
    "script": ("files", ("cmd", "_raw_params")),
    "include_vars": ("vars", ("file", "_raw_params")),
}

# For a folder and a name: the files on the task's search path, of which Ansible uses the first.
Search = Callable[[str, str], list[str]]


class Template(NamedTuple):
    # What `used_in` calls it.
    label: str
    file: str
    text: str


def sends_a_file(action: str) -> bool:
    return short_name(action) in _SENDS


def sent_file(scope: Scope, action: str, args: Mapping[str, Any]) -> tuple[str, str] | None:
    """The folder and name of the file that the action takes from the controller, if that can be told."""
    folder, keys = _SENDS.get(short_name(action), ("", ()))
    name = next((scope.look(args[key]).value for key in keys if key in args), None)
    remote = str(scope.look(args.get("remote_src", False)).value).lower()
    if not isinstance(name, str) or not name.strip() or remote not in ("false", "no", "0"):
        return None
    return folder, name.split()[0] if short_name(action) == "script" else str.__str__(name)


def hidden_files(found: list[str]) -> list[Finding]:
    """`found` is what a search gave."""
    return [
        finding(
            "hidden-file",
            f"The task reads {found[0]}, which comes before {file} on its search path."
            " Edit the first, or give this one another name and have the task use that.",
            file,
            1,
        )
        for file in found[1:]
    ]


class TaskFiles:
    def __init__(self, search: Search, read: Callable[[str], Source]) -> None:
        self._search, self._read = search, read
        # Each file that is read, with those that it hides.
        self.found: dict[str, list[str]] = {}
        self.templates: list[Template] = []

    def findings(self) -> list[Finding]:
        return [one for file, hidden in self.found.items() for one in hidden_files([file, *hidden])]

    def find(self, folder: str, name: str) -> str | None:
        found = self._search(folder, name)
        if found:
            self.found[found[0]] = found[1:]
        return found[0] if found else None

    def open(self, scope: Scope, label: str, file: str, text: str | None = None) -> list[Template]:
        """A template and those that it includes, without any that are open already."""
        before = len(self.templates)
        folders = [*scope.variables.get("ansible_search_path", ()), os.path.dirname(file)]
        pending = [(label, [file])]
        while pending and len(self.templates) < MAX_TEMPLATES:
            label, candidates = pending.pop(0)
            for template in self._first_of(label, candidates, text):
                self.templates.append(template)
                self.found.setdefault(template.file, [])
                pending += (
                    (name, [os.path.join(one, below, name) for one in folders for below in ("templates", "")])
                    for name in included_templates(template.text)
                )
            text = None
        return self.templates[before:]

    def _first_of(self, label: str, candidates: list[str], text: str | None) -> list[Template]:
        for file in map(shown_path, candidates):
            if any(one.file == file for one in self.templates):
                break
            with contextlib.suppress(CommandError):
                return [Template(label, file, self._read(file).text if text is None else text)]
        return []
