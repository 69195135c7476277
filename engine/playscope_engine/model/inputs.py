"""What a task hands to a host, in a form that tells whether another run would hand over the same."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import Any

from playscope_engine.model.tasks import short_name

# These touch only the controller's state, so a resumed run simply runs them.
_ON_CONTROLLER = frozenset(
    f"{collection}{name}"
    for collection in ("", "ansible.builtin.", "ansible.legacy.")
    for name in (
        *("add_host", "assert", "debug", "fail", "group_by", "include_role", "include_tasks"),
        *("include_vars", "meta", "set_fact", "set_stats", "validate_argument_spec"),
    )
)
# The digest of files that an action plugin picks or renders in a way of its own.
UNKNOWN = "unknown"
# Where a call goes: its address, delegate and controller.
Destination = tuple[str, str | None, str | None]


def stays_on_controller(action: str) -> bool:
    return action in _ON_CONTROLLER


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(_canonical(value)).encode()).hexdigest()[:32]


def _canonical(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {"map": sorted(([str(key), _canonical(part)] for key, part in value.items()), key=_key)}
    if isinstance(value, (list, tuple)):
        return [_canonical(part) for part in value]
    if isinstance(value, Set):
        return sorted(map(str, value))
    return value if value is None or isinstance(value, (int, float)) else str(value)


def _key(pair: list[Any]) -> str:
    return str(pair[0])


def address_of(connection: Mapping[str, Any]) -> str:
    """Such as `ssh://deploy@10.0.0.7:2222`, with the user that modules run as. Takes what `args` shows."""
    kind = short_name(str(connection.get("connection")))
    user = connection.get("become_user") or (None if kind == "local" else connection.get("user"))
    port = (
        "" if kind == "local" or str(connection.get("port")) in ("None", "22") else f":{connection['port']}"
    )
    return f"{kind}://{f'{user}@' if user else ''}{connection.get('address')}{port}"


@dataclass
class Inputs:
    """Of a task on one host, or of one loop item. `item`, `args` and `files` are digests."""

    # The item's place in the loop.
    index: int
    address: str
    delegate: str | None
    item: str | None
    # With the action, `environment` and check mode.
    args: str | None
    files: str | None = None
    # Of the machine, for a local connection.
    controller: str | None = None
    # What the action itself said, where `changed_when` or `failed_when` has the last word.
    changed: bool | None = None
    failed: bool | None = None
    # What the digests were made of, for a recording to look for secrets in. None if it is known to hold one.
    texts: list[str] | None = field(default=None, repr=False)

    @property
    def destination(self) -> Destination:
        return self.address, self.delegate, self.controller

    def difference(self, old: Inputs) -> str | None:
        """What keeps the old result from standing for this call, as the end of a sentence."""
        if self.delegate != old.delegate:
            return "it is delegated to another host"
        if self.address != old.address:
            return f"it ran at {old.address}, and the address is now {self.address}"
        if self.controller != old.controller:
            return "it ran on another machine, through a local connection"
        if self.item != old.item:
            return "its items differ"
        if self.args != old.args:
            return "its arguments differ"
        if UNKNOWN in (self.files, old.files):
            return "nothing tells whether the files that it sends are the same"
        return "the content that it sends differs" if self.files != old.files else None
