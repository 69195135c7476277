"""What an attempt has done that a redo cannot take back."""

from __future__ import annotations

from collections.abc import Iterator

from playscope_engine import paths
from playscope_engine.bridge import compat
from playscope_engine.bridge.live.flights import Flight
from playscope_engine.bridge.live.target import LiveTarget
from playscope_engine.reports import some
from playscope_engine.session import Session
from playscope_engine.tasks import CHANGES_HOSTS, short_name

_COMMANDS = ("command", "shell", "raw", "script", "expect", "win_command", "win_shell")


def at_stop(flights: list[Flight], session: Session, target: LiveTarget) -> list[str]:
    watched = [flight for flight in flights if flight.reason == "watch"][:1]
    changed = [
        watch for flight in watched for watch in session.rules.changed_watches(target, flight.host.name)
    ]
    return [
        *(f"Accepting this result changes {paths.spell(watch.path)}." for watch in changed),
        *_warnings(flights, target),
        *effects(flights),
    ]


def _warnings(flights: list[Flight], target: LiveTarget) -> Iterator[str]:
    if any(flight.missing_handlers for flight in flights):
        yield "Accepting this result ends the run. `ignore` goes on without the missing handler."
    if any(flight.error for flight in flights):
        yield "Accepting this result ends the run. `ignore` goes on as after an ignored failure."
    cancelled = [flight.host.name for flight in flights if flight.cancelled]
    if cancelled and target.batch.strategy.uses_mitogen:
        # Resetting the connection would also fail the tasks of other hosts that share it.
        yield (
            "Mitogen runs one module at a time over a connection, so a redo or a later task on "
            f"{some(cancelled)} waits until the cancelled one has ended."
        )


def effects(flights: list[Flight]) -> list[str]:
    hosts: dict[str, list[str]] = {}
    for flight in flights:
        if effect := _effect(flight):
            hosts.setdefault(effect, []).append(flight.host.name)
    return [effect.format(some(names)) for effect, names in hosts.items()]


def _effect(flight: Flight) -> str | None:
    assert flight.result
    result, action = flight.result, short_name(flight.info.action)
    if flight.cancelled:
        return "The cancelled process may still be running on {}, beside the one that a redo starts."
    if flight.status == "skipped" or result.task.check_mode is True:
        return None
    if action in CHANGES_HOSTS:
        early = compat.CHANGES_INVENTORY_EARLY
        return (
            "This task has changed the inventory already, and a redo does not take that back."
            if early
            else None
        )
    if result.task.async_val and not result.data.get("finished") and flight.status != "unreachable":
        return "The async job may still be running on {}, and a redo starts another."
    if result.status == "failed" and any(part.status == "changed" for part in result.items):
        return "Some items have changed {} already. A redo runs them again; `redo --failed-items` does not."
    if result.status == "changed":
        return "This attempt has changed {}, and a redo does not take that back."
    if flight.status == "failed" and (
        result.data.get("changed") or (action in _COMMANDS and "rc" in result.data)
    ):
        return "What this attempt did on {} before it failed stays, and a redo does it again."
    return None
