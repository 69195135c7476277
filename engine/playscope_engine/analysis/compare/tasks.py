"""Saying of each task whether it differs, and how."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable

from playscope_engine.analysis.compare.leads import CauseLead, Leads, TaskLead
from playscope_engine.analysis.compare.matching import moved, place_of
from playscope_engine.analysis.compare.noise import Renaming
from playscope_engine.analysis.compare.report import Report
from playscope_engine.analysis.compare.work import changed_arguments, changed_files, diff_of_texts
from playscope_engine.api.comparison import ChangedTask, ChangeKind, Pair
from playscope_engine.api.sides import Side, Step, Task, Work
from playscope_engine.model.tasks import BAD

_ANOTHER_RUN = "the rest of the run"


class TaskJudge:
    def __init__(
        self,
        leads: Leads,
        report: Report,
        causes: set[CauseLead],
        settings: list[str],
        works: Callable[[TaskLead], list[Work | None]],
    ) -> None:
        self._leads, self._report, self._causes = leads, report, causes
        self._settings, self._works = settings, works
        self._old, self._new = leads.old, leads.new
        self._places = [{place_of(task) for task in side["tasks"]} for side in (self._old, self._new)]
        self._noted: set[int] = set()
        # For the host in hand: how each task changed.
        self._changes: dict[TaskLead, ChangedTask] = {}
        # And on each side, how often it comes to a task, as in a loop over an include.
        self._turns: list[Counter[Hashable]] = []

    def judge_host(self, pair: Pair) -> None:
        leads, host = self._leads.tasks[pair["new"]], pair["new"]
        self._note_moves(pair)
        self._changes = {}
        if not all(lead.old and lead.new for lead in leads):
            self._turns = [
                Counter(place_of(side["tasks"][step["task"]]) for step in side["hosts"][name]["steps"])
                for side, name in ((self._old, pair["old"]), (self._new, host))
            ]
        ends = self._old["hosts"][pair["old"]]["cut_short"], self._new["hosts"][host]["cut_short"]
        last_shared = max((index for index, lead in enumerate(leads) if lead.old and lead.new), default=-1)
        for index, lead in enumerate(leads):
            if index > last_shared and (end := ends[bool(lead.old)]):
                side = "new" if lead.old else "old"
                self._report.note(f"On the {side} side {end}, so the tasks after that are not compared", host)
                continue
            found = self._both(lead, host) if lead.old and lead.new else self._one(lead)
            if found:
                self._changes[lead] = found
                self._report.task(found, host, self._position(lead, leads, index))

    def _position(self, lead: TaskLead, leads: list[TaskLead], index: int) -> tuple[int, int]:
        """In the new side's list of tasks. One that is gone stands after the last that is not."""
        for before in range(index, -1, -1):
            if step := leads[before].new:
                return step["task"], index - before
        return -1, index

    def _note_moves(self, pair: Pair) -> None:
        olds, news = (
            tuple(step["task"] for step in side["hosts"][name]["steps"])
            for side, name in ((self._old, pair["old"]), (self._new, pair["new"]))
        )
        matches = self._leads.matches(olds, news)
        if id(matches) in self._noted:
            return
        self._noted.add(id(matches))
        for old, new in matches:
            if old is not None and new is not None:
                before, after = self._old["tasks"][olds[old]]["name"], self._new["tasks"][news[new]]["name"]
                if before != after:
                    self._report.note(f'"{before}" is now named "{after}"')
        for new in moved(matches):
            task = self._new["tasks"][news[new]]
            self._report.note(f'"{task["name"]}" has moved in the order, to {task["file"]}:{task["line"]}')

    def _because(self, lead: TaskLead) -> list[str]:
        return list(dict.fromkeys(one.change.name for one in lead.influence.causes if one in self._causes))

    def _entry(self, lead: TaskLead, change: ChangeKind, because: list[str]) -> ChangedTask:
        task = self._task(lead)
        return {
            "task": task["name"],
            "file": task["file"],
            "line": task["line"],
            "hosts": [],
            "change": change,
            "diff": None,
            "because": because,
            "args": [],
            "variants": [],
            "at": lead.at,
        }

    def _task(self, lead: TaskLead) -> Task:
        side, step = (self._new, lead.new) if lead.new else (self._old, lead.old)
        assert step
        return side["tasks"][step["task"]]

    def _one(self, lead: TaskLead) -> ChangedTask | None:
        """A task that only one side's host came to."""
        is_new, task = lead.new is not None, self._task(lead)
        step, work = lead.new or lead.old, self._works(lead)[is_new]
        assert step
        status = work["status"] if work else step.get("status")
        around = self._changes.get(lead.include) if lead.include else None
        own, other = (self._new, self._old) if is_new else (self._old, self._new)
        repeats = self._turns[is_new][place_of(task)] > 1
        exists = _exists(task, own, other, bool(lead.include)) and not repeats
        exists |= bool(around and around["change"] in ("runs", "skipped"))
        exists |= not around and place_of(task) in self._places[not is_new] and not repeats
        if status == "skipped" and (exists or lead.include):
            return None
        kinds: tuple[ChangeKind, ChangeKind] = ("skipped", "runs") if exists else ("removed", "added")
        because = self._because(lead.include) if lead.include else []
        found = self._entry(lead, kinds[is_new], because or (self._settings if exists else []))
        if status in (*BAD, "skipped"):
            found["status"] = {"old": None if is_new else status, "new": status if is_new else None}
        return found

    def _both(self, lead: TaskLead, host: str) -> ChangedTask | None:
        assert lead.old and lead.new
        old, new = self._works(lead)
        before, after = (old["status"], new["status"]) if old and new else map(_status, (lead.old, lead.new))
        because = self._because(lead)
        self._note_unknown(lead, host, old, new, because)
        found = None
        if before and after and (before == "skipped") != (after == "skipped"):
            around = self._changes.get(lead.include) if lead.include else None
            if around and around["change"] in ("runs", "skipped"):
                because = around["because"]
            found = self._entry(lead, "runs" if before == "skipped" else "skipped", because or self._settings)
        elif "skipped" in (before, after):
            return None
        elif (
            old and new and (self._new["is_recording"] or before == after or "failed" not in (before, after))
        ):
            found = self._changed_work(lead, old, new, because)
        if before and after and before != after:
            found = found or self._entry(lead, "result", because or self._settings)
            found["status"] = {"old": before, "new": after}
            failure = (new or lead.new) if after in BAD else (old or lead.old) if before in BAD else None
            if message := failure and failure.get("message"):
                found["message"] = message
        if found and old and new and not (before and after):
            found["if_it_runs"] = True
        return found

    def _changed_work(self, lead: TaskLead, old: Work, new: Work, because: list[str]) -> ChangedTask | None:
        influence = lead.influence
        if influence.is_noisy and not (because or influence.is_edited or lead.reads_others):
            return None
        renaming = Renaming(influence.noise, self._leads.renaming)
        if self._task(lead)["action"].startswith("include_"):
            # Another number of items shows in the tasks that it includes.
            for work in (old, new):
                work["passes"] = list({str(one): one for one in work["passes"]}.values())
        args = changed_arguments(old, new, renaming)
        diffs = changed_files(old, new, renaming)
        if not (args or diffs):
            return None
        found = self._entry(lead, "file" if diffs else "args", because)
        found["args"], found["diff"] = args, "".join(filter(None, diffs)) or diff_of_texts(args)
        return found

    def _note_unknown(
        self, lead: TaskLead, host: str, old: Work | None, new: Work | None, because: list[str]
    ) -> None:
        assert lead.old and lead.new
        if old and new:
            needs = [*old["needs"], *new["needs"]]
            if not self._new["is_recording"] and old["status"] == new["status"] == "failed":
                needs.append(f"a template that does not fail ({new['message']})")
        elif _status(lead.old) == _status(lead.new) == "skipped":
            needs = []
        else:
            needs = [
                *self._old["calls"][lead.old["call"]]["needs"],
                *self._new["calls"][lead.new["call"]]["needs"],
            ]
        if self._new["is_recording"] and not (_status(lead.old) and _status(lead.new)):
            needs += [_ANOTHER_RUN] * (_status(lead.old) != _status(lead.new))
        if needs:
            task, is_reached = self._task(lead), bool(because or lead.influence.is_edited)
            self._report.unknown(
                "task", task["name"], task, host, list(dict.fromkeys(needs)), is_reached, because
            )


def _status(step: Step) -> str | None:
    return step.get("status")


def _exists(task: Task, own: Side, other: Side, is_included: bool) -> bool:
    """Whether the other side has the task too, though its run did not come to it."""
    if task["handler"] and other["is_recording"]:
        return True
    # A recording lacks the file of a role that it never entered. What an include names may have changed.
    lacking = task["files"][:1] if task["route"] and not is_included else []
    return all(
        other["files"].get(file) == own["files"].get(file) or (file in lacking and file not in other["files"])
        for file in task["files"]
    )
