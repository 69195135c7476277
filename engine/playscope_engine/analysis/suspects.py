"""The variables that a task uses, with the likely cause of its result first."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

from playscope_engine.analysis.why import Why, settled_references, variable_of
from playscope_engine.api.answers import Resolved, UsedVariable
from playscope_engine.api.errors import CommandError
from playscope_engine.model import paths
from playscope_engine.model.edits import Inputs
from playscope_engine.model.paths import Path
from playscope_engine.model.references import Reference, as_template, included_templates, references
from playscope_engine.model.scope import Scope
from playscope_engine.model.sources import shown_path
from playscope_engine.model.tasks import BAD, Status, TaskDetails, message_of

MAX_VARIABLES = 200
MAX_TEMPLATES = 50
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


def variables_used(why: Why, inputs: Inputs, status: Status | None, data: Mapping[str, Any]) -> list[Used]:
    uses, message = uses_of(why, inputs, status, data), message_of(data) if status in BAD else ""
    rows = [_row(why, path, use, status, message) for path, use in list(uses.items())[:MAX_VARIABLES]]
    return sorted(rows, key=lambda row: row.rank)


def uses_of(why: Why, inputs: Inputs, status: Status | None, data: Mapping[str, Any]) -> dict[Path, _Use]:
    before, after, details, template = inputs
    uses: dict[Path, _Use] = {}

    def note(reference: Reference, used_in: str, scope: Scope, in_condition: bool = False) -> None:
        if reference.path[0] in details.loop_names and reference.path[0] not in scope.variables:
            # The items are not known, which is no fault of the name.
            return
        use = uses.setdefault(reference.path, _Use(scope))
        use.guarded &= reference.guarded
        use.in_condition |= in_condition
        if used_in and used_in not in use.used_in:
            use.used_in.append(used_in)

    for used_in, reference in _references(
        before, details, _templates(why, before, details, template), status
    ):
        note(reference, used_in, after if used_in in _AFTER_THE_RESULT else before)
    condition = false_condition(data, details)
    for reference in _named_in(before, [as_template(condition)] if condition else []):
        note(reference, "", before, in_condition=True)
    # Follow templates down, so that the variable behind a value is listed too.
    pending = list(uses)
    while pending and len(uses) < MAX_VARIABLES:
        path = pending.pop(0)
        use = uses[path]
        reached, raw = paths.descend(use.scope.variables, path)
        follows = reached and path[0] not in ("vars", "hostvars")
        for inner in _named_in(use.scope, use.scope.templates_in(raw) if follows else ()):
            if inner.path not in uses:
                pending.append(inner.path)
            note(
                inner._replace(guarded=inner.guarded or use.guarded),
                paths.spell(path),
                use.scope,
                use.in_condition,
            )
    return uses


def _templates(why: Why, scope: Scope, details: TaskDetails, template: str | None) -> dict[str, str]:
    """The text of the task's template, and by name that of each file which it includes."""
    texts = {"template": template} if template else {}
    folders = [*scope.variables.get("ansible_search_path", ()), os.path.dirname(details.template_file or "")]
    pending = included_templates(template or "")
    while pending and len(texts) < MAX_TEMPLATES:
        name = pending.pop(0)
        for file in (os.path.join(folder, below, name) for folder in folders for below in ("templates", "")):
            with contextlib.suppress(CommandError):
                if name not in texts:
                    texts[name] = why.target.source(shown_path(file)).text
                    pending += included_templates(texts[name])
    return texts


def _named_in(scope: Scope, templates: Iterable[str]) -> Iterator[Reference]:
    """`ports[env]` names `ports.prod` and `env`."""
    for template in templates:
        settled = list(settled_references(scope, template))
        for reference in references(template):
            start = reference.path
            yield from [one for one in settled if one.path[: len(start)] == start] or [reference]


def _references(
    scope: Scope, details: TaskDetails, templates: Mapping[str, str], status: Status | None
) -> Iterator[tuple[str, Reference]]:
    for keyword, texts in details.keywords.items():
        yield from ((keyword, reference) for reference in _named_in(scope, texts))
    yield from (("args", reference) for reference in _named_in(scope, scope.templates_in(details.args)))
    for file, text in templates.items():
        for reference in _named_in(scope, [text]):
            name = str(reference.path[0])
            # The template action adds these itself.
            if name in scope.variables or not re.match("template_|ansible_managed$", name):
                yield f"{file} line {reference.line}", reference
    for name in _CONNECTION_VARIABLES if status == "unreachable" else ():
        if name in scope.variables:
            yield "connection", Reference((name,), False, 0)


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
    if quoted and definitions[0]["level"] != "magic":
        return 4 if overrides else 5, "its value is in the message"
    if bad and overrides:
        return 6, overrides
    return 10 if definitions[0]["level"] == "magic" else 8, None
