"""What every new edit needs: the hosts that it is for, and its place in the run."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from playscope_engine.ask import Ask
from playscope_engine.commands import pattern_for, quote
from playscope_engine.edits import EVERYONE, Edit, Moment
from playscope_engine.protocol import Json
from playscope_engine.reports import some
from playscope_engine.tasks import BAD


@dataclass
class Reach:
    """The hosts that an edit is for."""

    names: list[str]
    pattern: str

    @classmethod
    def of(cls, ask: Ask) -> Reach:
        pattern = ask.options.get("--hosts")
        names = ask.hosts(pattern)
        return cls(names, pattern_for(names) if pattern in (None, "@held") else str(pattern))

    @property
    def hosts(self) -> Collection[str]:
        return dict.fromkeys([EVERYONE] if self.pattern in ("all", "*") else self.names)

    @property
    def option(self) -> str:
        return f"--hosts {quote(self.pattern)}"

    def __str__(self) -> str:
        return "all hosts" if EVERYONE in self.hosts else some(self.names)


def record(ask: Ask, edit: Edit, message: str) -> Json:
    edit.task, edit.moment = ask.target.task(ask.host), _moment(ask)
    edit.source = ask.target.sources.get(edit.task.file or "") if edit.task else None
    hosts = ask.target.host_names() if EVERYONE in edit.hosts else edit.hosts
    edit.serial = max((layer.serial for host in hosts for layer in ask.target.writes(host)[-1:]), default=0)
    ask.session.edits.add(edit)
    ask.target.forget()
    return {"message": message}


def _moment(ask: Ask) -> Moment | None:
    route, stop = ask.session.edits.route, ask.session.stop
    if not route:
        return None
    if ask.session.phase == "ended":
        index, hosts, after = len(route) - 1, route[-1].hosts, True
    elif stop is None or stop.task is None:
        return Moment(len(route), ask.host, after=False, failed=False, redos=0)
    else:
        hosts, after = [ask.host, *stop.hosts] if ask.host in stop.hosts else stop.hosts, stop.when == "after"
        index = route.newest(hosts[0], stop.task.id)
    failed = after and any(one and one.status in BAD for one in map(ask.target.outcome, hosts))
    return Moment(index, hosts[0], after, failed, route[index].redos)
