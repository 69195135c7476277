"""What every new edit needs: the hosts that it is for, and its place in the run."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from playscope_engine.api.answers import Body
from playscope_engine.api.commands import pattern_for, quote
from playscope_engine.api.wording import some
from playscope_engine.model.edits import EVERYONE, Edit, EditPoint, Restore
from playscope_engine.model.history import Move
from playscope_engine.model.tasks import BAD
from playscope_engine.session import reports
from playscope_engine.session.request import Request


@dataclass
class Reach:
    """The hosts that an edit is for."""

    names: list[str]
    pattern: str

    @classmethod
    def of(cls, request: Request) -> Reach:
        pattern = request.options.get("--hosts")
        names = request.hosts(pattern)
        return cls(names, pattern_for(names) if pattern in (None, "@held") else str(pattern))

    @property
    def hosts(self) -> Collection[str]:
        return dict.fromkeys([EVERYONE] if self.pattern in ("all", "*") else self.names)

    @property
    def option(self) -> str:
        return f"--hosts {quote(self.pattern)}"

    def __str__(self) -> str:
        return "all hosts" if EVERYONE in self.hosts else some(self.names)


def record(request: Request, edit: Edit, message: str) -> Body:
    # It takes effect in the present, whichever task is in view.
    was_in_the_past, request.viewed = request.viewed is not None, None
    edit.task, edit.made_at = request.target.task(request.host), _made_at(request)
    edit.source = request.target.sources.get(edit.task.file or "") if edit.task else None
    hosts = request.target.host_names() if EVERYONE in edit.hosts else edit.hosts
    edit.serial = max(
        (layer.serial for host in hosts for layer in request.target.writes(host)[-1:]), default=0
    )
    request.edits.add(edit)
    request.target.forget()
    if was_in_the_past:
        message += " The view still shows what this task had; `rewind` runs it again."
    if left_out := _failed_alike(request, edit):
        warning = (
            f"{some(left_out)} failed in the same way, and this edit does not cover "
            f"{'them' if left_out[1:] else 'it'}. `--hosts @held` covers every host of this stop."
        )
        return {"message": message, "warnings": [warning]}
    return {"message": message}


def _failed_alike(request: Request, edit: Edit) -> list[str]:
    """The hosts that failed as one of the edit's did, and have had no edit since."""
    stop, edits = request.session.stop, request.edits
    if stop is None or stop.when != "after" or EVERYONE in edit.hosts or isinstance(edit, Restore):
        return []
    failures = {
        host: reports.message(outcome, request.encoder).replace(host, "")
        for host in stop.hosts
        if (outcome := request.target.outcome(host)) and outcome.status in BAD
    }
    mended = {failure for host, failure in failures.items() if host in edit.hosts}

    def is_edited(host: str) -> bool:
        since = edits.log[len(edits.at_start[host].log) if host in edits.at_start else 0 :]
        return host in edit.hosts or any(host in one.hosts or EVERYONE in one.hosts for one in since)

    return [host for host, failure in failures.items() if failure in mended and not is_edited(host)]


def record_move(request: Request, command: str, lines: list[str]) -> None:
    history, stop = request.edits.history, request.session.stop
    assert stop and stop.task
    # Without lockstep, it is chance which task the move stops at.
    is_certain = history[-1].in_lockstep and history[-1].task.id == stop.task.id
    index = len(history) - 1 if is_certain else None
    history.moves.append(Move(command, lines, stop.task, index, stop.hosts[0], stop.when == "after"))


def _made_at(request: Request) -> EditPoint | None:
    history, stop = request.edits.history, request.session.stop
    if not history:
        return None
    if request.session.phase == "ended":
        index, hosts, after = len(history) - 1, history[-1].hosts, True
    elif stop is None or stop.task is None:
        return EditPoint(len(history), request.host, after=False, failed=False, redos=0)
    else:
        hosts, after = (
            [request.host, *stop.hosts] if request.host in stop.hosts else stop.hosts,
            stop.when == "after",
        )
        index = history.newest(hosts[0], stop.task.id)
    failed = after and any(one and one.status in BAD for one in map(request.target.outcome, hosts))
    return EditPoint(index, hosts[0], after, failed, history[index].redos)
