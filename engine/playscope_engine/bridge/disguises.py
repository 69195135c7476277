"""Learning the forms, such as hashes, in which a task's templates hand secrets to its result."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from playscope_engine.bridge.flights import Flight
from playscope_engine.bridge.listener import Listener
from playscope_engine.bridge.live import LiveTarget
from playscope_engine.commands import CommandError
from playscope_engine.masking import Masker
from playscope_engine.references import check_expression
from playscope_engine.secrets import Secrets, scalars
from playscope_engine.values import Encoder

MAX_ITEMS = 100


class Disguises(Listener):
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        # By task: its expressions, less those that used no secret on the first host that ran it.
        self._expressions: dict[tuple[str, int], list[str]] = {}

    def finished(self, target: LiveTarget, flight: Flight) -> None:
        if self._secrets.is_empty or flight.status == "skipped":
            return
        key, host = (flight.task._uuid, flight.attempt), flight.host.name
        if key not in self._expressions:
            self._expressions[key] = list(dict.fromkeys(_expressions(flight.queued)))
        if not self._expressions[key]:
            return
        tainted: dict[str, None] = {}
        items = range(min(len(target.items(host)), MAX_ITEMS)) if flight.queued.loop else ()
        for item in items or [None]:
            scope = target.scope(host, item, accepted=False)
            masker = Masker(scope, self._secrets, Encoder(self._secrets, masking=True))
            for expression in self._expressions[key]:
                if (found := masker.disguises(expression)) is not None:
                    tainted[expression] = None
                    self._secrets.add(found)
            if not tainted:
                break
        self._expressions[key] = list(tainted)


def _expressions(task: Any) -> Iterator[str]:
    texts = [text for text in scalars(task.args) if isinstance(text, str)]
    found = [one for text in texts for one in re.findall(r"\{\{-?(.*?)-?\}\}", text, re.DOTALL)]
    if task.action.split(".")[-1] == "debug" and isinstance(task.args.get("var"), str):
        found.append(task.args["var"])
    for expression in found:
        try:
            yield check_expression(str.__str__(expression))
        except CommandError:
            continue
