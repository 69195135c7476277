"""`--wait`: a job that holds at a failure for a while, in case somebody attaches."""

from __future__ import annotations

import getpass
import queue
import socket
import time
from contextlib import suppress

from playscope.client.conversation import Conversation
from playscope.format.printing import warn
from playscope.format.text import place, some
from playscope_engine.api.events import StopReport


def run_waiting(conversation: Conversation, seconds: float) -> None:
    # Ctrl-C ends the run, as it does under `--no-stop`.
    with suppress(KeyboardInterrupt):
        _follow(conversation, seconds)
        conversation.finish()


def _follow(conversation: Conversation, seconds: float) -> None:
    stop: StopReport | None = None
    deadline: float | None = None
    # Somebody has control, and somebody has had it at a stop.
    is_attended = was_helped = False
    while not conversation.ended:
        try:
            event = conversation.next_event(None if deadline is None else max(deadline - time.monotonic(), 0))
        except queue.Empty:
            warn("Nobody came, so the run goes on.")
            conversation.client.run_on()
            deadline = None
            continue
        if event["event"] == "stop":
            stop = event["stop"]
        elif event["event"] == "resumed":
            stop = None
        elif event["event"] == "control":
            is_attended = event["client"] is not None
            if was_helped and not is_attended and not event.get("lost"):
                conversation.client.run_on()
                continue
        else:
            continue
        was_helped |= is_attended and stop is not None
        deadline = time.monotonic() + seconds if stop and not is_attended else None
        if stop and deadline:
            warn(_invitation(stop, str(conversation.client.session), seconds))


def _invitation(stop: StopReport, session: str, seconds: float) -> str:
    what = f"{stop['task']} ({place(stop['file'], stop['line'])})"
    happened = f"{what} failed" if stop["failures"] else f"The run stopped at {what}"
    return (
        f"{happened} on {some(stop['hosts'])}. For {seconds:g} seconds, {getpass.getuser()} on "
        f"{socket.gethostname()} can take over with `playscope attach {session}`."
    )
