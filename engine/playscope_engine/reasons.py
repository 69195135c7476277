"""The rule by which one definition loses to another, as a sentence."""

from __future__ import annotations

from playscope_engine.layers import GroupRank, Layer
from playscope_engine.levels import GROUP_LEVELS, LEVELS, TITLES

_WRITES = ("set-fact", "register")
_WITHIN_A_LEVEL = {
    "play-vars": "The vars of an import_playbook override those of what it imports.",
    "vars-files": "{winner} comes later in vars_files, and the later file wins.",
    "block-vars": "The inner block or import overrides the one around it.",
    "include-vars": "{winner} was loaded later, and the later write wins.",
    "role-params": "A role's own parameters override those of a role that depends on it.",
    "include-params": "The inner include overrides the one around it.",
    "extra-vars": "A later -e overrides an earlier one.",
    "facts": "A later task set this fact, and the later write wins.",
}


def because(loser: Layer, winner: Layer, order: tuple[str, ...]) -> str:
    if winner.pushed and winner.level in (loser.level, "pushed"):
        return "A later push lies above it." if loser.pushed else "A pushed layer lies above it."
    if loser.level in _WRITES and winner.level in _WRITES:
        writer = f"Task {winner.owner!r}" if winner.owner else "A task"
        return f"{writer} wrote it later: set_fact and register share a rank, and the later write wins."
    if loser.level != winner.level:
        return _by_level(loser, winner, order)
    if loser.level in ("role-defaults", "role-vars"):
        return _by_role(loser, winner)
    rule = _WITHIN_A_LEVEL.get(loser.level)
    return rule.format(winner=winner.file or "Another file") if rule else _by_inventory(loser, winner)


def _by_level(loser: Layer, winner: Layer, order: tuple[str, ...]) -> str:
    high, low = TITLES[winner.level], TITLES[loser.level]
    if order.index(winner.level) < order.index(loser.level):
        if winner.level == "role-params":
            return "An include_role inside a role hands that role's parameters on, over the include's own."
        if loser.level == "magic":
            return f"Ansible sets this at a low rank, where the level {high} overrides it."
        return f"Vars plugins ran when the inventory was read, so this file ranks with its group or host, below {high}."
    reordered = loser.level in GROUP_LEVELS and LEVELS.index(winner.level) < LEVELS.index(loser.level)
    return f"The level {high} ranks above {low}{' under the precedence setting' if reordered else ''}."


def _by_role(loser: Layer, winner: Layer) -> str:
    kind = "defaults" if loser.level == "role-defaults" else "vars"
    if winner.role == loser.role:
        if winner.place.start and not loser.place.start:
            return f"The vars given where role {winner.role} is listed override its vars folder."
        if winner.own_role != loser.own_role:
            return f"Role {winner.role} is used twice, and the use that this task belongs to wins."
        return f"{winner.file} is read later: the files of a role's {kind} go in name order, and by use."
    if loser.role in winner.dependencies:
        return f"Role {winner.role} overrides the {kind} of its dependency {loser.role}."
    if winner.own_role and not loser.own_role:
        return f"This task runs within role {winner.role} or its dependencies, which override other roles' {kind}."
    if winner.role in loser.dependencies and winner.own_role:
        return f"This task belongs to role {winner.role}, whose {kind} override those of {loser.role}, which needs it."
    return f"Role {winner.role} is merged after role {loser.role}, and the later role wins."


def _by_inventory(loser: Layer, winner: Layer) -> str:
    if winner.root != loser.root and winner.root and loser.root:
        what = "inventory source" if winner.level.startswith("inventory") else "folder"
        return f"The {what} {winner.root} is read after {loser.root}: source order decides."
    if winner.group and loser.group and winner.group != loser.group:
        return _by_group(loser.group, winner.group)
    if winner.serial:
        return f"Task {winner.owner!r} set it with add_host, and the later write wins."
    if winner.file is None or loser.file is None:
        return f"{winner.file or winner.owner} is read later: vars plugins and sources go in order."
    if winner.file == loser.file:
        return "It is set again later in the same file, and the later line wins."
    if winner.level in ("inventory-group", "inventory-host"):
        return f"The inventory source {winner.file} is read later: source order decides."
    return f"{winner.file} is read later: the files of a folder go in name order."


def _by_group(loser: GroupRank, winner: GroupRank) -> str:
    if winner.depth != loser.depth:
        return (
            f"Group {winner.name} (depth {winner.depth}) lies deeper than {loser.name} (depth {loser.depth}),"
            " and the deeper group wins."
        )
    if winner.priority != loser.priority:
        return (
            f"At the same depth, group {winner.name} has a higher ansible_group_priority"
            f" ({winner.priority}) than {loser.name} ({loser.priority})."
        )
    return f"With depth and priority tied, the later group name wins: {winner.name} sorts after {loser.name}."
