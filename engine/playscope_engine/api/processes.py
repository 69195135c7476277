"""Signalling the runner and its workers. From ansible-core 2.19 each worker leads a process group."""

from __future__ import annotations

import contextlib
import os
import signal
import time


def signal_groups(leaders: list[int], number: int) -> list[int]:
    """Signal each one's group, or itself if it leads none. Returns those that were there to get it."""
    reached = []
    for leader in leaders:
        for send in (os.killpg, os.kill):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                send(leader, number)
                reached.append(leader)
                break
    return reached


def end_groups(leaders: list[int], grace_seconds: float = 0) -> None:
    """With a time of grace, they are first asked to end."""
    deadline = time.monotonic() + grace_seconds
    if grace_seconds:
        leaders = signal_groups(leaders, signal.SIGTERM)
    while leaders and time.monotonic() < deadline:
        time.sleep(0.02)
        leaders = signal_groups(leaders, 0)
    signal_groups(leaders, signal.SIGKILL)
