"""What is kept at each step of `linear`, so that hosts can be put back there."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ansible.plugins.loader import action_loader

from playscope_engine.bridge.compat.progress import HostProgress
from playscope_engine.bridge.live.earlier_attempts import EarlierAttempts
from playscope_engine.bridge.live.rewind.inclusions import Inclusion
from playscope_engine.bridge.live.rewind.task_order import Position
from playscope_engine.bridge.project.tasks import is_meta
from playscope_engine.model.tasks import Status, TaskInfo

# These act on every host, and only the first runs them.
_META_FOR_ALL = ("end_play", "end_batch", "clear_facts", "clear_host_errors", "refresh_inventory")


@dataclass(eq=False, slots=True)
class Checkpoint:
    """One host before a turn, and what it did in that turn."""

    progress: HostProgress
    # The length of its timeline.
    passes: int
    # None if the turn was for other hosts.
    task: Any = None
    # Whether each of the turn's `role_marks` had the host.
    marked: tuple[bool, ...] = ()
    has_run: bool = False
    status: Status | None = None
    # Only if it changed something.
    changes: EarlierAttempts | None = None
    has_changed_inventory: bool = False


@dataclass(eq=False, slots=True)
class Turn:
    """One task, for the hosts that come to it together."""

    number: int
    position: Position
    task: Any
    # Ansible overwrites these two on the task with their templated values.
    name: Any
    run_once: Any
    # Of each host that was not waiting. A rewind takes its hosts out.
    checkpoints: dict[str, Checkpoint]
    # The handlers that were notified, each with its hosts.
    notified: list[tuple[Any, list[Any]]]
    role_marks: tuple[dict[str, bool], ...]
    # How many tasks the run had reached before.
    visit: int
    # The journal's newest write before.
    serial: int
    # None for Ansible's own meta tasks, and for a role that has run.
    info: TaskInfo | None = None
    ran_once: bool = False
    # What it did to all hosts, so that they can only go back together.
    shared_effect: str | None = None
    custom_stats: dict[str, Any] | None = None
    # Each with the hosts that included it in this turn.
    inclusions: list[tuple[Inclusion, set[str]]] = field(default_factory=list)

    @property
    def meta_action(self) -> str | None:
        return str(self.task.args.get("_raw_params")) if is_meta(self.task) else None

    @property
    def runner(self) -> str | None:
        """The host that ran it for all."""
        host = next((host for host, one in self.checkpoints.items() if one.has_run), None)
        if host is None or self.ran_once or self.meta_action in _META_FOR_ALL:
            return host
        if self.meta_action or "{{" in self.task.action:
            return None
        action = action_loader.get(self.task.action, class_only=True, collection_list=self.task.collections)
        return host if getattr(action, "BYPASS_HOST_LOOP", False) else None
