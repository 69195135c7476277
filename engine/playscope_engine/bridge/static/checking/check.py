"""Running every detector over the project, and leaving out what is in doubt."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property

from ansible import context

from playscope_engine.analysis import baseline
from playscope_engine.analysis.sarif import sarif
from playscope_engine.analysis.usage.index import Index, is_for_inventory, role_folder
from playscope_engine.analysis.usage.unused import Unused
from playscope_engine.api import wording
from playscope_engine.api.answers import Shadowed
from playscope_engine.api.errors import CommandError
from playscope_engine.api.findings import Finding, finding
from playscope_engine.api.levels import HOST_LEVELS
from playscope_engine.api.usage import CHECK_FORMATS, CHECK_KINDS, CheckAnswer, CheckFinding
from playscope_engine.bridge.project import prediction
from playscope_engine.bridge.project.project_files import project_files
from playscope_engine.bridge.readonly.looking import looking
from playscope_engine.bridge.static import shadowing
from playscope_engine.bridge.static.checking import syntax
from playscope_engine.bridge.static.checking.roles import add_roles
from playscope_engine.bridge.static.checking.steps import Steps
from playscope_engine.bridge.static.checking.task_findings import TaskFindings
from playscope_engine.bridge.static.checking.undefined import Undefined
from playscope_engine.bridge.static.static_target import StaticTarget
from playscope_engine.masking.secrets import is_password_name
from playscope_engine.model.sources import Source, absolute_path, shown_path
from playscope_engine.model.yaml_mistakes import LOSSY_SECRET

_INI_GROUP = re.compile(r"(?m)^\[[\w:-]+\]\s*$")


def check(target: StaticTarget, options: Mapping[str, str], mask: Callable[[str], str]) -> CheckAnswer:
    kinds = [kind.strip() for kind in options.get("--kind", "").split(",") if kind.strip()] or list(
        CHECK_KINDS
    )
    for kind in kinds:
        if kind not in CHECK_KINDS:
            raise CommandError(f"check has no kind {kind[:200]!r}; choose from {', '.join(CHECK_KINDS)}")
    if options.get("--format", "text") not in CHECK_FORMATS:
        raise CommandError(f"--format takes {' or '.join(CHECK_FORMATS)}")
    accepted = baseline.read_baseline(options["--baseline"]) if "--baseline" in options else None
    with looking(), target.origins.files.passing_over_mistakes():
        search = _Search(target, kinds)
        found = search.findings()
    for one in found:
        one["message"] = mask(one["message"])
    answer: CheckAnswer = {"findings": found, "notes": search.notes}
    if accepted is not None:
        answer["findings"] = baseline.new_findings(found, accepted)
        answer["known"] = len(found) - len(answer["findings"])
        answer["gone"] = sum(one["kind"] in kinds for one in accepted) - answer["known"]
    if options.get("--format") == "sarif":
        playbook = shown_path(next(iter(context.CLIARGS.get("args") or ()), os.curdir))
        answer["sarif"] = sarif(answer["findings"], search.notes, playbook)
    return answer


class _Search:
    def __init__(self, target: StaticTarget, kinds: Collection[str]) -> None:
        self._target, self._kinds = target, kinds
        walks = target.play_walks()
        _load_variable_files(target)
        self._project = project_files(target.origins, target.manager, walks, target.source)
        self._index = Index(self._project)
        self._missing_roles = add_roles(target, self._project, self._index)
        self._steps = Steps(target, self._index, walks)
        self._lines: dict[Source, list[str]] = {}
        self.notes = target.missing.notes()

    def findings(self) -> list[CheckFinding]:
        detectors: list[tuple[tuple[str, ...], Callable[[], Iterable[Finding]]]] = [
            (("syntax-error",), self._syntax_errors),
            (("unread-file", "unread-config"), self._unread),
            (("duplicate-key", "lossy-scalar"), self._yaml_mistakes),
            (("hidden-file", "string-boolean", "not-boolean"), self._at_tasks),
            (("undefined", "other-host"), self._undefined),
            (("unused",), self._unused),
            (("shadowed",), self._shadowed),
        ]
        once: dict[object, Finding] = {}
        for kinds, detector in detectors:
            for one in detector() if any(kind in self._kinds for kind in kinds) else ():
                if one["kind"] in self._kinds and not self._is_foreign(one["file"]):
                    once.setdefault((one["kind"], one["file"], one["line"], one.get("name")), one)
        ordered = sorted(once.values(), key=lambda one: (one["file"] or "", one["line"] or 0, one["kind"]))
        return [{**one, "fingerprint": baseline.fingerprint(one, self._line_text(one))} for one in ordered]

    def _line_text(self, found: Finding) -> str:
        source = self._project.sources.get(found["file"] or "")
        if not source or source.vaulted or not found["line"]:
            return ""
        if source not in self._lines:
            self._lines[source] = source.text.split("\n")
        return "".join(self._lines[source][found["line"] - 1 : found["line"]])

    def _is_foreign(self, file: str | None) -> bool:
        """Whether it belongs to a role or collection that was installed, and cannot be mended here."""
        role = role_folder(file) if file else None
        return role is not None and (
            "ansible_collections" in role.split(os.sep)
            or os.path.exists(absolute_path(os.path.join(role, "meta", ".galaxy_install_info")))
        )

    @cached_property
    def _files(self) -> list[str]:
        return [file for file in self._index.files if syntax.is_ansibles(self._index, file)]

    @cached_property
    def _load_errors(self) -> list[Finding]:
        """What leaves plays or hosts out of the picture."""
        refused = (
            syntax.refusal(error, shown_path(file)) for file, error in self._target.missing.playbooks.items()
        )
        return [*refused, *syntax.unparsed_inventories(self._target)]

    def _syntax_errors(self) -> Iterator[Finding]:
        broken = list(syntax.broken_files(self._target, self._index, self._files))
        yield from broken
        # Ansible takes a broken playbook for an empty one here, and says that too.
        yield from (one for one in self._load_errors if not (broken and "mpty playbook" in one["message"]))
        yield from syntax.broken_templates(self._steps)

    def _unread(self) -> Iterator[Finding]:
        layout = self._target.layout()
        yield from layout.unread_configs
        if not self._load_errors:
            yield from (one.finding() for one in layout.unread_files if one.certain)

    def _yaml_mistakes(self) -> Iterator[Finding]:
        for file in self._files:
            source = self._index.files[file]
            for mistake in (one for one in source.mistakes if one.certain):
                is_secret = source.vaulted or any(is_password_name(name) for name, _ in mistake.keys)
                found = mistake.finding(file)
                yield (
                    {**found, "message": LOSSY_SECRET}
                    if is_secret and mistake.kind == "lossy-scalar"
                    else found
                )

    @cached_property
    def _knows_values(self) -> bool:
        """False, with a note, if something that could define any variable was not read."""
        loaded = self._project.loaded
        roles = [name for name, files in self._missing_roles.items() if not loaded.isdisjoint(files)]
        files = [*self._target.origins.files.passed_over, *(str(one["file"]) for one in self._load_errors)]
        if roles or files:
            self.notes.append(f"Values are not judged, nor what is undefined, since {_unread(roles, files)}.")
        return not (roles or files)

    def _at_tasks(self) -> Iterable[Finding]:
        return TaskFindings(self._steps).findings() if self._knows_values else ()

    def _undefined(self) -> Iterable[Finding]:
        if idle := [str(play.number) for play in self._target.static_plays if not play.hosts]:
            self.notes.append(
                f"What is undefined is not judged in plays without hosts: {wording.some(idle)}."
            )
        return Undefined(self._steps).findings() if self._knows_values else ()

    def _unused(self) -> Iterator[Finding]:
        index, project = self._index, self._project
        playbooks = {os.path.dirname(file) for file in project.loaded if index.document(file).is_playbook}
        missing = [
            name
            for name, files in self._missing_roles.items()
            if any(
                file in project.loaded or os.path.dirname(file) in playbooks or role_folder(file)
                for file in files
            )
        ]
        unused = Unused(index, is_incomplete=bool(missing or project.locked))
        if missing or project.locked:
            self.notes.append(
                f"Only roles' own variables can be unused, since {_unread(missing, project.locked)}."
            )
        self.notes += unused.notes()
        # The variables of a file that is loaded under a name are that one's keys.
        loaded = self._steps.loaded_in_a_run
        under_a_name = {file for file, holder in loaded.items() if holder.loads_under_a_name}
        unread_files = {one.file for one in self._target.layout().unread_files}
        files = (
            file
            for file in dict.fromkeys([*self._files, *project.inventories])
            if file in project.loaded
            or file in loaded
            or file in project.inventories
            or not self._target.plays
        )
        yield from unused.findings(
            [one for one in files if one not in under_a_name and one not in unread_files]
        )

    def _shadowed(self) -> Iterator[Finding]:
        contestants = Counter(
            one.name
            for one in self._steps.definitions
            if one.kind in ("file", "inventory", "vars") and not _is_role_default(one.file)
            if one.file in self._project.loaded or one.file in self._project.inventories
        )
        names = {name for name, count in contestants.items() if count > 1}
        if not names or not self._knows_values:
            return
        if self._target.missing.refusal:
            self.notes.append("What is shadowed is not judged, since a module could not be found.")
            return
        for one in shadowing.shadowed(self._target, names)["shadowed"]:
            by = [other for other in one["by"] if other["level"] != "extra-vars"]
            if (
                one["level"] not in ("role-defaults", "extra-vars")
                and by
                and not self._may_win_elsewhere(one)
            ):
                places = wording.some((f"{other['file']}:{other['line']}" for other in by), 3)
                message = (
                    f"This definition of {one['name']} never wins: it loses to {places}. {one['because']} "
                    "Remove it, or change the one that wins."
                )
                yield finding("shadowed", message, one["file"], one["line"], one["name"])

    def _may_win_elsewhere(self, loser: Shadowed) -> bool:
        """With another playbook or another inventory of the project."""
        index, file = self._index, loser["file"] or ""
        if any(one["level"] in HOST_LEVELS for one in loser["by"]):
            return is_for_inventory(file) and self._has_other_inventory
        winners = {role_folder(one["file"] or "") or one["file"] for one in loser["by"]}
        readers = {role_folder(one.file) or one.file for one in index.sites_with(loser["name"])}
        return self._has_other_playbook and not index.document(file).is_playbook and not readers <= winners

    @cached_property
    def _has_other_playbook(self) -> bool:
        others = (file for file in self._files if file not in self._index.loaded)
        return any(self._index.document(file).is_playbook for file in others)

    @cached_property
    def _has_other_inventory(self) -> bool:
        return any(
            any(one.kind == "inventory" for one in self._index.document(file).definitions)
            or (os.path.splitext(file)[1] in ("", ".ini") and _INI_GROUP.search(source.text))
            for file, source in self._index.files.items()
            if file not in self._project.inventories and role_folder(file) is None
        )


def _unread(roles: list[str], files: list[str]) -> str:
    names = [*(f"the role {name}" for name in sorted(roles)), *sorted(set(files))]
    return f"{wording.some(names, 2)} could not be read"


def _load_variable_files(target: StaticTarget) -> None:
    """Ansible reads those of hosts, groups and `vars_files` only when it is asked for variables."""
    for play in {prediction.folder_of(one): one for one in target.plays}.values():
        with prediction.within(play, target.loader):
            for host in target.host_names():
                prediction.quick_scope(target.manager, None, host)
    for one in (one for one in target.static_plays if one.play.vars_files):
        with prediction.within(one.play, target.loader):
            prediction.quick_scope(target.manager, one.play, next(iter(one.hosts), None))


def _is_role_default(file: str) -> bool:
    role = role_folder(file)
    return role is not None and file.startswith(os.path.join(role, "defaults", ""))
