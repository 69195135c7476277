"""Placing the edits in the project's files."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from functools import partial
from typing import Any

from playscope_engine import paths
from playscope_engine.commands import CommandError
from playscope_engine.edits import EVERYONE, Edit, Edits, Push, Set, TaskEdit
from playscope_engine.exporting import Unplaced, ini_file, spelling, task_file
from playscope_engine.exporting.changes import Change, Changes, site
from playscope_engine.exporting.drafts import Drafts
from playscope_engine.exporting.homes import homes
from playscope_engine.layers import Layer
from playscope_engine.levels import LEVELS, TITLES
from playscope_engine.paths import MISSING, Path
from playscope_engine.protocol import Json
from playscope_engine.reports import some
from playscope_engine.scope import Scope
from playscope_engine.secrets import Secrets
from playscope_engine.target import Target
from playscope_engine.values import Encoder

_NO_FILE = {
    "extra-vars": "it comes from -e on the command line",
    "vars-prompt": "it is the answer to a prompt",
    "facts": "it is a gathered fact",
    "register": "it is a registered result",
}
_OWN_FILE_LEVELS = ("inventory-host-vars", "playbook-host-vars")
_RUN_LEVELS = LEVELS[LEVELS.index("play-vars") : LEVELS.index("extra-vars")]
_KEYWORDS = {"async_val": "async"}


class Patch:
    def __init__(self, edits: Edits, target: Target, secrets: Secrets) -> None:
        self._edits, self._target, self._secrets = edits, target, secrets
        self._changes = Changes(edits, target)
        self.drafts = Drafts(secrets)
        self.warnings = self.drafts.warnings
        # By edit and reason: the names and the hosts.
        self._unplaced: dict[tuple[Edit, str], tuple[dict[str, None], dict[str, None]]] = {}
        for edit in edits.log:
            if isinstance(edit, TaskEdit):
                with self._noting(edit, edit.name, ["all"]):
                    self._place_task_edit(edit)
        self._place_variables()

    @property
    def placed(self) -> list[Edit]:
        left = {edit for edit, _ in self._unplaced}
        return [edit for edit in self._edits.log if edit not in left]

    @property
    def unplaced(self) -> list[Json]:
        mask = self._secrets.mask_always
        return [
            {"command": mask(edit.masked_command), "names": [*names], "hosts": [*hosts], "reason": reason}
            for (edit, reason), (names, hosts) in self._unplaced.items()
        ]

    def _give_up(self, edit: Edit, name: Any, hosts: list[str], reason: str) -> None:
        names, known = self._unplaced.setdefault((edit, reason), ({}, {}))
        names[str(name)] = None
        known.update(dict.fromkeys(hosts))

    @contextlib.contextmanager
    def _noting(self, edit: Edit, name: Any, hosts: list[str]) -> Iterator[None]:
        try:
            yield
        except (Unplaced, CommandError) as error:
            self._give_up(edit, name, hosts, str(error))

    def _plain(self, value: Any, scope: Scope) -> Any:
        if value is MISSING:
            return value
        masked, whole = (Encoder(self._secrets, masking=masking).encode(value) for masking in (True, False))
        if masked != whole:
            raise Unplaced("its value is a secret")
        return spelling.plain(value, scope.is_template)

    def _place_task_edit(self, edit: TaskEdit) -> None:
        task, route = edit.task, self._edits.route
        if edit.command != edit.masked_command:
            raise Unplaced("its value is a secret")
        if not (task and task.file and task.line and task.column and edit.source and edit.moment):
            raise Unplaced("the task is not written in a file")
        value = self._plain(edit.value, self._changes.scope(edit, edit.moment.host)[0])
        with self.drafts.changing_yaml(task.file) as (draft, file):
            place = draft.mapping_path(edit.source, task.line, task.column)
            if edit.keyword:
                file.put((*place, _KEYWORDS.get(edit.name, edit.name)), value)
            else:
                read = route[edit.moment.visit].read_arguments
                task_file.put_argument(file, place, task.action, edit.name, value, edit.text, read)

    def _place_variables(self) -> None:
        by_site: dict[tuple[Any, ...], list[Change]] = {}
        homeless: list[tuple[Change, str]] = []
        for change in self._changes:
            with self._noting(change.edit, change.name, [change.host]):
                self._check(change)
                if change.layer is None:
                    homeless.append((change, "there is no host_vars folder that the patch could reach"))
                else:
                    taken = change.writes[0].path if change.is_removal else None
                    by_site.setdefault((*site(change.layer, change.name), taken), []).append(change)
        # Items leave a list from its end, so that the indexes of the others hold.
        for changes in sorted(by_site.values(), key=lambda changes: -_removed_index(changes[0])):
            alike, *others = _alike(changes)
            reason = "other hosts need another value in the same definition"
            homeless += ((change, reason) for group in others for change in group)
            try:
                self._place_in_definition(alike[0])
            except (Unplaced, CommandError) as error:
                homeless += ((change, str(error)) for change in alike)
            else:
                self._warn_of_reach(changes)
        self._place_anew(homeless)
        written = [*(changes[0] for changes in by_site.values()), *(change for change, _ in homeless)]
        for change in {change.name: change for change in written if not change.is_removal}.values():
            self._warn_of_later_winners(change)

    def _check(self, change: Change) -> None:
        if change.problem:
            raise Unplaced(change.problem)
        source = change.layer and change.layer.place.source
        if change.layer and source and source.vaulted:
            raise Unplaced(f"{change.layer.file} is vaulted; change it with `ansible-vault edit`")
        for write in change.writes:
            pushed = change.scope.stack.winners.get(change.name)
            is_secret = (
                write.edit.secret if isinstance(write.edit, Set) else pushed and pushed.is_secret(change.name)
            )
            if is_secret and not change.is_removal:
                raise Unplaced("its value is a secret")
            write.value = self._plain(write.value, change.scope)

    def _place_in_definition(self, change: Change) -> None:
        layer = change.layer
        assert layer
        place = layer.place
        if layer.level == "set-fact" and layer.file and place.fallback:
            self._place_in_set_fact(change, layer.file, place.fallback)
        elif layer.file and change.name in place.lines and layer.file in self._target.sources:
            self._place_in_ini(change, layer, layer.file)
        elif layer.file is None or place.source is None:
            where = layer.file or layer.owner or TITLES[layer.level]
            raise Unplaced(
                _NO_FILE.get(layer.level, f"it comes from {where}, where it has no line to change")
            )
        else:
            with self.drafts.changing_yaml(layer.file) as (draft, file):
                holder = (
                    *(draft.mapping_path(place.source, *place.start) if place.start else ()),
                    *place.prefix,
                )
                if (
                    not place.wrapped
                    and paths.find(spelling.load(draft.original or ""), (*holder, change.name)) is MISSING
                ):
                    raise Unplaced(f"its definition cannot be found in {layer.file} as that is now")
                for write in change.writes:
                    if not write.path[place.wrapped :]:
                        raise Unplaced(f"it stands for the whole of {layer.file}")
                    file.put(
                        (*holder, *write.path[place.wrapped :]),
                        write.value,
                        _typed_as(write.edit, write.path),
                    )
                if holder[-1:] == ("vars",) and paths.find(file.data, holder) == {}:
                    file.put(holder, MISSING)

    def _place_in_ini(self, change: Change, layer: Layer, file: str) -> None:
        value = self._plain_whole(change, change.stack.remaining(layer).get(change.name, MISSING))
        rewrite = (
            partial(ini_file.with_host_variable, name=change.name, value=value)
            if layer.level == "inventory-host"
            else partial(ini_file.with_group_variable, value=value)
        )
        with self.drafts.changing(file) as draft:
            draft.change_line(self._target.sources[file], layer.place.lines[change.name], rewrite)

    def _plain_whole(self, change: Change, whole: Any) -> Any:
        """The variable with the change made. A removal has been made in the stack already."""
        if change.is_removal or len(change.writes[0].path) > 1:
            whole = self._plain(whole, change.scope)
        return whole if change.is_removal else change.applied_to(whole)

    def _place_in_set_fact(self, change: Change, name: str, line: int) -> None:
        visits = (
            one for one in reversed(self._edits.route) if (one.task.file, one.task.line) == (name, line)
        )
        visit = next(visits, None)
        if visit is None or visit.source is None:
            raise Unplaced(f"the task that sets it cannot be found in {name}")
        with self.drafts.changing_yaml(name) as (draft, file):
            task = draft.mapping_path(visit.source, line, visit.task.column)
            holder = (*task, task_file.module_key(paths.find(file.data, task), visit.task.action))
            written = paths.find(file.data, holder)
            if not isinstance(written, dict) or change.name not in written:
                raise Unplaced(f"the set_fact at {name}:{line} does not have it as a key of its own")
            if change.is_removal and written.keys() <= {change.name, "cacheable"}:
                raise Unplaced(f"the set_fact at {name}:{line} would set nothing; remove that task")
            for write in change.writes:
                file.put((*holder, *write.path), write.value)

    def _warn_of_reach(self, changes: list[Change]) -> None:
        first, edited = changes[0], {change.host for change in changes}
        assert first.layer
        if first.layer.level in _OWN_FILE_LEVELS or EVERYONE in first.edit.hosts:
            return
        own = site(first.layer, first.name)
        others = []
        for host in (host for host in self._changes.hosts if host not in edited):
            definitions = self._changes.scope(first.edit, host)[0].stack.resolve(first.writes[0].path[:1])
            if any(site(one.layer, first.name) == own for one in definitions.survivors):
                others.append(host)
        if others:
            self.warnings.append(f"The change in {first.layer.file} also reaches {some(others)}.")

    def _warn_of_later_winners(self, change: Change) -> None:
        """An edit outranks everything for the rest of the run. The definition that it went into may not."""
        if all(
            isinstance(write.edit, Push) and write.edit.layer.level != "pushed" for write in change.writes
        ):
            return
        survey = self._target.survey(change.host, (change.name,))
        higher = set(_RUN_LEVELS) & set(LEVELS[LEVELS.index(change.layer.level) if change.layer else 0 :])
        known = {(one.layer.file, one.line) for one in change.stack.resolve((change.name,)).definitions}
        places = [
            f"{one['file']}:{one['line']}"
            for one in (*survey.elsewhere, *survey.writers)
            if one.get("level") in higher and (one["file"], one["line"]) not in known
        ]
        if places:
            self.warnings.append(
                f"{change.name} is also set at {some(places)}, which the patch leaves as it is."
            )

    def _place_anew(self, homeless: list[tuple[Change, str]]) -> None:
        """In group_vars if a whole group needs the same, and otherwise in host_vars."""
        reasons = {id(change): reason for change, reason in homeless}
        by_edit: dict[tuple[Edit, Any], list[Change]] = {}
        for change, reason in homeless:
            if change.is_removal:
                self._give_up(change.edit, change.name, [change.host], reason)
            else:
                by_edit.setdefault((change.edit, change.name), []).append(change)
        for (edit, name), changes in by_edit.items():
            group = "all" if EVERYONE in edit.hosts else edit.pattern
            if group in self._target.group_names() and self._is_one_for_group(changes, str(group)):
                highest = max(
                    changes, key=lambda one: one.stack.order.index(one.layer.level) if one.layer else -1
                )
                if self._place_in_home(highest, group, reasons[id(highest)]):
                    continue
            for change in changes:
                if not self._place_in_home(change, None, reasons[id(change)]):
                    self._give_up(edit, name, [change.host], reasons[id(change)])

    def _is_one_for_group(self, changes: list[Change], group: str) -> bool:
        whole_values = all(len(one.writes[0].path) == 1 or one.layer is None for one in changes)
        everyone = {change.host for change in changes} == set(self._target.match(group))
        return everyone and whole_values and len(_alike(changes)) == 1

    def _place_in_home(self, change: Change, group: str | None, reason: str) -> bool:
        for home in homes(change, group):
            with contextlib.suppress(Unplaced, CommandError):
                value = self._plain_whole(change, change.stack.fold().get(change.name, MISSING))
                with self.drafts.changing_yaml(home, may_be_new=True) as (_, file):
                    file.put((change.name,), value, _typed_as(change.edit, (change.name,)))
                if change.layer:
                    self.warnings.append(f"{change.name} goes into {home} instead, because {reason}.")
                return True
        return False


def _typed_as(edit: Edit, path: Path) -> str | None:
    is_word = isinstance(edit, Set) and edit.path == path and edit.text.replace(".", "").isalnum()
    return edit.text if isinstance(edit, Set) and is_word else None


def _removed_index(change: Change) -> float:
    """Below zero for what is no removal, which comes last."""
    last = change.writes[0].path[-1]
    return -1 if not change.is_removal else abs(last) if isinstance(last, int) else 0


def _alike(changes: list[Change]) -> list[list[Change]]:
    """Those that want the same, largest group first."""
    groups: dict[str, list[Change]] = {}
    for change in changes:
        groups.setdefault(repr([(write.path, write.value) for write in change.writes]), []).append(change)
    return sorted(groups.values(), key=len, reverse=True)
