"""What a host is to run, and how."""

from __future__ import annotations

from dataclasses import dataclass, field

from playscope_engine.api.protocol import Start


@dataclass
class Plan:
    start: Start
    # The interpreter whose ansible-core is used.
    python: str
    folder: str
    env: dict[str, str]
    # The owner's terminal, by the names that variables such as GPG_TTY may hold.
    terminal_names: list[str] = field(default_factory=list)
    # For the list of sessions.
    playbook: str | None = None
    audit_file: str | None = None
    # The run ends when the client that started it is lost, as a script's does.
    ends_with_owner: bool = True
    # Without a screen the runner has the owner's streams, but for those that the owner keeps. It then reads
    # nothing, or prints on standard error.
    keep_stdin: bool = False
    keep_stdout: bool = False
