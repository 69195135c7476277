"""A project that is not run, as commands see it."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from ansible.inventory.manager import split_host_pattern
from ansible.playbook.play_context import PlayContext

from playscope_engine.api.protocol import Json
from playscope_engine.bridge import compat
from playscope_engine.bridge.compat import internals
from playscope_engine.bridge.project import prediction, survey
from playscope_engine.bridge.project.catalogue import catalogue
from playscope_engine.bridge.project.origins import Origins
from playscope_engine.bridge.project.project_files import walks_of
from playscope_engine.bridge.project.project_target import Location, ProjectTarget
from playscope_engine.bridge.project.templating import AnsibleScope
from playscope_engine.bridge.project.walk import Visit, Walk
from playscope_engine.bridge.static.given import Given
from playscope_engine.bridge.static.missing import Missing
from playscope_engine.bridge.static.simulation import Simulation
from playscope_engine.bridge.static.static_play import StaticPlay
from playscope_engine.model import paths
from playscope_engine.model.layers import Variables
from playscope_engine.model.paths import Path
from playscope_engine.model.plan import Plan
from playscope_engine.model.scope import Scope
from playscope_engine.model.sources import WORKING_FOLDER, real_path
from playscope_engine.model.target import Survey, TaskList
from playscope_engine.model.tasks import TaskInfo
from playscope_engine.session.session import Session

__all__ = ["Selection", "StaticPlay", "StaticTarget"]

# Up to so many tasks times hosts, every host is followed, for the sake of `hostvars`.
_SMALL_PROJECT = 2000
UNANSWERED = "(asked when the play starts)"


@dataclass
class Selection:
    play: StaticPlay
    visit: Visit | None = None
    # The host that it was chosen for, which may join the play only in a run.
    host: str | None = None
    notes: list[str] = field(default_factory=list)


class StaticTarget(ProjectTarget):
    def __init__(
        self,
        origins: Origins,
        session: Session,
        manager: Any,
        plays: list[Any],
        given: Given,
        missing: Missing,
    ) -> None:
        super().__init__(origins, session.secrets, manager)
        self.given, self.missing = given, missing
        self._session = session
        self._edits_version = session.edits.version
        self._options: dict[str, Any] = {}
        self._catalogues: dict[str, Json] = {}
        self.plays = plays
        self.static_plays = [self._prepare(number, play) for number, play in enumerate(plays, 1)]
        # Without one, each host stands in the first play that has it.
        self.selection: Selection | None = None
        if plays:
            self.loader.set_basedir(prediction.folder_of(plays[0]))
        else:
            self.loader.set_basedir(WORKING_FOLDER)
            sources = [
                real_path(source)
                for source in internals.inventory_sources(self.inventory)
                if os.path.exists(source)
            ]
            folders = [source if os.path.isdir(source) else os.path.dirname(source) for source in sources]
            # The working folder stands in for the playbook's, unless it is the inventory's anyway.
            manager.safe_basedir = real_path(WORKING_FOLDER) not in folders
        self.simulation = Simulation(self, self.static_plays, given)
        self.simulation.find_hosts()
        self._version = self.simulation.version
        # False for a command that says which names it needs.
        self.follows_every_name = False
        # While `asking`: the host whose place counts for all, and whether the value rests on a run.
        self._asked_host: str | None = None
        self.is_unsure = False

    def _prepare(self, number: int, play: Any) -> StaticPlay:
        with prediction.within(play, self.loader):
            for prompt in play.vars_prompt or ():
                if prompt["name"] not in self.manager.extra_vars:
                    play.vars[prompt["name"]] = prompt.get("default", UNANSWERED)
            if play.name and compat.is_template(play.name):
                play.name = (
                    prediction.quick_scope(self.manager, play, None).look(play.name).value or play.name
                )
        return StaticPlay(number, play)

    @contextlib.contextmanager
    def asking(self, host: str, path: Path) -> Iterator[None]:
        """Follows the tasks that the variable rests on. Meanwhile other hosts count as of the same task."""
        self.forget()
        play, template = self.play_of(host), compat.trusted(f"{{{{ {paths.as_expression(path)} }}}}")
        needs = play and self.simulation.ask(play, self.visit_of(host), host, lambda one: one.needs(template))
        self._asked_host, self.is_unsure = host, bool(needs)
        try:
            yield
        finally:
            self._asked_host = None

    def go_to(self, host: str, place_of: str | None = None) -> None:
        """Makes the writes that are sure to come before the host's task, or another's."""
        leader, simulation = self._asked_host or place_of or host, self.simulation
        simulation.follow([host], self.follows_every_name)
        tasks = sum(len(walk.visits) for play in self.static_plays for walk in play.walks.values())
        if self.follows_every_name and tasks * len(self.inventory.hosts) <= _SMALL_PROJECT:
            simulation.follow(self.host_names())
        if play := self.play_of(leader):
            simulation.ask(play, self.visit_of(leader), leader, None)
        elif simulation.has_begun:
            simulation.reset()
        if self._version != simulation.version:
            self._version = simulation.version
            super().forget()

    def scope(self, host: str, item: int | None = None, accepted: bool = True) -> AnsibleScope:
        self.go_to(host)
        return super().scope(host, item, accepted)

    def hostvars_scope(self, host: str) -> Scope:
        self.go_to(host, self._session.default_host)
        return super().hostvars_scope(host)

    def match(self, pattern: str) -> list[str]:
        self.simulation.make_groups()
        return super().match(pattern)

    def has_host(self, name: str) -> bool:
        return super().has_host(name) or any(name in play.members for play in self.static_plays)

    def plan(self, host: str) -> Plan:
        from playscope_engine.bridge.static.plan import StaticPlan

        self.simulation.follow([host])
        return StaticPlan(self, self.simulation, host)

    def play_of(self, host: str | None) -> StaticPlay | None:
        chosen = self.selection
        if chosen and (host == chosen.host or host in chosen.play.members):
            return chosen.play
        return next((play for play in self.static_plays if host in play.members), None)

    def walk(self, play: StaticPlay, host: str | None) -> Walk:
        return self.simulation.walk(play, host)

    def play_walks(self) -> list[list[Walk]]:
        return [
            walks_of(self.manager, one.play, one.hosts, partial(self.walk, one)) for one in self.static_plays
        ]

    def may_gain_hosts(self, play: StaticPlay) -> bool:
        """Whether a run could have hosts in the play that the inventory does not put there."""
        return play.pattern is None or any(self.regroupings(play))

    def regroupings(self, play: StaticPlay) -> Iterator[Visit]:
        """The earlier `group_by` and `add_host` tasks that could fill a group which the play names."""
        named = [part.lstrip("&") for part in split_host_pattern(play.pattern or []) if part[0] != "!"]
        for earlier in self.static_plays[: play.number - 1]:
            for visit in self.walk(earlier, None).visits:
                groups = prediction.groups_made(visit.task)
                if any(fnmatchcase(a, b) or fnmatchcase(b, a) for a in named for b in groups if a != "all"):
                    yield visit

    def visit_of(self, host: str | None) -> Visit | None:
        """The selected task as this host would meet it."""
        chosen = self.selection
        if chosen is None or chosen.visit is None or self.play_of(host) is not chosen.play:
            return None
        visits = self.walk(chosen.play, host).visits
        if chosen.visit in visits:
            return chosen.visit
        key = self._route(chosen.visit)
        return next((visit for visit in visits if self._route(visit) == key), None)

    def _route(self, visit: Visit) -> tuple[object, ...]:
        info = self.info(visit)
        return info.key, *((frame.file, frame.line) for frame in info.frames)

    def info(self, visit: Visit) -> TaskInfo:
        return self.origins.tasks.info(visit.task, visit.play)

    def place(self, visit: Visit) -> str:
        info = self.info(visit)
        return f"{info.file}:{info.line}"

    def location(self, host: str) -> Location:
        play, visit = self.play_of(host), self.visit_of(host)
        return Location(visit.play, visit.task) if visit else Location(play and play.play)

    def scope_at(
        self, host: str, location: Location, accepted: bool = True, loop: Variables | None = None
    ) -> AnsibleScope:
        hosts = next(
            (
                one.hosts
                for one in self.static_plays
                if location.play and internals.uuid(one.play) == internals.uuid(location.play)
            ),
            [],
        )
        self._options = internals.host_options(hosts or [host], hosts or [host])
        with prediction.within(location.play, self.loader):
            return super().scope_at(host, location, accepted, loop)

    def strategy_options(self) -> dict[str, Any]:
        return self._options

    def play_context(self, play: Any) -> Any:
        return PlayContext(play)

    def forget(self) -> None:
        super().forget()
        if self._edits_version != self._session.edits.version:
            # An edit may change what an include names.
            self._edits_version = self._session.edits.version
            self._catalogues.clear()
            for play in self.static_plays:
                play.walks = {host: walk for host, walk in play.walks.items() if not walk.varies_by_host}
            self.simulation.reset()
            self.simulation.find_hosts()

    def host_states(self) -> dict[str, str]:
        """Of every host, since any can be chosen."""
        in_plays = (host for play in self.static_plays for host in play.hosts)
        return dict.fromkeys([*self.host_names(), *in_plays], "waiting")

    def task_list(self) -> TaskList:
        host = self._session.default_host
        play, current = self.play_of(host), self.visit_of(host)
        visits = self.walk(play, host).visits if play else []
        return TaskList(
            [{"name": str(one.play.get_name()), "hosts": one.hosts} for one in self.static_plays],
            play.number - 1 if play else -1,
            [(self.info(visit), "current" if visit is current else "pending") for visit in visits],
            visits.index(current) if current else None,
        )

    def catalogue(self, host: str) -> Json:
        if host not in self._catalogues:
            walks = [self.walk(play, host) for play in self.static_plays]
            self._catalogues[host] = catalogue(self.origins, self.manager, walks, host, has_run=False)
        return self._catalogues[host]

    def survey(self, host: str, path: Path) -> Survey:
        return survey.search(self.catalogue(host), self.scope(host), path)
