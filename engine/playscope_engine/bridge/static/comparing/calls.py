"""What a task would do for a host, as far as no fact, result or lookup decides it."""

from __future__ import annotations

import copy
import hashlib
import os
from collections.abc import Iterator, Mapping
from typing import Any

from playscope_engine.analysis.compare.reading import Reader
from playscope_engine.analysis.compare.source import LOOKUP, Call, File
from playscope_engine.api.errors import CommandError
from playscope_engine.bridge import compat
from playscope_engine.bridge.project import details, rendering
from playscope_engine.bridge.project.templating import AnsibleScope
from playscope_engine.bridge.readonly.looking import as_command_error, looking
from playscope_engine.bridge.static.static_target import StaticTarget
from playscope_engine.model.layers import Step
from playscope_engine.model.references import as_template, included_templates, looks_templated
from playscope_engine.model.sources import absolute_path, shown_path
from playscope_engine.model.stack import Stack
from playscope_engine.model.tasks import short_name
from playscope_engine.model.values import scalars

MAX_FILES = 500
_MAX_TEXT_BYTES = 1_000_000
_KEYWORDS = (
    "delegate_to",
    "become",
    "become_user",
    "remote_user",
    "environment",
    "notify",
    "run_once",
    "ignore_errors",
)
_TEMPLATES = ("template", "win_template")
# The argument that names a file of the project.
_SENT = {**dict.fromkeys((*_TEMPLATES, "copy", "win_copy", "unarchive"), "src"), "script": "_raw_params"}


class Planner:
    def __init__(self, target: StaticTarget, reader: Reader) -> None:
        self._target, self._reader = target, reader
        self._calls: dict[Any, Call] = {}
        self._files: dict[str, File] = {}

    def call(self, scope: AnsibleScope, task: Any) -> Call:
        """One for all the hosts that get the same files."""
        named = task.args.get(_SENT.get(short_name(task.action)))
        varies = compat.is_template(named) or compat.is_template(task.no_log)
        if not varies and task in self._calls:
            return self._calls[task]
        needs: list[str] = []
        passes = self.passes(scope, task, needs) if compat.is_template(named) else [scope]
        files = [file for one in passes or () for file in self.files(one, task, needs)]
        found = details.of(scope, task, self._target.loader)
        key = (task, found.no_log, *(file.name for file in files), *needs) if varies else task
        if key not in self._calls:
            keywords = {name: getattr(task, name) for name in _KEYWORDS if getattr(task, name)}
            self._calls[key] = call = Call(found, keywords, needs=needs)
            call.sent = [repr([task.loop_with, task.when]), task.loop]
            for file in files:
                call.sent.append(file.text or file.identity)
                call.templates += [compat.trusted(text) for text in (file.text, *file.included) if file.scope]
            if task.loop_with and not self.passes(scope, task, []):
                needs += [LOOKUP] * (not next(scope.templates_in(task.loop), None))
        return self._calls[key]

    def passes(self, scope: AnsibleScope, task: Any, needs: list[str]) -> list[AnsibleScope] | None:
        """A scope for each item, or just this one. None if only a run knows the items."""
        if task.loop is None:
            return [scope]
        found = list(self._reader.of(scope, scope.templates_in(task.loop)).needs)
        looked = scope.look(None if found else task.loop)
        items = details.predicted_items(scope, task) if looked.value else []
        if looked.problem:
            found = [f"a template that does not fail ({looked.problem})"]
        elif looked.deferred or (task.loop_with and not items and any(scalars(looked.value))):
            found = [LOOKUP]
        needs += found
        return None if found else [with_item(scope, task, item.variables) for item in items]

    def holds(self, scope: AnsibleScope, conditions: Any, needs: list[str]) -> bool | None:
        """None if only a run can tell. Raises CommandError if one fails."""
        found: list[str] = []
        for condition in scalars(conditions):
            if not isinstance(condition, str):
                is_true = bool(condition)
            elif doubts := self._reader.of(scope, [as_template(condition)]).needs:
                found += doubts
                continue
            else:
                is_bare = not looks_templated(condition)
                looked = (
                    scope.look_at(f"true if ({condition}) else false") if is_bare else scope.look(condition)
                )
                if looked.problem and not found:
                    raise CommandError(looked.problem)
                found += [LOOKUP] * looked.deferred
                is_true = bool(looked.value or looked.deferred or looked.problem)
            if not is_true:
                return False
        needs += found
        return None if found else True

    def files(self, scope: AnsibleScope, task: Any, needs: list[str]) -> Iterator[File]:
        """Those of the project that the task renders or sends."""
        action = short_name(task.action)
        named = task.args.get(_SENT.get(action))
        if not isinstance(named, str) or task.args.get("remote_src"):
            return
        if doubts := self._reader.of(scope, scope.templates_in(named)).needs:
            needs += doubts
            return
        name = str(scope.look(named).value or "")
        try:
            if action in _TEMPLATES:
                yield self._template(scope, task, self._find(task, "templates", name))
                return
            path = self._find(task, "files", name.partition(" ")[0] if action == "script" else name)
            below = sorted(
                os.path.join(top, one) for top, _, names in os.walk(absolute_path(path)) for one in names
            )
            needs += [f"a look at more than {MAX_FILES} files"] * (len(below) > MAX_FILES)
            yield from map(self._sent, map(shown_path, below[:MAX_FILES]) if below else [path])
        except (CommandError, OSError):
            needs.append(f"the file {name}, which cannot be read")

    def _find(self, task: Any, folder: str, name: str) -> str:
        with looking(), as_command_error():
            return shown_path(
                self._target.loader.path_dwim_relative_stack(task.get_search_path(), folder, name)
            )

    def _template(self, scope: AnsibleScope, task: Any, file: str) -> File:
        source, included = self._target.source(file), {}
        pending = included_templates(source.text)
        for name in pending:
            beside = absolute_path(os.path.join(os.path.dirname(file), name))
            if name not in included:
                try:
                    found = self._find(task, "templates", beside if os.path.isfile(beside) else name)
                except CommandError:
                    # Rendering says so, unless the include allows for it.
                    continue
                included[name] = self._target.source(found).text
                pending += included_templates(included[name])
        return File(
            file, source.text, is_secret=source.vaulted, scope=scope, included=list(included.values())
        )

    def _sent(self, file: str) -> File:
        if file not in self._files:
            source = (
                self._target.source(file) if os.path.getsize(absolute_path(file)) <= _MAX_TEXT_BYTES else None
            )
            if source and b"\0" not in source.content and "\ufffd" not in source.text:
                self._files[file] = File(file, source.text, is_secret=source.vaulted)
                return self._files[file]
            digest = hashlib.sha256(source.content if source else b"")
            with open(absolute_path(file), "rb") as content:
                while not source and (chunk := content.read(_MAX_TEXT_BYTES)):
                    digest.update(chunk)
            self._files[file] = File(file, None, digest.hexdigest())
        return self._files[file]

    def render(self, scope: AnsibleScope, task: Any, file: str, text: str) -> str:
        return rendering.render(scope, task, self._target.loader, file, text)


def with_item(scope: AnsibleScope, task: Any, variables: Mapping[str, Any]) -> AnsibleScope:
    inner, stack = copy.copy(scope), scope.stack
    step = Step("magic", details.loop_layer(task, variables, False), False)
    inner.stack = Stack([*stack.steps, step], stack.combine, stack.order, stack.popped)
    inner.variables = {**scope.variables, **variables}
    return inner
