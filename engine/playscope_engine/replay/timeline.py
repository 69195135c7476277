"""What happened in a recorded run, in order."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from playscope_engine.api.protocol import Json
from playscope_engine.model.sources import Source
from playscope_engine.model.tasks import Frame, TaskInfo
from playscope_engine.model.yaml_positions import Outline, Position
from playscope_engine.recording.entries import Damaged
from playscope_engine.replay.store import Store

T = TypeVar("T")


class History(Generic[T]):
    """Things by the moment at which each was recorded. A moment is an entry's place among the events."""

    def __init__(self) -> None:
        self.moments: list[int] = []
        self.things: list[T] = []

    def add(self, moment: int, thing: T) -> None:
        self.moments.append(moment)
        self.things.append(thing)

    def until(self, moment: int) -> list[T]:
        return self.things[: bisect_right(self.moments, moment)]

    def at(self, moment: int, since: int = -1) -> T | None:
        index = bisect_right(self.moments, moment) - 1
        return self.things[index] if index >= 0 and self.moments[index] > since else None


@dataclass(eq=False)
class Visit:
    """Hosts at one task, or at one more attempt of it. `starts` and `results` hold entries by host."""

    task: TaskInfo
    play: int
    attempt: int
    began: int
    # When the last host had started, and when all that the task wrote was in place.
    ready: int
    ended: int
    starts: dict[str, Json] = field(default_factory=dict)
    results: dict[str, Json] = field(default_factory=dict)
    ignored: set[str] = field(default_factory=set)


class _TaskEnds(Outline):
    """All that is asked of a recorded file's outline."""

    def __init__(self) -> None:
        super().__init__("")
        self.ends: dict[int, int] = {}

    def end_line(self, start: Position) -> int:
        return self.ends.get(start[0], start[0])


class Timeline:
    def __init__(self, store: Store) -> None:
        self.plays: list[Json] = []
        self.end: Json | None = None
        self.inventories: History[Json] = History()
        self.edits: History[list[Json]] = History()
        self.sources: defaultdict[str, History[Source]] = defaultdict(History)
        # By host: the `host` entries, those of them with a stack, and the visits with their results.
        self.hosts: defaultdict[str, History[Json]] = defaultdict(History)
        self.stacks: defaultdict[str, History[int]] = defaultdict(History)
        self.visited: defaultdict[str, History[Visit]] = defaultdict(History)
        self.answered: defaultdict[str, History[Visit]] = defaultdict(History)
        self._tasks: list[TaskInfo] = []
        self._visits: list[Visit] = []
        self._outlines: defaultdict[str | None, _TaskEnds] = defaultdict(_TaskEnds)
        self.last_moment = 0
        for self.last_moment, (kind, fields) in enumerate(store.events()):
            self._take(self.last_moment, kind, fields)
        self.visits = [visit for visit in self._visits if visit.starts]
        for visit in self.visits:
            for host in visit.starts:
                self.visited[host].add(visit.began, visit)
            for host in visit.results:
                self.answered[host].add(visit.began, visit)

    def _take(self, moment: int, kind: str, fields: Json) -> None:
        visit = (
            self._visits[fields["visit"]] if kind in _OF_A_VISIT and fields.get("visit") is not None else None
        )
        if visit is not None:
            self._add_to(visit, moment, kind, fields)
        if kind == "host":
            self.hosts[fields["host"]].add(moment, fields)
            if fields.get("stack") is not None:
                self.stacks[fields["host"]].add(moment, fields["stack"])
        elif kind == "visit":
            task, attempt = self._tasks[fields["task"]], fields.get("attempt") or 1
            self._visits.append(Visit(task, fields["play"], attempt, moment, moment, moment))
        elif kind == "task":
            self._tasks.append(self._task(fields))
        elif kind == "source":
            source = Source(fields["text"].encode(errors="replace"), bool(fields.get("vaulted")))
            source.outline = self._outlines[fields["file"]]
            self.sources[fields["file"]].add(moment, source)
        elif kind == "play":
            self.plays.append(fields)
        elif kind == "inventory":
            self.inventories.add(moment, fields)
        elif kind == "edits":
            self.edits.add(moment, fields["edits"])
        elif kind == "end":
            if not 0 <= fields["code"] < 256:
                raise Damaged("its exit code is none")
            self.end = fields

    @staticmethod
    def _add_to(visit: Visit, moment: int, kind: str, fields: Json) -> None:
        host, visit.ended = fields["host"], moment
        if kind == "start":
            visit.starts[host], visit.ready = fields, moment
        elif kind == "result":
            if host not in visit.starts:
                raise Damaged("a result has no start")
            visit.results[host] = fields
        elif kind == "ignored":
            visit.ignored.add(host)

    def _task(self, fields: Json) -> TaskInfo:
        frames = tuple(
            Frame(str(one["id"]), one["kind"], one["name"], one.get("file"), one.get("line"))
            for one in fields["frames"]
        )
        if not frames:
            raise Damaged("a task lies in no play")
        file, line = fields.get("file"), fields.get("line")
        if line and fields.get("end_line"):
            self._outlines[file].ends[line] = fields["end_line"]
        name, role, handler = fields["name"], fields.get("role"), bool(fields.get("handler"))
        return TaskInfo(str(fields["id"]), name, role, fields["action"], file, line, 1, frames, handler)


_OF_A_VISIT = ("start", "result", "ignored", "host")
