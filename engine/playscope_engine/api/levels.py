"""The precedence levels, lowest first."""

from __future__ import annotations

TITLES: dict[str, str] = {
    "role-defaults": "role defaults",
    "inventory-group": "inventory group variables",
    "inventory-group-vars-all": "inventory group_vars/all",
    "playbook-group-vars-all": "playbook group_vars/all",
    "inventory-group-vars": "inventory group_vars",
    "playbook-group-vars": "playbook group_vars",
    "inventory-host": "inventory host variables",
    "inventory-host-vars": "inventory host_vars",
    "playbook-host-vars": "playbook host_vars",
    "facts": "facts",
    "play-vars": "play vars",
    "vars-prompt": "vars_prompt",
    "vars-files": "vars_files",
    "role-vars": "role vars",
    "block-vars": "block vars",
    "task-vars": "task vars",
    "include-vars": "include_vars",
    "set-fact": "set_fact",
    "register": "register",
    "role-params": "role parameters",
    "include-params": "include parameters",
    "extra-vars": "extra vars",
    "pushed": "pushed layers",
    "magic": "magic variables",
}
LEVELS: tuple[str, ...] = tuple(TITLES)

# The levels that the `precedence` setting can put in another order.
GROUP_LEVELS = LEVELS[1:6]
# What running tasks leave on a host.
WRITTEN_LEVELS = ("facts", "include-vars", "set-fact", "register")
# The levels that exist only where there is a host.
HOST_LEVELS = (*LEVELS[1:9], *WRITTEN_LEVELS)

# Of a layer that a newer Ansible merges under a label that we do not know. It has no place among the others.
UNKNOWN = "unknown"
TITLES[UNKNOWN] = "unknown level"


def rank(level: str, order: tuple[str, ...] = LEVELS) -> int:
    """An unknown level counts as one that any other may override."""
    return 0 if level == UNKNOWN else order.index(level)
