"""What a replay needs for its findings, and cannot work out without the project's files."""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from typing import Any

from playscope_engine.analysis import suspects
from playscope_engine.analysis.pass_inputs import inputs_of
from playscope_engine.analysis.task_files import TaskFiles, sends_a_file
from playscope_engine.api.errors import CommandError
from playscope_engine.model.layout import Layout
from playscope_engine.model.sources import Source
from playscope_engine.model.target import Target
from playscope_engine.model.values import scalars
from playscope_engine.recording.sources import SourceFiles
from playscope_engine.recording.writer import Writer

# Following a task's variables costs more than recording a host does.
MAX_FAILURES_A_TASK = 5
_LOOKS_UP = re.compile(r"\b(lookup|query|q)\s*\(")


class RecordedCauses:
    def __init__(self, writer: Writer, sources: SourceFiles) -> None:
        self._writer, self._sources = writer, sources
        self._layout = Layout()
        self._started: set[int] = set()
        self._failures: Counter[int] = Counter()

    def layout(self, target: Target) -> None:
        layout = target.layout()
        if layout == self._layout:
            return
        self._layout = layout
        unread = [
            {**vars(one), "names": [{"name": name, "line": line} for name, line in one.names.items()]}
            for one in layout.unread_files
        ]
        configs = [{key: one[key] for key in ("message", "file", "line")} for one in layout.unread_configs]
        self._writer.add("layout", unread=unread, configs=configs, interpreter=layout.interpreter_setting)

    def started(self, target: Target, host: str, task: Any, task_id: int) -> None:
        """For the task's first host."""
        if task_id not in self._started:
            self._started.add(task_id)
            texts = (one for one in scalars([task.args, task.vars, task.loop]) if isinstance(one, str))
            if sends_a_file(task.action) or any(map(_LOOKS_UP.search, texts)):
                self._files(target, host, task_id)

    def failed(self, target: Target, host: str, task_id: int) -> None:
        self._failures[task_id] += 1
        if self._failures[task_id] <= MAX_FAILURES_A_TASK:
            self.layout(target)
            self._files(target, host, task_id)

    def _files(self, target: Target, host: str, task_id: int) -> None:
        def search(folder: str, name: str) -> list[str]:
            found = target.files_named(host, folder, name)
            self._writer.once("search", task=task_id, folder=folder, name=name, files=found)
            return found

        def read(file: str) -> Source:
            self._sources.keep(file, source := target.source(file))
            return source

        # Where the task's template cannot be read, the recording lacks it too.
        with contextlib.suppress(CommandError):
            if inputs := inputs_of(target, host, target.item_in_focus(host)):
                suspects.follow(inputs, TaskFiles(search, read), None, {})
