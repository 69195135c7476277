"""The variables that a task uses, with the likely cause of its result first."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, cast

from playscope_engine.analysis.computed_names import LookedUpFile, computed_in
from playscope_engine.analysis.task_files import TaskFiles, Template, sent_file
from playscope_engine.analysis.why import Why, settled_references, variable_of
from playscope_engine.api.answers import Resolved, UsedVariable
from playscope_engine.api.errors import CommandError
from playscope_engine.model import paths
from playscope_engine.model.edits import Inputs
from playscope_engine.model.paths import Path
from playscope_engine.model.references import Reference, as_template, references
from playscope_engine.model.scope import Scope
from playscope_engine.model.target import Target
from playscope_engine.model.tasks import BAD, Status, TaskDetails, message_of

MAX_VARIABLES = 200
# Of a template's loops over `hostvars`. Each pass works out one host's variables.
MAX_PASSES, MAX_PASSES_AFTER_A_FAILURE = 30, 2000
_HOSTS_LISTED = 8
# These see the task's own result.
_AFTER_THE_RESULT = ("failed_when", "changed_when", "until")
_CONNECTION_VARIABLES = ("ansible_host", "ansible_port", "ansible_user", "ansible_connection")


class Used(NamedTuple):
    path: Path
    scope: Scope
    row: UsedVariable
    # The lower, the likelier a cause.
    rank: int


@dataclass
class _Use:
    scope: Scope
    used_in: list[str] = field(default_factory=list)
    guarded: bool = True
    in_condition: bool = False


def false_condition(data: Mapping[str, Any], details: TaskDetails) -> str | None:
    for key in ("assertion", "false_condition"):
        if key in data:
            return str(data[key])
    keyword = "until" if data.get("failed") and "attempts" in data else ""
    if data.get("failed_when_result"):
        keyword = "failed_when"
    return (
        " and ".join(
            text.removeprefix("{{").removesuffix("}}").strip() for text in details.keywords.get(keyword, ())
        )
        or None
    )


def files_for(target: Target, host: str) -> TaskFiles:
    """For `follow` to fill."""
    return TaskFiles(partial(target.files_named, host), target.source)


def variables_used(
    why: Why, inputs: Inputs, status: Status | None, data: Mapping[str, Any], files: TaskFiles | None = None
) -> list[Used]:
    uses = follow(inputs, files or files_for(why.target, inputs.before.host), status, data)
    message = message_of(data) if status in BAD else ""
    rows = [_row(why, path, use, status, message) for path, use in list(uses.items())[:MAX_VARIABLES]]
    return sorted(rows, key=lambda row: row.rank)


def follow(
    inputs: Inputs, files: TaskFiles, status: Status | None, data: Mapping[str, Any]
) -> dict[Path, _Use]:
    """The variables that the task uses. The files that it reads go into `files`."""
    before, after, details, _ = inputs
    uses: dict[Path, _Use] = {}
    reader = _Reader(files, MAX_PASSES_AFTER_A_FAILURE if status == "failed" else MAX_PASSES)

    def note(reference: Reference, used_in: str, scope: Scope, in_condition: bool = False) -> None:
        if reference.path[0] in details.loop_names and reference.path[0] not in scope.variables:
            # The items are not known, which is no fault of the name.
            return
        use = uses.setdefault(reference.path, _Use(scope))
        use.guarded &= reference.guarded
        use.in_condition |= in_condition
        if used_in and used_in not in use.used_in:
            use.used_in.append(used_in)

    for used_in, reference in reader.of_task(inputs, status):
        note(reference, used_in, after if used_in in _AFTER_THE_RESULT else before)
    condition = false_condition(data, details)
    for reference in named_in(before, [as_template(condition)] if condition else [], MAX_PASSES):
        note(reference, "", before, in_condition=True)
    # Follow templates down, so that the variable behind a value is listed too.
    pending = list(uses)
    while pending and len(uses) < MAX_VARIABLES:
        path = pending.pop(0)
        use = uses[path]
        for used_in, inner in reader.of_texts(use.scope, paths.spell(path), templates_at(use.scope, path)):
            if inner.path not in uses:
                pending.append(inner.path)
            note(inner._replace(guarded=inner.guarded or use.guarded), used_in, use.scope, use.in_condition)
    return uses


def templates_at(scope: Scope, path: Path) -> list[str]:
    reached, raw = paths.descend(scope.variables, path)
    return list(scope.templates_in(raw)) if reached and path[0] not in ("vars", "hostvars") else []


def named_in(scope: Scope, templates: Iterable[str], most_passes: int) -> Iterator[Reference]:
    """`ports[env]` names `ports.prod` and `env`."""
    for template in templates:
        yield from _named(scope, template, computed_in(scope, template, most_passes).references)


def _named(scope: Scope, template: str, computed: list[Reference]) -> Iterator[Reference]:
    settled = list(settled_references(scope, template))
    written = {one.path for one in (*references(template), *settled)}
    worked_out = _a_few(scope, [one for one in computed if one.path not in written])
    for reference in references(template):
        start = reference.path
        longer = [one for one in settled if one.path[: len(start)] == start]
        stands_for_others = start[0] in ("vars", "hostvars") and any(
            start == ("vars",) or one.path[: len(start)] == start for one in worked_out
        )
        yield from [] if stands_for_others else longer or [reference]
    yield from worked_out


def _a_few(scope: Scope, found: list[Reference]) -> list[Reference]:
    """Of what a loop reads from many hosts: the first, and the first that are missing."""
    theirs = [one for one in found if one.path[0] == "hostvars"]
    missing = (one for one in theirs[_HOSTS_LISTED:] if not one.guarded and _is_missing(scope, one.path))
    own = [one for one in found if one.path[0] != "hostvars"]
    return [*own, *theirs[:_HOSTS_LISTED], *islice(missing, _HOSTS_LISTED)]


def _is_missing(scope: Scope, path: Path) -> bool:
    try:
        looked = scope.look_up(path)
    except CommandError:
        # A recording lacks the host.
        return False
    return looked.undefined or bool(looked.problem)


@dataclass
class _Reader:
    """Finds references, each with where it is used, also in the templates that lookups render."""

    files: TaskFiles
    most_passes: int

    def of_task(self, inputs: Inputs, status: Status | None) -> Iterator[tuple[str, Reference]]:
        scope, _, details, template = inputs
        if sent := sent_file(scope, details.action, details.args):
            self.files.find(*sent)
        own = details.template_file
        opened = self.files.open(scope, "template", own, template) if own else []
        for keyword, texts in details.keywords.items():
            yield from self.of_texts(scope, keyword, texts)
        yield from self.of_texts(scope, "args", scope.templates_in(details.args))
        yield from self._of_files(scope, opened, has_own=False)
        for name in _CONNECTION_VARIABLES if status == "unreachable" else ():
            if name in scope.variables:
                yield "connection", Reference((name,), False, 0)

    def of_texts(self, scope: Scope, used_in: str, texts: Iterable[str]) -> Iterator[tuple[str, Reference]]:
        for text in texts:
            computed = computed_in(scope, text, self.most_passes)
            yield from ((used_in, one) for one in _named(scope, text, computed.references))
            yield from self._of_lookups(scope, computed.files)

    def _of_lookups(self, scope: Scope, lookups: list[LookedUpFile]) -> Iterator[tuple[str, Reference]]:
        for folder, name, has_own_variables in lookups:
            file = self.files.find(folder, name)
            if file and folder == "templates":
                yield from self._of_files(scope, self.files.open(scope, name, file), has_own_variables)

    def _of_files(
        self, scope: Scope, opened: list[Template], has_own: bool
    ) -> Iterator[tuple[str, Reference]]:
        for label, _, text in opened:
            computed = computed_in(scope, text, self.most_passes)
            for reference in _named(scope, text, computed.references):
                name = str(reference.path[0])
                # The action or lookup adds these itself.
                if name in scope.variables or not (has_own or re.match("template_|ansible_managed$", name)):
                    yield f"{label} line {reference.line}", reference
            yield from self._of_lookups(scope, computed.files)


def _row(why: Why, path: Path, use: _Use, status: Status | None, message: str) -> Used:
    answer = why.brief(use.scope, path)
    winner = (
        answer["definitions"][0] if answer["defined"] and answer["definitions"] else answer.get("hidden_by")
    )
    rank, suspect = _suspicion(answer, use, status, message)
    row: UsedVariable = {
        **cast(UsedVariable, variable_of(answer)),
        "level": winner["level"] if winner else None,
        "file": winner["file"] if winner else None,
        "line": winner["line"] if winner else None,
        "layer": winner["layer"] if winner else None,
        "used_in": use.used_in,
        "suspect": suspect,
    }
    return Used(path, use.scope, row, rank)


def _suspicion(answer: Resolved, use: _Use, status: Status | None, message: str) -> tuple[int, str | None]:
    bad, definitions = status in BAD, answer["definitions"]
    if not answer["defined"] and (not use.guarded or use.in_condition):
        return (
            0,
            "hidden by a mapping that replaced the one holding it" if "hidden_by" in answer else "undefined",
        )
    if "problem" in answer:
        return 1, "its template fails"
    if not definitions or not answer["defined"]:
        return 9, None
    other = next((one for one in definitions[1:] if one["raw"] != definitions[0]["raw"]), None)
    overrides = other and f"overrides a different value in {other['file'] or other['level']}"
    if use.in_condition:
        return (2, f"in the condition, and {overrides}") if overrides else (3, "in the condition")
    value = answer["value"]
    quoted = isinstance(value, (str, int)) and len(str(value)) > 1 and str(value) in message
    is_magic = definitions[0]["level"] == "magic"
    if quoted and not is_magic:
        return 4 if overrides else 5, "its value is in the message"
    if bad and overrides:
        return 6, overrides
    # ssh does not always say what it tried.
    if "connection" in use.used_in and status == "unreachable" and not is_magic:
        return 7, "it says how to reach the host"
    return 10 if is_magic else 8, None
