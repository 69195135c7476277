"""Whether a task runs on a host, and what decides against it: from the plan, and from the run so far."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from playscope_engine.api.findings import Finding, finding
from playscope_engine.api.wording import some
from playscope_engine.model.plan import Keyword, Plan, Route, Rules, Step, Turn, route_of
from playscope_engine.model.references import looks_templated
from playscope_engine.model.tasks import BAD, TaskInfo, short_name

_FOR_ALL_HOSTS = ("end_play", "end_batch")


@dataclass
class Verdict:
    # None where only a run knows.
    runs: bool | None
    reasons: list[Finding] = field(default_factory=list)


@dataclass
class Progress:
    """How far a run has got."""

    turns: Callable[[str], list[Turn]]
    # The task that it is at, unless it is over.
    at: TaskInfo | None
    is_over: bool
    # Those that are stopped there.
    hosts: list[str]


class WhyNot:
    def __init__(self, plan: Plan, host: str, progress: Progress | None) -> None:
        self._plan, self._host, self._progress = plan, host, progress
        self._order = {step: index for index, step in enumerate(plan.steps)}
        self._steps: dict[Route, list[Step]] = {}
        for step in plan.steps:
            self._steps.setdefault(route_of(step.task), []).append(step)
        self._turns_of = cache(self._turns_by_route)
        self._own = cache(self._decide)
        self._now = self._position()

    def of(self, step: Step) -> Verdict:
        verdict = self._own(step)
        if verdict.runs is False or self._turns_at(step):
            return verdict
        cut_short = self._cut_short(step)
        return verdict if cut_short.runs else _all([verdict, cut_short])

    def of_turns(self, turns: list[Turn], rules: Rules | None = None) -> Verdict:
        if any(turn.status != "skipped" for turn in turns):
            return Verdict(True)
        return Verdict(False, [self._skipped(turns[-1], rules or Rules())])

    def is_past(self, step: Step) -> bool:
        if step.task.handler and self._now < len(self._order):
            return bool(self._turns_at(step)) or self._order[step.play.steps[-1]] < self._now
        return bool(self._turns_at(step)) or self._order[step] < self._now

    def _turns_by_route(self, host: str) -> dict[Route, list[Turn]]:
        turns: dict[Route, list[Turn]] = {}
        for turn in self._progress.turns(host) if self._progress else ():
            turns.setdefault(route_of(turn.task), []).append(turn)
        return turns

    def _turns_at(self, step: Step, host: str | None = None) -> list[Turn]:
        route = route_of(step.task)
        turns, twins = self._turns_of(host or self._host).get(route, []), self._steps[route]
        # Two roles may depend on one role through a third, and then share a route.
        return turns if len(twins) == 1 else turns[twins.index(step) :][:1]

    def _step_of(self, task: TaskInfo) -> Step | None:
        """Or else the include around it, if only the run knew what that names."""
        route = route_of(task)
        return next(
            (self._steps[route[at:]][0] for at in range(len(route)) if route[at:] in self._steps), None
        )

    def _position(self) -> int:
        """The index of the first step that the run has not left behind."""
        progress = self._progress
        if progress is None or progress.is_over or progress.at is None:
            return len(self._order) if progress and progress.is_over else 0
        if not progress.at.handler and (step := self._step_of(progress.at)):
            return self._order[step]
        place = route_of(progress.at)[-1]
        in_play = [step for step in self._plan.steps if route_of(step.task)[-1] == place]
        done = [step for step in in_play if not step.task.handler and self._turns_at(step)]
        return self._order[done[-1]] + 1 if done else self._order[in_play[0]] if in_play else 0

    def _decide(self, step: Step) -> Verdict:
        """By its own rules and those of its includes, supposing that the host gets that far."""
        if turns := self._turns_at(step):
            return self.of_turns(turns, step.rules)
        verdicts = []
        for check in (
            self._in_play,
            self._left_out,
            self._included,
            self._notified,
            self._repeated,
            self._once,
        ):
            verdicts.append(check(step))
            if verdicts[-1].runs is False:
                return verdicts[-1]
        if self.is_past(step):
            return self._passed_over(step)
        return _all([*verdicts, *self._ahead(step)])

    def _in_play(self, step: Step) -> Verdict:
        play, host = step.play, self._host
        if host in play.members:
            return Verdict(True)
        if host in play.beyond_limit:
            said = f"--limit leaves {host} out of play {play.number}. Add it to the limit."
        elif play.is_open and not self.is_past(step):
            said = f"Only a run can tell whether {host} is among the hosts `{play.hosts.value}`."
            return self._no("hosts", said, play.hosts, None)
        else:
            said = (
                f"Play {play.number} is for `{play.hosts.value}`, which matches"
                f" {some(play.members) or 'no host'} and not {host}. Change the pattern or the groups."
            )
        return self._no("hosts", said, play.hosts)

    def _left_out(self, step: Step) -> Verdict:
        return Verdict(not step.rules.left_out, step.rules.left_out)

    def _included(self, step: Step) -> Verdict:
        if step.include is None:
            return Verdict(True)
        outer, include = self._own(step.include), step.include.task
        lead = f"It lies in the include at {_place(include)}."
        reasons: list[Finding] = [
            one if one["message"].startswith("It lies in") else {**one, "message": f"{lead} {one['message']}"}
            for one in outer.reasons
        ]
        if outer.runs is False or self.is_past(step):
            return Verdict(outer.runs, reasons)
        loaded, named = self._plan.is_loaded(step, self._host), Verdict(True)
        if loaded.needs:
            said = (
                f"Only a run can tell whether this include names {step.task.file}: it needs {loaded.needs}."
            )
            named = self._no("condition", said, include, None)
        elif not loaded.value:
            named = self._no("condition", f"For {self._host}, this include names another file.", include)
        return _all([Verdict(outer.runs, reasons), named])

    def _notified(self, step: Step) -> Verdict:
        rules = step.rules
        if not step.task.handler or step.include:
            return Verdict(True)
        notifiers = [one for one in step.play.steps if one is not step and _may_notify(one.rules, rules)]
        if rules.hidden_by and not notifiers:
            said = (
                f"The handler at {_place(rules.hidden_by)} has the same name, and Ansible notifies only"
                " that one. Rename one, or let both `listen` to a topic."
            )
            return self._no("hidden-handler", said, rules.hidden_by)
        if not notifiers:
            said = f"No task of play {step.play.number} notifies it. Check the spelling in `notify`."
            return self._no("not-notified", said, step.task)
        return _any([self._notifies(one) for one in notifiers])

    def _notifies(self, step: Step) -> Verdict:
        turns, where = self._turns_at(step), step.rules.notify
        assert where
        lead = f"{step.task.name!r} notifies it only when it reports a change"
        if any(turn.status == "changed" for turn in turns):
            return Verdict(True)
        if turns and turns[-1].status != "running":
            return self._no("not-notified", f"{lead}, and its result was {turns[-1].status}.", where)
        if step.rules.never_changes:
            return self._no("not-notified", f"{lead}, which its `changed_when` rules out.", where)
        if not step.task.handler and self.of(step).runs is False:
            return self._no("not-notified", f"{lead}, and it does not run. Ask `whynot` about it.", where)
        if self.is_past(step):
            return self._no("not-notified", f"{lead}, and it did not run.", where)
        return self._no("not-notified", f"{lead}, which only a run can tell.", where, None)

    def _repeated(self, step: Step) -> Verdict:
        repeats = step.rules.repeats
        if repeats is None:
            return Verdict(True)
        before = step.play.steps[: step.play.steps.index(step)]
        first_run = [one for one in before if one.task.role == step.task.role and not one.rules.repeats]
        # A role counts as run once one of its tasks has.
        ran = _any(self._own(one) for one in first_run).runs
        said = (
            f"The role {step.task.role} {'has' if ran else 'may have'} run in this play already, from"
            f" {repeats.value}. To repeat it, set `allow_duplicates: true` in its meta/main.yml."
        )
        return Verdict(True) if ran is False else self._no("role-already-ran", said, repeats, ran and False)

    def _once(self, step: Step) -> Verdict:
        once, members = step.rules.run_once, step.play.members
        if once is None:
            return Verdict(True)
        first = next((host for host in members if self._turns_at(step, host)), None)
        if first is None and not self.is_past(step):
            first = next((host for host in members if not self._has_failed(host)), None)
            if once.value == "serial" and first != self._host:
                return self._no(
                    "run-once", "It runs only on the first host of each `serial` batch.", once, None
                )
        if first in (None, self._host):
            return Verdict(True)
        return self._no("run-once", f"It runs once, on {first}, and {self._host} gets that result.", once)

    def _has_failed(self, host: str) -> bool:
        turns = self._progress.turns(host) if self._progress else []
        return bool(turns) and turns[-1].status in BAD and not turns[-1].ignored

    def _ahead(self, step: Step) -> Iterator[Verdict]:
        rules, host = step.rules, self._host
        if rules.section and rules.section.value == "rescue":
            yield self._no("condition", "It runs only if a task of its block fails.", rules.section, None)
        if rules.loop:
            items = self._plan.has_items(step, host)
            if items.needs:
                said = f"Only a run can tell whether its loop has items: it needs {items.needs}."
                yield self._no("empty-loop", said, rules.loop, None)
            elif not items.value:
                yield Verdict(False, [self._empty_loop(rules.loop)])
                return
        for condition, holds in zip(rules.conditions, self._plan.conditions(step, host), strict=True):
            if holds.needs:
                said = f"Only a run can tell whether `{condition.value}` holds: it needs {holds.needs}."
                yield self._no("condition", said, condition, None)
            elif not holds.value:
                yield Verdict(False, [self._false(condition, step.task, "is")])
                return
        if rules.check_mode and rules.check_mode.value:
            yield Verdict(False, [self._check_mode(step.task, rules.check_mode)])

    def _passed_over(self, step: Step) -> Verdict:
        """The run has gone past it without a result."""
        section = step.rules.section
        if (cut_short := self._cut_short(step)).runs is False:
            return cut_short
        if section and section.value == "rescue":
            return self._no("condition", "It runs only if a task of its block fails, and none did.", section)
        same_file = (one for one in step.play.steps if one.task.file == step.task.file)
        if step.include and self._turns_at(step.include) and not any(map(self._turns_at, same_file)):
            return self._no(
                "condition", f"For {self._host}, this include named another file.", step.include.task
            )
        for host in dict.fromkeys(host for play in self._plan.plays for host in play.members):
            if self._progress and self._has_failed(host):
                task = self._progress.turns(host)[-1].task
                said = f"{host} failed at {task.name!r}, which ended the play before {self._host} got here."
                return Verdict(False, [finding("failed", said, task.file, task.line, host=host)])
        return self._no("ended", f"The run or its play ended before {self._host} got here.", step.play.hosts)

    def _cut_short(self, step: Step) -> Verdict:
        """Whether the host leaves the play or the block before it gets there."""
        for turn in self._progress.turns(self._host) if self._progress else ():
            failed = self._step_of(turn.task) if turn.status in BAD and not turn.ignored else None
            if failed and self._is_cut_off(step, failed, turn.status):
                how = "failed" if turn.status == "failed" else "was unreachable"
                return self._failure(f"{self._host} {how} at {turn.task.name!r}", step, turn.task)
        verdicts = []
        for earlier in step.play.steps[: step.play.steps.index(step)]:
            if short_name(earlier.task.action) in ("meta", "fail") and not earlier.task.handler:
                verdicts.append(self._gets_past(earlier, step))
                if verdicts[-1].runs is False:
                    break
        return _all(verdicts)

    def _is_cut_off(self, step: Step, failed: Step, status: str) -> bool:
        rescuer, section = failed.rules.rescuer, step.rules.section
        around = {one.id for one in step.task.enclosures}
        if self._order[failed] >= self._order[step] and not (
            failed.task.handler and failed.play is step.play
        ):
            return False
        if status == "unreachable":
            return True
        if (
            section
            and section != failed.rules.section
            and around & {one.id for one in failed.task.enclosures}
        ):
            return False
        return rescuer is None or rescuer.value in around

    def _failure(self, cause: str, step: Step, at: TaskInfo) -> Verdict:
        handlers = ", or run with --force-handlers" if step.task.handler else ""
        return self._no("failed", f"{cause}, and does not get here. Mend that task{handlers}.", at)

    def _gets_past(self, earlier: Step, step: Step) -> Verdict:
        ends = earlier.rules.ends
        if ends is None or (ends == "end_role" and earlier.task.role != step.task.role):
            return Verdict(True)
        if ends == "fail":
            # A failure that only a run can tell of is no more a doubt here than any other task's.
            is_sure = not self.is_past(earlier) and self._is_cut_off(step, earlier, "failed")
            if is_sure and self._own(earlier).runs:
                return self._failure(f"{self._host} fails at {earlier.task.name!r}", step, earlier.task)
            return Verdict(True)
        runs = self._has_ended(earlier, step) if self.is_past(earlier) else self._own(earlier).runs
        said = f"`meta: {ends}` {'ends' if runs else 'may end'} it for {self._host} before this task."
        return Verdict(True) if runs is False else self._no("ended", said, earlier.task, runs and False)

    def _has_ended(self, meta: Step, step: Step) -> bool:
        """A meta task has no result, so it shows in the tasks that follow it."""
        hosts = meta.play.members if meta.rules.ends in _FOR_ALL_HOSTS else [self._host]
        later = [one for one in meta.play.steps[meta.play.steps.index(meta) + 1 :] if not one.task.handler]
        if meta.rules.ends == "end_role":
            later = [one for one in later if one.task.role == meta.task.role]
        went_on = any(self._turns_at(one) or self._is_at(one) for one in later)
        return any(self._turns_at(meta, host) for host in hosts) and not went_on

    def _is_at(self, step: Step) -> bool:
        return bool(self._progress and self._order[step] == self._now and self._host in self._progress.hosts)

    def _skipped(self, turn: Turn, rules: Rules) -> Finding:
        result, task = turn.result(), turn.task
        own = Keyword(None, task.file, task.line)
        items = result.get("results")
        if items == [] or "No items" in str(result.get("skipped_reason") or result.get("skip_reason")):
            return self._empty_loop(rules.loop or own)
        part: Mapping[str, Any] = (
            items[0] if isinstance(items, list) and isinstance(items[0], Mapping) else result
        )
        if "false_condition" in part:
            false = part["false_condition"]
            written = next((one for one in rules.conditions if str(one.value) == str(false)), None)
            if written is None and false is not False and len(rules.conditions) == 1:
                # A recording has no text of a secret file.
                written = rules.conditions[0]
            if written or false is not False:
                return self._false(written or own.having(false), task, "was")
            return finding("condition", "It was passed over with `skip`.", task.file, task.line)
        if rules.check_mode or "check mode" in str(part.get("msg")):
            return self._check_mode(task, rules.check_mode or own)
        if not result and len(rules.conditions) == 1:
            return self._false(rules.conditions[0], task, "was")
        return finding(
            "condition", "It was skipped; `result` at that task has the details.", task.file, task.line
        )

    def _false(self, condition: Keyword, task: TaskInfo, verb: str) -> Finding:
        said = f"The condition `{condition.value}` {verb} false for {self._host}."
        if self._has_turned_false(condition, task):
            said += (
                " It held for an earlier task, but Ansible tests it anew for each."
                " To test it once, put it on an `include_tasks` or `include_role`."
            )
        elif condition.file != task.file or (condition.line or 0) < (task.line or 0):
            said += " The task inherits it."
        return finding("condition", said, condition.file, condition.line, host=self._host)

    def _has_turned_false(self, condition: Keyword, task: TaskInfo) -> bool:
        step = self._step_of(task)
        if step is None or not task.enclosures:
            return False
        around = {one.id for one in step.task.enclosures}
        beside = (one for one in step.play.steps if any(outer.id in around for outer in one.task.enclosures))
        first = next((one for one in beside if one is step or condition in one.rules.conditions), step)
        return first is not step and bool(self._own(first).runs)

    def _empty_loop(self, loop: Keyword) -> Finding:
        shown = f" `{loop.value}`" if isinstance(loop.value, str) else ""
        said = f"Its loop{shown} has no items for {self._host}."
        return finding("empty-loop", said, loop.file, loop.line, host=self._host)

    def _check_mode(self, task: TaskInfo, keyword: Keyword) -> Finding:
        said = f"In check mode, {task.action} is skipped. If it changes nothing, give it `check_mode: false`."
        return finding("check-mode", said, keyword.file, keyword.line)

    def _no(self, kind: str, message: str, at: Keyword | TaskInfo, runs: bool | None = False) -> Verdict:
        return Verdict(runs, [finding(kind, message, at.file, at.line, host=self._host)])


def overall(verdicts: list[Verdict]) -> Verdict:
    """Of a task that stands in several places. A play for other hosts is no news if another has it."""
    own = [
        one
        for one in verdicts
        if not any(reason["kind"] == "hosts" and one.runs is False for reason in one.reasons)
    ]
    runs = _any(own or verdicts).runs
    return Verdict(
        runs, list({str(reason): reason for one in own or verdicts for reason in one.reasons}.values())
    )


def _all(verdicts: list[Verdict]) -> Verdict:
    against = [one for one in verdicts if one.runs is False] or [one for one in verdicts if one.runs is None]
    return (
        Verdict(against[0].runs, [reason for one in against for reason in one.reasons])
        if against
        else Verdict(True)
    )


def _any(verdicts: Iterable[Verdict]) -> Verdict:
    seen = []
    for verdict in verdicts:
        if verdict.runs:
            return Verdict(True)
        seen.append(verdict)
    open_ones = [one for one in seen if one.runs is None]
    return Verdict(
        None if open_ones else False, [reason for one in open_ones or seen for reason in one.reasons]
    )


def _may_notify(task: Rules, handler: Rules) -> bool:
    names = task.notify.value if task.notify else ()
    return any(name in handler.listens_to or (looks_templated(name) and handler.listens_to) for name in names)


def _place(at: Keyword | TaskInfo) -> str:
    return f"{at.file}:{at.line}"
