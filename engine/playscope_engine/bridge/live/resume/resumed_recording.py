"""`--resume FILE`: what the recording is, and whether its results may count as work done."""

from __future__ import annotations

import datetime
import os

from playscope_engine.api.errors import CommandError
from playscope_engine.api.protocol import Refused
from playscope_engine.api.wording import count, some
from playscope_engine.bridge.live.live_target import LiveTarget
from playscope_engine.bridge.live.recording import recorded_run
from playscope_engine.bridge.live.resume.resuming import Resuming
from playscope_engine.bridge.live.run import Run
from playscope_engine.bridge.live.trials import Trials
from playscope_engine.masking.secrets import Secrets
from playscope_engine.model.sources import WORKING_FOLDER
from playscope_engine.model.tasks import short_name
from playscope_engine.recording import container, entries
from playscope_engine.recording.finished_work import FinishedWork
from playscope_engine.recording.reader import Reader

_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))


class ResumingRecording(Resuming):
    def __init__(self, run: Run, trials: Trials, path: str) -> None:
        """Raises Refused for a file that cannot be read."""
        contents = container.read(path)
        try:
            # Its tokens are no secrets of this run.
            work = FinishedWork(Reader(contents, Secrets()))
        except CommandError as error:
            raise Refused(f"cannot resume from {path}: {error}") from None
        finished = {host: tasks.in_order() for host, tasks in work.hosts.items()}
        super().__init__(run, trials, finished, work.unhandled)
        self._recorded = work.run
        self._has_checked = False
        self.refusal = "the recording is of a --check run, which did no work" if work.is_check else None
        self.notes += ["The recording has lost its end."] if contents.is_cut else []
        for old in (one for tasks in self.remaining.values() for one in tasks):
            if short_name(old.task.action) == "fetch" and old.results:
                fetched = (str(old.result_of(one.index).get("dest")) for one in old.inputs)
                if not all(os.path.exists(file) and file.startswith(WORKING_FOLDER) for file in fetched):
                    old.repeated_because = "what it fetched is not in this folder"

    def play_started(self, target: LiveTarget) -> None:
        if not self._has_checked:
            self._has_checked = True
            self.notes.insert(0, _description(self._recorded))
            self.refusal = self.refusal or self._other_project(target)
            if self.refusal:
                self.remaining.clear()
                self.unhandled.clear()

    def _other_project(self, target: LiveTarget) -> str | None:
        playbooks = self._recorded["playbooks"] if self._recorded else []
        if playbooks and set(playbooks).isdisjoint(recorded_run.playbook_names()):
            return f"the recording is of another project, whose playbook is {some(playbooks)}"
        recorded = {
            one.task.name
            for tasks in self.remaining.values()
            for one in tasks
            if short_name(one.task.action) != "gather_facts"
        }
        if recorded and recorded.isdisjoint(task.name for task in target.known_tasks()):
            return "the recording is of another project: none of its tasks is in this one"
        return None


def _description(run: entries.Run | None) -> str:
    if run is None:
        return "The recording does not say when or how it was made."
    try:
        made = datetime.datetime.fromisoformat(run["time"])
        seconds = int((datetime.datetime.now(datetime.timezone.utc) - made).total_seconds())
        unit, length = next((one for one in _UNITS if seconds >= one[1]), _UNITS[-1])
        age = f"is {count(max(seconds, 0) // length, unit)} old"
    except (ValueError, TypeError):
        age = "has no readable time"
    old, now = run["commit"], recorded_run.git_commit()
    commit = f", at commit {old[:10]}" if old else ""
    commit += f" (now {now[:10]})" if old and now and now != old else ""
    return f"The recording {age}: {run['command']}{commit}."
