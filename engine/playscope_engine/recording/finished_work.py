"""The tasks that a recorded run has finished, for another run to resume from."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from playscope_engine.api.protocol import MASK
from playscope_engine.model.finished_tasks import AsWritten, FinishedTask, FinishedTasks, packed_results
from playscope_engine.model.inputs import Inputs, address_of, digest, stays_on_controller
from playscope_engine.model.references import included_templates, looks_templated, references
from playscope_engine.model.tasks import TaskInfo
from playscope_engine.model.unhandled_changes import UnhandledChanges
from playscope_engine.model.values import mapped, scalars
from playscope_engine.recording import codec, entries
from playscope_engine.recording.entries import Damaged
from playscope_engine.recording.reader import Reader, task_info

_MASKED = "its recorded arguments or result are masked"
_UNTOLD = "the recording is from an earlier playscope, and does not tell whether it is the same"
# In a template: what can give another value though every variable is the same.
_UNSTEADY = re.compile(r"\b(lookup|query|q|now)\s*\(|\|\s*[\w.]*(random|shuffle)\b|\b(hostvars|vars)\b")
_UNRECORDED_KEYWORDS = re.compile(r"\b(check_mode|environment|module_defaults)\s*:")


class FinishedWork:
    def __init__(self, reader: Reader) -> None:
        self.run: entries.Run | None = None
        self.is_check = False
        self.hosts: defaultdict[str, FinishedTasks] = defaultdict(FinishedTasks)
        self._reader = reader
        self._inherited = UnhandledChanges({})
        self._sources: dict[str, str] = {}
        self._keyword_files: dict[str, str] = {}
        tasks: list[TaskInfo] = []
        visits: list[TaskInfo] = []
        starts: dict[tuple[int, str], entries.Start] = {}
        results: dict[tuple[int, str], FinishedTask] = {}
        for kind, fields in reader.events():
            at = fields.get("visit"), fields.get("host")
            if kind == "run":
                self.run, self.is_check = fields, fields["check"]
            elif kind == "source":
                self._note_source(fields)
            elif kind == "task":
                tasks.append(task_info(fields))
            elif kind == "visit":
                visits.append(tasks[fields["task"]])
            elif kind == "start":
                starts[at] = fields
            elif kind == "result" and at in starts:
                results[at] = self._finished(visits[at[0]], starts.pop(at), fields)
                self.hosts[at[1]].add(results[at])
            elif kind == "ignored" and at in results:
                results[at].ignored = True
            elif kind == "rewound":
                later = ((visit, at[1]) for visit in range(at[0], len(visits)))
                self.hosts[at[1]].drop({results[one] for one in later if one in results}, fields["forget"])
            elif kind == "unhandled":
                self._note_unhandled(fields)
        self.unhandled = self._all_unhandled()

    def _note_unhandled(self, entry: entries.Unhandled) -> None:
        passes = (
            [(to["address"], to["delegate"], to["controller"]) for to in one] for one in entry["passes"]
        )
        self._inherited.add(entry["host"], tuple(entry["task"]), passes)

    def _all_unhandled(self) -> UnhandledChanges:
        """Its own, and those of the run before it that it did not come to."""
        for host, finished in self.hosts.items():
            for one in (*finished.in_order(), *finished.taken_back()):
                if one.is_accepted:
                    self._inherited.move_past(host, one.task)
        unhandled = UnhandledChanges(self.hosts)
        unhandled.extend(self._inherited)
        return unhandled

    def _note_source(self, source: entries.Source) -> None:
        self._sources[source["file"]] = source["text"]
        if _UNRECORDED_KEYWORDS.search(source["text"]):
            self._keyword_files[source["file"]] = source["text"]

    def _finished(self, task: TaskInfo, start: entries.Start, result: entries.Result) -> FinishedTask:
        finished = FinishedTask(task, result["status"], result["tolerated"], items=len(result["items"]))
        finished.has_changed_item = any(item["status"] == "changed" for item in result["items"])
        finished.more_handlers = result["more_handlers"]
        if not finished.is_accepted and finished.status != "failed":
            return finished
        if stays_on_controller(task.action) or (finished.status == "skipped" and self.run is None):
            return finished
        data = dict(self._reader.mapping(result["data"]))
        if self.run is None:
            self._judge_as_written(finished, start, result, data)
        elif result["inputs"] is not None:
            calls = self._reader.entry(entries.Inputs, result["inputs"])["calls"]
            names = (
                "index",
                "address",
                "delegate",
                "item",
                "args",
                "files",
                "controller",
                "changed",
                "failed",
            )
            finished.inputs = [Inputs(*(call[name] for name in names)) for call in calls]  # type: ignore[literal-required]
            if any(one.args is None or MASK in f"{one.address}{one.delegate}" for one in finished.inputs):
                finished.repeated_because = _MASKED
        parts = data.get("results") if finished.items else [data]
        if finished.inputs and (result["no_log"] or _is_masked(data)):
            finished.repeated_because = _MASKED
        elif finished.inputs:
            if not (isinstance(parts, list) and all(isinstance(part, dict) for part in parts)):
                raise Damaged("a loop's result cannot be read")
            if not all(0 <= one.index < len(parts) for one in finished.inputs):
                raise Damaged("a task has inputs for an item that it lacks")
            # As plain text, which Ansible does not trust.
            plain = mapped(parts, lambda part: str.__str__(part) if isinstance(part, str) else part)
            finished.results = packed_results(plain)
        return finished

    def _judge_as_written(
        self, finished: FinishedTask, start: entries.Start, result: entries.Result, data: Mapping[str, Any]
    ) -> None:
        """No template of the recording is run: equal templates over equal variables give equal values."""
        reader = self._reader
        call, layers = reader.entry(entries.Call, start["call"]), self._layers(start["stack"])
        args = dict(reader.mapping(call["args"]))
        template = self._sources.get(call["template_file"] or "")
        connection = None if start["connection"] is None else reader.value(start["connection"])
        self.is_check |= _find(layers, "ansible_check_mode") is True
        keywords = (one["templates"] for one in call["keywords"] if one["name"] == "environment")
        pending: list[Any] = [args, template, *keywords]
        used: dict[str, Any] = {}
        is_told = isinstance(connection, Mapping) and not any("connection" in one for one in result["items"])
        is_told &= not (reader.header["merge"] or reader.entry(entries.Stack, start["stack"])["popped"])
        while pending:
            for text in scalars(pending.pop(), keys=True):
                if type(text) is str and looks_templated(text):
                    is_told &= not (_UNSTEADY.search(text) or included_templates(text))
                    names = {str(one.path[0]) for one in references(text)} - {
                        *used,
                        *call["loop_names"],
                        "omit",
                    }
                    used |= {name: _find(layers, name) for name in names}
                    pending += (used[name] for name in names)
        task = finished.task
        files = {task.file, *(frame.file for frame in task.frames)}
        finished.written = AsWritten(
            digest(args),
            {name: digest(value) for name, value in used.items()},
            address_of(connection) if isinstance(connection, Mapping) else "",
            template,
            {file: text for file, text in self._keyword_files.items() if file in files},
            None if is_told else _UNTOLD,
        )
        parts = data.get("results") if isinstance(data.get("results"), list) else None
        for index, item in enumerate(result["items"] or [None]):
            if item is None or item["status"] != "skipped":
                part = parts[index] if item and parts and index < len(parts) else None
                value = (
                    digest(part.get(str(part.get("ansible_loop_var")))) if isinstance(part, dict) else None
                )
                finished.inputs.append(Inputs(index, "", None, value, None))
        if _is_masked([args, used, connection]):
            finished.repeated_because = _MASKED

    def _layers(self, stack: int) -> list[Mapping[Any, Any]]:
        """Highest first."""
        reader, found = self._reader, []
        pending = [
            reader.entry(entries.Step, one)["node"] for one in reader.entry(entries.Stack, stack)["steps"]
        ]
        while pending:
            if isinstance(node := pending.pop(), list):
                pending += node[1:]
            else:
                found.append(reader.mapping(reader.entry(entries.Layer, node)["data"]))
        return found


def _find(layers: list[Mapping[Any, Any]], name: str) -> Any:
    return next((layer[name] for layer in layers if name in layer), None)


def _is_masked(value: Any) -> bool:
    return any(
        isinstance(part, (codec.Vaulted, codec.Unrecorded))
        or (isinstance(part, str) and codec.TOKEN.search(part))
        for part in scalars(value, keys=True)
    )
