"""Going through two hosts' steps side by side, to find what may differ and what would cause it.

Nothing is templated here. Each lead carries the questions whose replies will settle it.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cache

from playscope_engine.analysis.compare import noise
from playscope_engine.analysis.compare.matching import Match, match_tasks
from playscope_engine.analysis.compare.values import READ_LEVELS
from playscope_engine.analysis.compare.variables import Rewritten, Variables, is_hidden, root_of
from playscope_engine.api.comparison import Pair, Spots
from playscope_engine.api.sides import Definition, Side, Step


@dataclass(eq=False)
class CauseLead:
    """A definition that differs for one pair of hosts."""

    change: Rewritten
    at: Spots
    # The variables that use it, each with where to ask for its values. None if it is known to differ.
    users: dict[str, Spots | None] = field(default_factory=dict)
    # Whether only its templated values can tell.
    is_open: bool = False


@dataclass
class Influence:
    """What makes something differ."""

    causes: dict[CauseLead, None] = field(default_factory=dict)
    # The old and the new text of what is left out, such as the time. It may be known to be there without.
    noise: dict[str, str] = field(default_factory=dict)
    is_noisy: bool = False
    # It is written differently, or rests on a task that is.
    is_edited: bool = False
    # For a `set_fact`: what makes each of its names differ.
    by_name: dict[str, Influence] = field(default_factory=dict)

    def add(self, other: Influence) -> None:
        self.causes |= other.causes
        self.noise |= other.noise
        self.is_noisy |= other.is_noisy
        self.is_edited |= other.is_edited


@dataclass(eq=False)
class TaskLead:
    old: Step | None
    new: Step | None
    at: Spots
    influence: Influence = field(default_factory=Influence)
    # The lead of the dynamic include that brought it in.
    include: TaskLead | None = None
    is_rewritten: bool = False
    reads_others: bool = False
    is_open: bool = False


class Leads:
    def __init__(self, old: Side, new: Side, pairs: list[Pair], everything: bool) -> None:
        self.old, self.new, self.everything = old, new, everything
        self.variables = Variables(old, new)
        self.renaming = noise.Renaming({} if everything else {pair["old"]: pair["new"] for pair in pairs})
        self.causes: dict[Hashable, CauseLead] = {}
        # By host of the new side.
        self.tasks: dict[str, list[TaskLead]] = {}
        self.matches = cache(self._matches)
        self.of_others = cache(self._of_others)
        self.same_but_for_hosts = cache(self._same_but_for_hosts)
        self.doubts_every_task = False
        self._pairs = pairs

    def follow(self, pair: Pair) -> None:
        self.tasks[pair["new"]] = _HostLeads(self, pair).find()

    def cause(self, change: Rewritten, at: Spots, scopes: tuple[int, int] | None) -> CauseLead:
        key = at["new"]["host"], change.name, id(change.old), id(change.new)
        if key not in self.causes:
            sides = [one for one in (change.old, change.new) if one]
            is_merged = (self.old["merges"] or self.new["merges"]) and sides[0]["level"] not in READ_LEVELS
            self.causes[key] = CauseLead(change, at, is_open=is_merged or any("uses" in one for one in sides))
        lead = self.causes[key]
        for name in self.variables.new.users(scopes[1], change.name) if scopes else ():
            if scopes and name not in self.variables.rewritten(*scopes):
                lead.users.setdefault(name, at)
        return lead

    def _matches(self, old: tuple[int, ...], new: tuple[int, ...]) -> list[Match]:
        return match_tasks([self.old["tasks"][one] for one in old], [self.new["tasks"][one] for one in new])

    def _same_but_for_hosts(self, old: int, new: int) -> bool:
        return self.renaming.equal(
            self.old["definitions"][old]["value"], self.new["definitions"][new]["value"]
        )

    def _of_others(self, pattern: str) -> dict[CauseLead, None]:
        """The causes on any host that `hostvars` leads to by such a name. One host stands for each."""
        found: dict[Hashable, CauseLead] = {}
        for pair in self._pairs:
            old, new = self.old["hosts"][pair["old"]]["scope"], self.new["hosts"][pair["new"]]["scope"]
            if old is None or new is None:
                continue
            for name, change in self.variables.rewritten(old, new).items():
                reached = (name, *self.variables.new.users(new, name))
                if name not in noise.PLACES and any(re.fullmatch(pattern, one) for one in reached):
                    found.setdefault(name, self.cause(change, spots(pair, None, None), (old, new)))
        return dict.fromkeys(found.values())


def spots(pair: Pair, old: int | None, new: int | None) -> Spots:
    return {"old": {"host": pair["old"], "step": old}, "new": {"host": pair["new"], "step": new}}


class _HostLeads:
    def __init__(self, leads: Leads, pair: Pair) -> None:
        self._leads, self._pair = leads, pair
        self._old, self._new = leads.old["hosts"][pair["old"]], leads.new["hosts"][pair["new"]]
        # Of the steps so far: by the file and line of the new task, and by the names that its loop sets.
        self._by_place: defaultdict[str | None, dict[int, Influence]] = defaultdict(dict)
        self._by_loop_name: dict[str, Influence] = {}
        self._by_scopes: dict[tuple[int, int], dict[str, Influence]] = {}

    def find(self) -> list[TaskLead]:
        leads, olds, news = self._leads, self._old["steps"], self._new["steps"]
        if not (olds or news) and self._old["scope"] is not None and self._new["scope"] is not None:
            self._in_scopes((self._old["scope"], self._new["scope"]), spots(self._pair, None, None))
        found: list[TaskLead] = []
        by_old: dict[int | None, TaskLead] = {}
        by_new: dict[int | None, TaskLead] = {}
        for old, new in leads.matches(*(tuple(step["task"] for step in steps) for steps in (olds, news))):
            at = spots(self._pair, old, new)
            lead = TaskLead(None if old is None else olds[old], None if new is None else news[new], at)
            if lead.new and lead.new["include"] is not None:
                lead.include = by_new.get(lead.new["include"])
            elif lead.old and lead.old["include"] is not None:
                lead.include = by_old.get(lead.old["include"])
            by_old[old] = by_new[new] = lead
            if lead.old and lead.new:
                self._examine(lead, lead.old, lead.new)
            else:
                lead.influence.is_edited = True
                lead.is_open = not (leads.new if lead.new else leads.old)["is_recording"]
            self._remember(lead)
            found.append(lead)
        return found

    def _remember(self, lead: TaskLead) -> None:
        if not lead.new:
            return
        task, influence = self._leads.new["tasks"][lead.new["task"]], Influence()
        influence.add(lead.influence)
        influence.by_name = lead.influence.by_name
        if lead.include and not lead.old:
            influence.add(lead.include.influence)
        self._by_place[task["file"]][task["line"] or 0] = influence
        if task["action"].startswith("include_"):
            self._by_loop_name |= dict.fromkeys(
                self._leads.new["calls"][lead.new["call"]]["loop_names"], influence
            )

    def _examine(self, lead: TaskLead, old: Step, new: Step) -> None:
        leads, influence = self._leads, lead.influence
        one, other = leads.old["calls"][old["call"]], leads.new["calls"][new["call"]]
        scopes = old["scope"], new["scope"]
        in_scopes = self._in_scopes(scopes, lead.at)
        lead.is_rewritten = influence.is_edited = one["digest"] != other["digest"]
        influence.is_noisy = other["is_random"]
        by_path: defaultdict[str, Influence] = defaultdict(Influence)
        for path in {**one["reads"], **other["reads"]}:
            numbers = one["reads"].get(path), other["reads"].get(path)
            before, after = (
                None if number is None else side["definitions"][number]
                for side, number in zip((leads.old, leads.new), numbers, strict=True)
            )
            if after and "needs" in after and (writer := self._writer(path, after)):
                by_path[path].add(writer)
            if before and after and before["digest"] == after["digest"]:
                continue
            if root_of(path) in in_scopes:
                by_path[path].add(in_scopes[root_of(path)])
            elif (
                before
                and after
                and before["digest"]
                and after["digest"]
                and "needs" in after
                and is_hidden(after)
            ):
                # One of the files that a run may load defines it otherwise.
                by_path[path].is_edited = not leads.new["is_recording"]
            elif before and after and {before["level"], after["level"]} & {*READ_LEVELS}:
                by_path[path].add(
                    self._of_read(path, before, after, leads.same_but_for_hosts(*numbers), lead.at, scopes)
                )
        for found in by_path.values():
            influence.add(found)
        for pattern in {*one["reads_of_others"], *other["reads_of_others"]}:
            lead.reads_others = True
            influence.causes |= leads.of_others(pattern)
        written = leads.old["tasks"][old["task"]]["args"], leads.new["tasks"][new["task"]]["args"]
        for name, assignment in other["sets"].items() if not lead.reads_others else ():
            is_edited = written[0].get(name) != written[1].get(name) or (
                lead.is_rewritten and written[0] == written[1]
            )
            own = influence.by_name[name] = Influence(is_noisy=assignment["is_random"], is_edited=is_edited)
            for path in assignment["reads"]:
                own.add(by_path[path])
            if lead.include and not (own.causes or own.is_noisy):
                own.causes |= lead.include.influence.causes
        is_recording = leads.new["is_recording"]
        lead.is_open = bool(
            influence.causes
            or influence.is_edited
            or leads.doubts_every_task
            or old.get("seen") != new.get("seen")
            or (lead.reads_others and (is_recording or self._pair["old"] != self._pair["new"]))
            or (not is_recording and influence.is_noisy and other["is_conditional"])
            or (not is_recording and lead.include and lead.include.is_open)
        )

    def _in_scopes(self, scopes: tuple[int, int], at: Spots) -> dict[str, Influence]:
        """For each variable that is written differently."""
        if scopes not in self._by_scopes:
            changes = self._leads.variables.rewritten(*scopes).items()
            self._by_scopes[scopes] = {name: self._of_change(change, at, scopes) for name, change in changes}
        return self._by_scopes[scopes]

    def _of_change(self, change: Rewritten, at: Spots, scopes: tuple[int, int]) -> Influence:
        known = change.new or change.old
        assert known
        if known["level"] == "magic" and not self._leads.everything:
            return _as_noise(change)
        writer = self._writer(change.name, known)
        if writer and writer.causes and not (writer.is_edited and known["level"] == "set-fact"):
            for cause in writer.causes:
                cause.users[change.name] = None
                for name in self._leads.variables.new.users(scopes[1], change.name):
                    cause.users.setdefault(name, at)
            return writer
        if writer and not writer.is_edited and not self._leads.everything:
            values = (one and noise.steady(one["value"], None) for one in (change.old, change.new))
            if writer.is_noisy or (change.old and change.new and noise.Renaming({}).equal(*values)):
                return _as_noise(change)
        return Influence({self._leads.cause(change, at, scopes): None})

    def _of_read(
        self,
        path: str,
        old: Definition,
        new: Definition,
        is_renamed: bool,
        at: Spots,
        scopes: tuple[int, int],
    ) -> Influence:
        """Of a fact, a result or a magic variable."""
        if is_hidden(old) or is_hidden(new):
            return Influence()
        change = Rewritten(path, old if old["level"] else None, new if new["level"] else None)
        level = new["level"] or old["level"]
        if not self._leads.everything and (
            is_renamed
            or noise.is_noise(path, level, self._pair["old"] != self._pair["new"])
            or self._leads.renaming.equal(*(noise.steady(one["value"], level) for one in (old, new)))
        ):
            return Influence(is_noisy=True) if root_of(path) in noise.HOST_LISTS else _as_noise(change)
        if level == "register":
            return self._of_change(change, at, scopes)
        return Influence({self._leads.cause(change, at, scopes): None})

    def _writer(self, name: str, definition: Definition) -> Influence | None:
        """What made the task differ that wrote it."""
        if definition["level"] in ("include-params", "task-vars", "magic"):
            return self._by_loop_name.get(root_of(name))
        if definition["level"] not in ("set-fact", "register"):
            return None
        tasks, line = self._by_place[definition["file"]], definition["line"] or 0
        start = line if line in tasks else max((one for one in tasks if one <= line), default=None)
        return None if start is None else tasks[start].by_name.get(root_of(name), tasks[start])


def _as_noise(change: Rewritten) -> Influence:
    values = (one and one["value"] for one in (change.old, change.new))
    return Influence(noise=dict(noise.changed_scalars(*values)), is_noisy=True)
