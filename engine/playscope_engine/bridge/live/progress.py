"""Telling clients what is running."""

from __future__ import annotations

from typing import Any, Literal

from playscope_engine.api.protocol import MASK
from playscope_engine.bridge.compat import Result
from playscope_engine.bridge.live.attempts import Attempt
from playscope_engine.bridge.live.listener import Listener
from playscope_engine.bridge.live.live_target import LiveTarget
from playscope_engine.masking.encoder import Encoder
from playscope_engine.session.session import Session

_LABEL_CHARACTERS = 120
_KINDS: dict[str, Literal["item", "retry", "poll"]] = {
    "v2_runner_item_on_ok": "item",
    "v2_runner_item_on_failed": "item",
    "v2_runner_item_on_skipped": "item",
    "v2_runner_retry": "retry",
    "v2_runner_on_async_poll": "poll",
}


class Progress(Listener):
    def __init__(self, session: Session) -> None:
        self._session = session

    def play_started(self, target: LiveTarget) -> None:
        if self._session.start.sends_progress:
            play = target.batch.play
            self._session.send(
                {
                    "event": "play",
                    "name": self._session.secrets.mask(str(play.get_name())),
                    "playbook": target.origins.tasks.play_frame(play).file,
                    "hosts": target.in_inventory_order(target.batch.iterator.host_states),
                }
            )

    def started(self, target: LiveTarget, attempt: Attempt) -> None:
        # A name that Ansible has templated may hold a secret, and finding those costs a decryption.
        info, name = attempt.info, str(attempt.queued.name or attempt.info.name)
        self._session.send(
            {
                "event": "started",
                "host": attempt.host.name,
                "task": info.name
                if name == info.name or not self._session.start.sends_progress
                else self._session.secrets.mask(name),
                "file": info.file,
                "line": info.line,
                "pid": attempt.pid,
            }
        )

    def finished(self, target: LiveTarget, attempt: Attempt) -> None:
        self._session.send(
            {
                "event": "finished",
                "host": attempt.host.name,
                "status": attempt.status,
                "ignored": attempt.tolerated,
            }
        )

    def on_callback(self, name: str, args: tuple[Any, ...]) -> None:
        """Called on Ansible's results thread."""
        kind = _KINDS.get(name)
        if kind is None or not self._session.start.sends_progress:
            return
        result = Result(args[0])
        data = result.data
        if kind == "item":
            text = (
                MASK
                if result.no_log
                else Encoder(self._session.secrets, _LABEL_CHARACTERS).encode(result.label)
            )
        elif kind == "retry":
            text = f"{result.retries_left} {'retry' if result.retries_left == 1 else 'retries'} left"
        else:
            text = f"job {data.get('ansible_job_id')} is still running"
        self._session.send(
            {
                "event": "progress",
                "host": result.host.name,
                "kind": kind,
                "status": result.status,
                "text": str(text),
            }
        )
