"""A side's description: its hosts, definitions and tasks as they are written."""

from __future__ import annotations

import json
from collections.abc import Hashable, Iterable
from typing import Any, Generic, TypeVar, cast

from playscope_engine.analysis.compare import noise
from playscope_engine.analysis.compare.reading import Reader
from playscope_engine.analysis.compare.source import (
    CHANCE,
    SECRET,
    Call,
    Doubt,
    Moment,
    SideSource,
)
from playscope_engine.analysis.compare.values import READ_LEVELS, Values
from playscope_engine.api import sides
from playscope_engine.api.errors import CommandError
from playscope_engine.masking.secrets import Secrets
from playscope_engine.model import paths
from playscope_engine.model.layers import Layer
from playscope_engine.model.paths import Path
from playscope_engine.model.scope import Scope
from playscope_engine.model.target import Target
from playscope_engine.model.tasks import TaskInfo, short_name

_T = TypeVar("_T")


class _Table(Generic[_T]):
    """A list in which equal entries stand once."""

    def __init__(self) -> None:
        self.entries: list[_T] = []
        self._numbers: dict[Hashable, int] = {}

    def add(self, key: Hashable, entry: _T) -> int:
        number = self._numbers.setdefault(key, len(self.entries))
        if number == len(self.entries):
            self.entries.append(entry)
        return number


