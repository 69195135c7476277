"""Asking Ansible where it looks, to find the files of a project that it passes over."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ansible import constants, context

from playscope_engine.api.answers import Location
from playscope_engine.api.findings import Finding, finding
from playscope_engine.bridge.compat import internals
from playscope_engine.bridge.project import prediction
from playscope_engine.bridge.project.mentions import Mentions, text_on_disk
from playscope_engine.bridge.project.unread import Places, UnreadFiles
from playscope_engine.bridge.readonly import caches
from playscope_engine.bridge.readonly.looking import looking
from playscope_engine.model.layout import Layout
from playscope_engine.model.sources import (
    WORKING_FOLDER,
    Source,
    Sources,
    absolute_path,
    real_path,
    shown_path,
)


def layout_of(manager: Any, plays: list[Any], sources: Sources, read: Callable[[str], Source]) -> Layout:
    """It covers the roles that have been loaded so far. `read` opens a vaulted file."""
    loader, inventory = internals.loader(manager), internals.inventory(manager)
    places = _places(inventory, plays, sources)
    # `reload` replaces the loader's cache, and so drops this.
    kept: dict[object, Layout] = caches.beside("layout", internals.file_cache(loader))
    key = len(plays), len(places.roles), len(inventory.groups), len(inventory.hosts)
    if key not in kept:
        mentions = Mentions(sources, places.playbook_folders, places.roles, sys.argv)
        with looking():
            unread = UnreadFiles(loader, inventory, places, mentions, read).all()
            kept.clear()
            kept[key] = Layout(unread, list(_unread_configs()), _interpreter_setting())
    return kept[key]


def _places(inventory: Any, plays: list[Any], sources: Sources) -> Places:
    given = [_absolute(one) for one in internals.inventory_sources(inventory) if one and os.path.exists(one)]
    trees = list(filter(os.path.isdir, given))
    playbooks = [_absolute(folder) for play in plays if (folder := prediction.folder_of(play))]
    # A run loads each of several playbooks only when it comes to it.
    playbooks += _playbook_folders() if len(context.CLIARGS.get("args") or ()) > 1 else ()
    listed = (role for play in plays for role in play.roles)
    included = (os.path.dirname(os.path.dirname(file)) for file in sources if _IS_ROLE_MAIN(file))
    roles = map(_absolute, (*map(internals.role_path, listed), *included))
    return Places(
        list(dict.fromkeys(playbooks)),
        [one if one in trees else os.path.dirname(one) for one in given],
        trees,
        [role for role in dict.fromkeys(roles) if role not in playbooks],
    )


_IS_ROLE_MAIN = re.compile(r".*/(tasks|defaults|meta)/main\.\w+$").match


def _absolute(path: str) -> str:
    return os.path.normpath(absolute_path(str.__str__(path)))


def _playbook_folders() -> Iterable[str]:
    named = filter(os.path.isfile, context.CLIARGS.get("args") or ())
    return dict.fromkeys(os.path.dirname(_absolute(playbook)) for playbook in named)


def _unread_configs() -> Iterator[Finding]:
    used = constants.CONFIG_FILE
    in_effect = set(_settings(used).values()) if used else set()
    for folder in _playbook_folders():
        path = os.path.join(folder, "ansible.cfg")
        lost = [line for line, setting in _settings(path).items() if setting not in in_effect]
        if not lost:
            continue
        file, instead = shown_path(path), shown_path(used) if used else "its defaults"
        remedy = f"Set ANSIBLE_CONFIG={file}."
        if used and os.path.exists(os.environ.get("ANSIBLE_CONFIG", "")):
            because = "ANSIBLE_CONFIG names that"
        elif real_path(folder) != real_path(WORKING_FOLDER):
            because = "it looks in the working folder, not the playbook's"
            remedy = f"Run from {shown_path(folder)}/, or set ANSIBLE_CONFIG={file}."
        else:
            because = "anyone may write to the working folder"
            remedy = f"Run chmod o-w on it, or set ANSIBLE_CONFIG={file}."
        message = f"Ansible does not read {file}, and uses {instead}, because {because}. {remedy}"
        yield finding("unread-config", message, file, lost[0])


def _settings(path: str) -> dict[int, tuple[str, str]]:
    """By line: each name and value."""
    lines = (re.match(r"(\w+)\s*[=:]\s*(.*?)\s*$", line) for line in text_on_disk(path).split("\n"))
    return {number: (found[1], found[2]) for number, found in enumerate(lines, 1) if found}


def _interpreter_setting() -> Location | None:
    origin = str(constants.config.get_config_value_and_origin("INTERPRETER_PYTHON")[1])
    if origin.startswith("env"):
        return {"file": None, "line": None}
    if origin != constants.CONFIG_FILE:
        return None
    lines = [line for line, (name, _) in _settings(origin).items() if name == "interpreter_python"]
    return {"file": shown_path(origin), "line": lines[0] if lines else None}
