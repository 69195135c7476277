"""What only a run can know about a variable, as sentences."""

from __future__ import annotations

import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from ansible.vars.clean import clean_facts

from playscope_engine.api.levels import GROUP_LEVELS, rank
from playscope_engine.api.wording import some
from playscope_engine.bridge import compat
from playscope_engine.bridge.origins.playbook import lineage
from playscope_engine.bridge.project import prediction, survey
from playscope_engine.bridge.project.walk import Visit, Walk
from playscope_engine.bridge.project.writers import Writer, layers_in
from playscope_engine.bridge.readonly.looking import looking
from playscope_engine.bridge.static.static_target import StaticTarget
from playscope_engine.model import paths
from playscope_engine.model.layers import Layer
from playscope_engine.model.paths import Path
from playscope_engine.model.target import Doubt
from playscope_engine.model.values import scalars


class TargetWithCaveats(StaticTarget):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._caveats: dict[str, Caveats] = {}

    def forget(self) -> None:
        super().forget()
        self._caveats.clear()

    def notes(self, host: str, path: Path) -> list[str]:
        caveats = self._caveats.setdefault(host, Caveats(self, host))
        self.go_to(host)
        return [*caveats.about(path), *caveats.about_scope()]


class Caveats:
    """For one host, where it stands."""

    def __init__(self, target: StaticTarget, host: str) -> None:
        self._target, self._host = target, host
        self._play, self._visit = target.play_of(host), target.visit_of(host)

    def about_scope(self) -> Iterator[str]:
        target, host, play = self._target, self._host, self._play
        if target.selection and target.selection.play is play:
            yield from target.selection.notes
        if target.given.facts and host not in target.given.facts:
            yield f"{target.given.facts_file} has facts only for {some(target.given.facts)}."
        if not target.static_plays:
            yield _without_a_playbook(target.manager.safe_basedir)
        elif play is None:
            yield f"No play has {host} before the run starts, so only its inventory variables count."
        elif host not in play.members:
            yield Doubt(f"Only a run can tell whether {host} is in play {play.number}.")
        for other in target.static_plays[: play.number - 1 if play else None]:
            if other.pattern is None:
                yield f"Only a run can tell the hosts of play {other.number}."
        if self._visit and self._visit.guessed_at:
            include = self._target.place(Visit(self._visit.guessed_at, self._visit.play))
            yield f"Only a run can tell whether the include at {include} loads this task's file."

    def about(self, path: Path) -> Iterator[str]:
        scope, name = self._target.scope(self._host), path[0]
        winner = scope.stack.winners.get(name)
        is_defined = not scope.look_up(path).undefined
        yield from self._facts(path, winner, is_defined)
        if winner and winner.level == "vars-prompt":
            yield Doubt(f"{name} is asked for when the play starts. This is its default, if it has one.")
        if winner and winner.serial and winner.level != "facts":
            action = {"set-fact": "set_fact", "include-vars": "include_vars"}.get(winner.level, "add_host")
            yield f"An earlier {action} will write {name}, which needs no fact, result or lookup."
        if is_defined:
            yield from map(Doubt, self._writes(str(name), winner))
        missing = self._target.missing
        yield from map(Doubt if missing.roles and _yields_to(winner, "role-vars") else str, missing.notes())
        if _yields_to(winner, GROUP_LEVELS[-1]):
            yield from map(Doubt, self._regroupings(path))
        if _yields_to(winner, "vars-files"):
            yield from map(Doubt, self._vars_files(path))
        if _yields_to(winner, "register"):
            yield from map(Doubt, self._includes(name))
        yield from self._loops(name, winner)

    def _facts(self, path: Path, winner: Layer | None, is_defined: bool) -> Iterator[str]:
        name = str(path[0])
        if is_defined and winner and winner.level == "facts":
            if winner.owner != "--assume":
                source = (
                    "comes from the fact cache" if winner.owner == "fact cache" else f"was {winner.owner}"
                )
                yield f"This fact {source}, and a run may gather it anew."
        elif self._host in self._target.given.facts:
            return
        elif name == "ansible_facts" or (_yields_to(winner, "facts") and _could_be_a_fact(name)):
            outcome = "the gathered value overrides this one" if is_defined else "a run may define it"
            yield Doubt(f"Facts are gathered only in a run: if {paths.spell(path)} is one, {outcome}.")

    def _writes(self, name: str, winner: Layer | None) -> Iterator[str]:
        tasks = dict.fromkeys(
            f"{writer.action} at {self._target.place(writer.visit)}"
            for writer in (*self._target.simulation.doubts[self._host].get(name, ()), *self._writers_ahead)
            if name in writer.names and _yields_to(winner, writer.level)
        )
        if tasks:
            yield f"In a run this may be overridden by {some(tasks)}."

    def _regroupings(self, path: Path) -> Iterator[str]:
        joined = self._target.scope(self._host).variables.get("group_names", ())
        undecided = [
            (one.visit, one.groups)
            for one in self._target.simulation.regroupings
            if one.host in (None, self._host)
        ]
        for visit, made in (
            *undecided,
            *((visit, prediction.groups_made(visit.task)) for visit in self._ahead),
        ):
            made = made if made and path[0] in self._target.simulation.names_of_groups(*made) else []
            found = survey.having(self._target.catalogue(self._host)["definitions"], path[:1]) if made else ()
            places = [
                f"{entry['group']} ({entry['file']}:{line})"
                for entry, line in found
                if "group" in entry
                and entry["group"] not in joined
                and any(fnmatchcase(entry["group"], pattern) for pattern in made)
            ]
            if places:
                yield (
                    f"In a run, {visit.task.action.split('.')[-1]} at {self._target.place(visit)} may put"
                    f" {self._host} in a group that defines {path[0]}: {some(places)}."
                )

    def _vars_files(self, path: Path) -> Iterator[str]:
        target, play = self._target, self._play.play if self._play else None
        scope = target.scope(self._host)
        if play is None:
            return
        for named in scalars(play.vars_files):
            if compat.is_template(named) and prediction.needs_a_run(named, scope):
                folders = [*play.get_search_path(), target.loader.get_basedir()]
                places = [
                    f"{file}:{layer.place.line(path[:1])}"
                    for file in prediction.files_matching(prediction.as_glob(named, scope), folders, "vars")
                    for layer in layers_in("vars-files", file, target.origins.files, target.loader)
                    if path[0] in layer.data
                ]
                if places:
                    yield f"Only a run can tell which file {str(named)!r} is; {path[0]} is in {some(places)}."

    def _includes(self, name: object) -> Iterator[str]:
        earlier = set(self._earlier)
        for walk in self._walks:
            for role, visit in walk.conditional_roles if walk is self._walks[-1] else ():
                if visit in earlier and (name in role.get_default_vars() or name in role.get_vars()):
                    yield (
                        f"The role {role.get_name()} defines {name}, and counts after the include at"
                        f" {self._target.place(visit)} only if a run takes that include."
                    )
        unread = [
            self._target.place(visit) for walk in self._walks for visit in walk.unknown if visit in earlier
        ]
        if unread:
            places = some(dict.fromkeys(unread))
            yield f"Only a run can tell what is included at {places}. It may set any variable."

    def _loops(self, name: object, winner: Layer | None) -> Iterator[str]:
        for task in lineage(self._visit and self._visit.task):
            if getattr(task, "loop", None) is None or name != (task.loop_control.loop_var or "item"):
                continue
            if winner is None:
                yield f"{name} is a loop's variable, and only a run can tell that loop's items."
            elif winner.level != "magic":
                yield f"{name} is the variable of a loop over an include. This is its first item."
            return

    @cached_property
    def _walks(self) -> list[Walk]:
        """Of the plays up to the host's own."""
        plays = self._target.static_plays[: self._play.number if self._play else None]
        return [self._target.walk(play, self._host) for play in plays]

    @cached_property
    def _earlier(self) -> list[Visit]:
        """The tasks that may have reached the host by now. With none selected, the whole play counts."""
        earlier = []
        for play, walk in zip(self._target.static_plays, self._walks, strict=False):
            is_in_play = play is self._play or self._host in play.members or play.is_open
            for visit in walk.visits:
                if visit is self._visit:
                    break
                if prediction.reaches(visit.task, self._host, is_in_play):
                    earlier.append(visit)
        return earlier

    @cached_property
    def _ahead(self) -> list[Visit]:
        """With no task selected, the host is at its play's start, and none of those tasks is followed."""
        own = set(self._walks[-1].visits) if self._play and not self._visit else set()
        return [visit for visit in self._earlier if visit in own]

    @cached_property
    def _writers_ahead(self) -> list[Writer]:
        return [
            one
            for visit in self._ahead
            for one in self._target.simulation.writers(visit, self._walks[-1].host)
        ]


def _yields_to(winner: Layer | None, level: str) -> bool:
    return winner is None or rank(winner.level) <= rank(level)


def _could_be_a_fact(name: str) -> bool:
    """Ansible keeps connection settings out of facts."""
    with looking():
        return name.startswith("ansible_") and bool(clean_facts({name: True}))


def _without_a_playbook(reads_working_folder: bool) -> str:
    if reads_working_folder and any(map(os.path.isdir, ("group_vars", "host_vars"))):
        return (
            "With no playbook, plays and roles do not count. The group_vars and host_vars of the working"
            " folder count as they would for a playbook there."
        )
    return "With no playbook, plays and roles do not count: only the inventory, the files beside it and -e."
