"""Learning the forms, such as hashes, in which a task's templates hand secrets to its result."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from playscope_engine.bridge.live.flights import Flight
from playscope_engine.bridge.live.listener import Listener
from playscope_engine.bridge.live.target import LiveTarget
from playscope_engine.bridge.origins.playbook import is_private
from playscope_engine.commands import CommandError
from playscope_engine.masking import Masker
from playscope_engine.references import check_expression
from playscope_engine.secrets import Secrets, scalars
from playscope_engine.taint import expressions_in
from playscope_engine.tasks import short_name
from playscope_engine.values import Encoder

MAX_ITEMS = 100
_SALTED = re.compile(r"\|\s*(ansible\.builtin\.)?(password_hash|vault)\b")


class Disguises(Listener):
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._version = 0

    def play_started(self, target: LiveTarget) -> None:
        """A private prompt may have given its default, or a hash of what was typed."""
        play = target.batch.play
        for prompt in play.vars_prompt or ():
            if is_private(prompt):
                self._secrets.add(play.vars.get(prompt.get("name")))

    def reached(self, target: LiveTarget, task: Any, hosts: list[str]) -> None:
        """Before the task runs, since a loop's items are printed as they end."""
        self._version = target.hooks.observer.edits.version
        if not self._secrets.is_empty:
            # Variables that cannot be read are for Ansible to report.
            with contextlib.suppress(CommandError):
                self._study(target, target.hooks.tasks.edited(task), hosts)

    def started(self, target: LiveTarget, flight: Flight) -> None:
        """Again if the user may have changed something since."""
        edits = target.hooks.observer.edits
        if (flight.attempt > 1 or edits.version != self._version) and not self._secrets.is_empty:
            self._study(target, flight.queued, [flight.host.name])

    def _study(self, target: LiveTarget, task: Any, hosts: list[str]) -> None:
        """An expression that uses no secret for the first host is not looked at for the others."""
        expressions = list(dict.fromkeys(_expressions(task)))
        for host in hosts:
            items = range(min(len(target.items(host)), MAX_ITEMS)) if expressions and task.loop else ()
            for item in items or [None]:
                if not expressions:
                    return
                scope = target.scope(host, item, accepted=False)
                masker = Masker(scope, self._secrets, Encoder(self._secrets, masking=True))
                found = {expression: masker.disguises(expression) for expression in expressions}
                self._secrets.add(found)
                expressions = [expression for expression in found if found[expression] is not None]


def _expressions(task: Any) -> Iterator[str]:
    texts = [text for text in scalars(task.args) if isinstance(text, str)]
    found = [one for text in texts for one in expressions_in(text)]
    if short_name(task.action) == "debug" and isinstance(task.args.get("var"), str):
        found.append(task.args["var"])
    # These are slow on purpose, and salt their result, so the task's would differ anyway.
    for expression in (one for one in found if not _SALTED.search(one)):
        try:
            yield check_expression(str.__str__(expression))
        except CommandError:
            continue
