"""Stops and failures as they are sent to the UI."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from playscope_engine.api.errors import CommandError
from playscope_engine.api.protocol import Json
from playscope_engine.masking.encoder import Encoder
from playscope_engine.model.stops import Stop, task_name
from playscope_engine.model.target import Target
from playscope_engine.model.tasks import BAD, Outcome, message_of

if TYPE_CHECKING:
    from playscope_engine.session.session import Session

MESSAGE_CHARACTERS = 2000
HIDDEN = "the result is hidden by no_log"


def of_stop(session: Session, stop: Stop) -> Json:
    task, host, target = stop.task, session.host, session.target
    encoder = Encoder(session.secrets, MESSAGE_CHARACTERS)
    play = task.frames[-1] if task and task.frames else stop.play
    report: Json = {
        "reason": stop.reason,
        "when": stop.when,
        "task": task and encoder.text(task.name),
        "file": task and task.file,
        "line": task and task.line,
        "host": host,
        "hosts": stop.hosts,
        "status": None,
        "play": play and encoder.text(play.name),
        "playbook": play and play.file,
        "role": task and task.role,
        "action": task and task.action,
        "item": None,
        "statuses": {},
        "failures": [],
        "notes": [encoder.text(note) for note in stop.notes],
    }
    if target is None or host is None:
        return report
    try:
        if stop.when == "after":
            statuses = {name: outcome.status for name in stop.hosts if (outcome := target.outcome(name))}
            report |= {"status": statuses[host], "statuses": statuses}
            report["failures"] = failures(target, stop.hosts, encoder)
        if task:
            report |= {"task": encoder.text(task_name(task, target, host)), "item": session.item_of(host)}
    except CommandError as error:
        report["notes"].append(encoder.text(str(error)))
    except Exception as error:
        report["notes"].append(session.report_bug(error))
    return report


def message(outcome: Outcome, encoder: Encoder, item: int | None = None) -> str:
    if outcome.no_log and encoder.masking:
        return HIDDEN
    bad = [one for one in outcome.items if one.status in BAD]
    focused = outcome.items[item] if item is not None and item < len(outcome.items) else next(iter(bad), None)
    return encoder.text(message_of(focused.data if focused else outcome.data))


def failures(target: Target, hosts: Iterable[str], encoder: Encoder) -> list[Json]:
    by_message: dict[str, list[str]] = {}
    for host in hosts:
        outcome = target.outcome(host)
        if outcome and outcome.status in BAD and (outcome.held or not outcome.ignored):
            by_message.setdefault(message(outcome, encoder), []).append(host)
    return [
        {"message": text, "hosts": names}
        for text, names in sorted(by_message.items(), key=lambda one: -len(one[1]))
    ]