class Describer:
    def __init__(self, source: SideSource, target: Target, secrets: Secrets, values: Values) -> None:
        self._source, self._target, self._values = source, target, values
        self._reader = Reader(source, secrets)
        self._definitions = _Table[sides.Definition]()
        self._layers = _Table[sides.Layer]()
        self._scopes = _Table[list[int]]()
        self._tasks = _Table[sides.Task]()
        self._calls = _Table[sides.Call]()
        # These hold on to what they were made from, so that no id is used twice.
        self._known_layers: dict[Hashable, tuple[Any, int]] = {}
        self._known_calls: dict[Call, tuple[str, list[str]]] = {}
        self._known_tasks: dict[str, int] = {}
        self._known_groups: dict[Path, tuple[Any, int]] = {}
        self._settings: dict[str, int] = {}
        self._files: dict[str, str] = {}
        self._merges = False

    def side(self) -> sides.Side:
        source = self._source
        hosts: dict[str, sides.Host] = {}
        for host, groups in source.groups().items():
            steps = self._steps(source.moments(host))
            hosts[host] = {
                "groups": groups,
                "scope": None,
                "steps": steps,
                "cut_short": source.cut_short(host),
            }
        for task, call in source.left_out():
            self._task(task, call)
        if not self._tasks.entries or any(call["reads_of_others"] for call in self._calls.entries):
            for host, described in hosts.items():
                try:
                    described["scope"] = self._scope(source.scope(host, None))
                except CommandError:
                    # A large recording lacks the hosts that no play had.
                    if not source.is_recording:
                        raise
        for name, value in source.settings().items():
            self._setting(name, value)
        return {
            "is_recording": source.is_recording,
            "is_complete": source.is_complete,
            "missing_modules": list(source.missing_modules),
            "merges": self._merges,
            "settings": self._settings,
            "hosts": hosts,
            "definitions": self._definitions.entries,
            "layers": self._layers.entries,
            "scopes": self._scopes.entries,
            "tasks": self._tasks.entries,
            "calls": self._calls.entries,
            "files": self._files,
            "files_read": [str(self._values.file(file)) for file in self._target.sources],
        }

    def _steps(self, moments: Iterable[Moment]) -> list[sides.Step]:
        steps: list[sides.Step] = []
        scope, number = None, 0
        reads: dict[Path, int] = {}
        for moment in moments:
            if moment.scope is not scope:
                scope, number, reads = moment.scope, self._scope(moment.scope), {}
            step: sides.Step = {
                "task": self._task(moment.task, moment.call),
                "scope": number,
                "call": self._call(moment, reads),
                "include": moment.include,
            }
            if moment.status:
                step["status"], step["seen"] = moment.status, self._values.digest(moment.seen)
            if moment.message:
                step["message"] = self._values.encoder.text(moment.message[:2000])
            steps.append(step)
        return steps

    def _setting(self, name: str, value: Any) -> None:
        found = cast(sides.Definition, self._values.of(value, self._values.encoder.encode(value)))
        self._settings[name] = self._add({**found, "level": "magic", "file": None, "line": None})

    def _add(self, found: sides.Definition) -> int:
        key = found["digest"], found["level"], found["file"], found["line"], *found.get("needs", ())
        return self._definitions.add(key, found)

    def _scope(self, scope: Scope) -> int:
        if not self._scopes.entries:
            self._merges = scope.stack.merges
            for name, absent in noise.ARGUMENTS.items():
                value = scope.variables.get(name, absent)
                self._setting(name, sorted(map(str, value)) if isinstance(value, (list, tuple)) else value)
        numbers = (self._layer(scope, layer) for layer in scope.stack.layers if layer.data)
        found = list(dict.fromkeys(number for number in numbers if number is not None))
        return self._scopes.add(tuple(found), found)

    def _layer(self, scope: Scope, layer: Layer) -> int | None:
        data = scope.stack.remaining(layer)
        identity: Hashable = layer.key, layer.level, id(data)
        if layer.level in READ_LEVELS or "ansible_failed_task" in data:
            data = {name: data[name] for name in noise.PLACES if name in data}
            identity = tuple(data.items()) if layer.level == "magic" else ()
        if not data or not identity:
            return None
        if identity not in self._known_layers:
            definition = self._values.definition
            names = {str(name): self._add(definition(scope, layer, (name,), data[name])) for name in data}
            key = f"{layer.level} {self._values.file(layer.file)} {layer.group and layer.group.name}"
            number = self._layers.add((key, *names.items()), {"key": key, "definitions": names})
            self._known_layers[identity] = data, number
        return self._known_layers[identity][1]

    def _task(self, task: TaskInfo, call: Call) -> int:
        if task.id not in self._known_tasks:
            text, values = self._values.encoder.text, self._values
            files = list(dict.fromkeys(filter(None, [task.file, *(frame.file for frame in task.frames)])))
            for file in files:
                if file in self._target.sources and values.file(file) not in self._files:
                    self._files[str(values.file(file))] = values.digest(self._target.sources[file].text)
            described: sides.Task = {
                "name": text(task.name),
                "action": short_name(task.action),
                "role": task.role,
                "file": values.file(task.file),
                "line": task.line,
                "play": text(task.frames[-1].name),
                "handler": task.handler,
                "route": [text(frame.name) for frame in task.frames[:-1]],
                "files": [str(values.file(file)) for file in files],
                "args": {str(name): values.digest(raw) for name, raw in call.details.args.items()},
            }
            lines = [frame.line for frame in task.frames]
            self._known_tasks[task.id] = self._tasks.add(json.dumps([described, lines]), described)
        return self._known_tasks[task.id]

    def _call(self, moment: Moment, known: dict[Path, int]) -> int:
        scope, call, details = moment.scope, moment.call, moment.call.details
        if call not in self._known_calls:
            written = [short_name(moment.task.action), details.args, details.keywords, call.keywords]
            templates = [*scope.templates_in([details.args, call.keywords]), *call.templates]
            templates += (text for texts in details.keywords.values() for text in texts)
            self._known_calls[call] = self._values.digest([written, call.templates, call.sent]), templates
        digest, templates = self._known_calls[call]
        reads = self._reader.of(scope, templates, details.loop_names)
        needs = [*reads.needs, *call.needs]
        numbers: dict[str, int] = {}
        for path, doubt in reads.paths.items():
            if path not in known:
                known[path] = self._read(scope, path, doubt)
            numbers[self._values.encoder.text(paths.spell(path))] = known[path]
            needs += self._definitions.entries[known[path]].get("needs", ())
        if self._source.is_recording and details.no_log:
            needs.append(SECRET)
        described: sides.Call = {
            "digest": digest,
            "reads": numbers,
            "reads_of_others": list(reads.of_others),
            "loop_names": details.loop_names,
            "is_conditional": "when" in details.keywords,
            "is_random": CHANCE in needs,
            "sets": self._sets(moment),
            "needs": [one for one in dict.fromkeys(needs) if one != CHANCE],
        }
        return self._calls.add((digest, *numbers.items(), *described["needs"]), described)

    def _sets(self, moment: Moment) -> dict[str, sides.Assignment]:
        scope, details, found = moment.scope, moment.call.details, {}
        for name, raw in details.args.items() if short_name(moment.task.action) == "set_fact" else ():
            templates = [
                *scope.templates_in(raw),
                *details.keywords.get("when", ()),
                *details.keywords.get("loop", ()),
            ]
            reads = self._reader.of(scope, templates, details.loop_names)
            found[str(name)] = sides.Assignment(
                reads=[self._values.encoder.text(paths.spell(path)) for path in reads.paths],
                is_random=CHANCE in reads.needs,
            )
        return found

    def _read(self, scope: Scope, path: Path, doubt: Doubt | None) -> int:
        if doubt:
            found: sides.Definition = {
                "value": None,
                "digest": self._values.digest(doubt.candidates) if doubt.candidates else "",
                "needs": [doubt.needs],
                "level": doubt.level,
                "file": self._values.file(doubt.file),
                "line": doubt.line,
            }
            return self._add(found)
        if path[0] not in noise.HOST_LISTS:
            return self._add(self._values.read(scope, path))
        # These grow with the inventory, and most hosts have the same.
        held = scope.variables.get(path[0])
        if path not in self._known_groups or not (
            self._known_groups[path][0] is held or self._known_groups[path][0] == held
        ):
            self._known_groups[path] = held, self._add(self._values.read(scope, path))
        return self._known_groups[path][1]
