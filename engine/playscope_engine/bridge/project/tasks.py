"""Ansible's tasks: described for users, and changed by their edits."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ansible import constants
from ansible.playbook.block import Block
from ansible.playbook.handler import Handler
from ansible.playbook.role_include import IncludeRole
from ansible.playbook.task_include import TaskInclude

from playscope_engine.bridge.origins.loading import Files
from playscope_engine.bridge.origins.playbook import lineage
from playscope_engine.model.edits import Edits, TaskEdit
from playscope_engine.model.paths import MISSING
from playscope_engine.model.tasks import Frame, TaskInfo


def is_meta(task: Any) -> bool:
    return task.action in constants._ACTION_META


def is_implicit(task: Any) -> bool:
    """One of the meta tasks that Ansible adds for itself."""
    return task is None or (is_meta(task) and bool(task.implicit))


def copy_of(task: Any) -> Any:
    """With the same id and parents, so that Ansible takes its result for the original's."""
    copy = task.copy(exclude_parent=True, exclude_tasks=True)
    copy._parent = task._parent
    return copy


def tasks_in(blocks: Iterable[Any]) -> Iterator[Any]:
    for entry in blocks:
        if isinstance(entry, Block):
            yield from tasks_in([*entry.block, *entry.rescue, *entry.always])
        elif not is_implicit(entry):
            yield entry


def tasks_of_play(play: Any) -> Iterator[Any]:
    """Without compiling it, which would change it."""
    yield from tasks_in(play.pre_tasks or ())
    for listed in play.roles or ():
        for role in (*listed.get_all_dependencies(), listed):
            yield from tasks_in([*role._task_blocks, *role._handler_blocks])
    yield from tasks_in([*(play.tasks or ()), *(play.post_tasks or ()), *(play.handlers or ())])


class Tasks:
    def __init__(self, files: Files, edits: Edits) -> None:
        self._files = files
        self._edits = edits
        self._infos: dict[tuple[int, int], tuple[Any, TaskInfo]] = {}
        # By task key: the task as `reload` read it.
        self.reloaded: dict[str, Any] = {}
        self._edited_keys: tuple[int, set[str]] = 0, set()

    def forget(self) -> None:
        self._infos.clear()

    def info(self, task: Any, play: Any) -> TaskInfo:
        known = self._infos.get((id(task), id(play)))
        if known is None:
            known = self._infos[id(task), id(play)] = (task, play), self._describe(task, play)
        return known[1]

    def key(self, task: Any) -> str:
        written = getattr(task, "_ds", None)
        file, _, start = self._files.locate(written)
        return (
            f"{file}:{start}:{written.get('name')}"
            if start and isinstance(written, Mapping)
            else f"{task.action}:{task.name}"
        )

    def edited(self, task: Any) -> Any:
        """The task itself, unless it has been edited or reloaded."""
        if self._edited_keys[0] != self._edits.version:
            self._edited_keys = (
                self._edits.version,
                {one.task_key for one in self._edits.log if isinstance(one, TaskEdit)},
            )
        if not (self.reloaded or self._edited_keys[1]) or getattr(task, "_playscope_edited", False):
            return task
        key = self.key(task)
        if key not in self.reloaded and key not in self._edited_keys[1]:
            return task
        edited = copy_of(self.reloaded.get(key, task))
        edited._uuid, edited._parent, edited._role, edited._playscope_edited = (
            task._uuid,
            task._parent,
            task._role,
            True,
        )
        for edit in self._edits.for_task(key):
            if edit.keyword:
                setattr(edited, edit.name, edit.value)
            elif edit.value is MISSING:
                edited.args.pop(edit.name, None)
            else:
                edited.args[edit.name] = edit.value
        return edited

    def place(self, written: Any) -> tuple[str | None, int | None, int | None]:
        file, source, start = self._files.locate(written)
        return file, start and (source.newest_line(start[0]) if source else start[0]), start and start[1]

    def _describe(self, task: Any, play: Any) -> TaskInfo:
        key = self.key(task)
        current = self.reloaded.get(key, task)
        written = getattr(current, "_ds", None)
        name = str(play.get_name())
        play_frame = Frame(play._uuid, "play", name, *self.place(getattr(play, "_ds", None))[:2])
        file, line, column = self.place(written)
        if file is None:
            # Ansible's own tasks, such as gathering facts, stand where the play does.
            file, line = play_frame.file, play_frame.line
        # Ansible templates a task's name in place.
        written_name = written.get("name") if isinstance(written, Mapping) else None
        return TaskInfo(
            id=task._uuid,
            name=written_name
            if isinstance(written_name, str) and written_name
            else str(current.name or current.action),
            role=task._role.get_name() if task._role else None,
            action=str(current.action),
            file=file,
            line=line,
            column=column,
            frames=(*self._frames(task), play_frame),
            handler=isinstance(task, Handler),
            key=key,
        )

    def _frames(self, task: Any) -> Iterator[Frame]:
        role = task._role
        for holder in lineage(task._parent):
            if isinstance(holder, TaskInclude):
                if isinstance(holder, IncludeRole):
                    yield from self._role_frames(role)
                    role = holder._role
                kind = "role" if isinstance(holder, IncludeRole) else "include"
                subject = (
                    holder._role_name if isinstance(holder, IncludeRole) else holder.args.get("_raw_params")
                )
                name = str(holder.name or f"{holder.action} {subject}")
                yield Frame(holder._uuid, kind, name, *self.place(getattr(holder, "_ds", None))[:2])  # type: ignore[arg-type]
        yield from self._role_frames(role)

    def _role_frames(self, role: Any) -> Iterator[Frame]:
        """A role that a play or another role lists. An included one is framed by its include."""
        while role is not None and not role.from_include:
            yield Frame(
                role._uuid, "role", role.get_name(), *self.place(getattr(role, "_playscope_entry", None))[:2]
            )
            role = next(iter(role._parents), None)
