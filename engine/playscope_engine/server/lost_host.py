"""What a UI that was killed can no longer do: give the terminal back, and name the tasks in flight."""

from __future__ import annotations

import contextlib
import os
import termios
import tty
from collections.abc import Iterable

from playscope_engine.api.wording import some
from playscope_engine.model.tasks import TaskInfo

# Colours, the keyboard protocol, then reports of the mouse, focus and size, and the second screen.
_LEAVE_SCREEN = "\x1b[m\x1b[<u\x1b[?1000;1003;1004;1006;1015;1016;2048;1049l\x1b[?7;25h"


def give_back(terminal: int) -> None:
    with contextlib.suppress(OSError, termios.error):
        mode = termios.tcgetattr(terminal)
        # With signals on again, a shell has taken the terminal and set it as it needs it.
        if not mode[tty.LFLAG] & termios.ISIG:
            mode[tty.LFLAG] |= termios.ECHO | termios.ICANON | termios.IEXTEN | termios.ISIG
            mode[tty.IFLAG] |= termios.ICRNL
            termios.tcsetattr(terminal, termios.TCSANOW, mode)
        os.write(terminal, _LEAVE_SCREEN.encode())


def say_run_ends(descriptor: int, in_flight: Iterable[tuple[TaskInfo, str]]) -> None:
    hosts: dict[str, list[str]] = {}
    for task, host in in_flight:
        hosts.setdefault(f"{task.name} ({task.file}:{task.line})", []).append(host)
    tasks = "; ".join(f"{task} on {some(names, 20)}" for task, names in hosts.items())
    text = "playscope: The UI process is gone, so the run ends." + (
        f" In flight, and perhaps partly done: {tasks}." if tasks else ""
    )
    shown = "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text)
    with contextlib.suppress(OSError):
        os.write(descriptor, f"\n{shown}\n".encode())
