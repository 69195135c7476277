"""What the places of a project's files mean to Ansible, whatever the host and task."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from playscope_engine.api.answers import Location
from playscope_engine.api.findings import Finding, finding


@dataclass(frozen=True)
class UnreadFile:
    file: str
    # Why, and what to do: the end of a sentence.
    because: str
    # Its variables, each with its line.
    names: Mapping[str, int]
    # The group or host that it seems to be for.
    meant_for: str | None = None
    # False where another inventory or playbook may read it.
    certain: bool = True

    def finding(self, name: str | None = None) -> Finding:
        """About one of its variables, or about the whole file."""
        lead = f"{self.file} defines {name}, but Ansible does not read it" if name else None
        message = f"{lead or f'Ansible does not read {self.file}'}: {self.because}"
        line = self.names[name] if name else min(self.names.values())
        return finding("unread-file", message, self.file, line, name)


@dataclass
class Layout:
    unread_files: list[UnreadFile] = field(default_factory=list)
    unread_configs: list[Finding] = field(default_factory=list)
    # Where `interpreter_python` is set. It has no file if the environment sets it.
    interpreter_setting: Location | None = None
