"""Shares the user's terminal between the wrapped command and the debugger.

The command gets a pty of ours. While the debugger has the screen, what the command prints is kept for later.
"""

from __future__ import annotations

import os
import select
import signal
import subprocess
import termios
import tty
from collections import deque
from contextlib import suppress
from functools import partial
from pathlib import Path

from playscope.client.launch import ENDING_SIGNALS
from playscope.host.pseudoterminal import READ_BYTES
from playscope.host.spawn import adopt_terminal


def run_at_terminal(command: list[str], env: dict[str, str], stops: Path, viewer: list[str]) -> int:
    """Returns the command's status. `viewer` and a session's name make the command that debugs it."""
    master, slave = os.openpty()
    termios.tcsetattr(slave, termios.TCSANOW, termios.tcgetattr(0))
    termios.tcsetwinsize(slave, termios.tcgetwinsize(0))
    env = {name: os.ttyname(slave) if value == os.ttyname(0) else value for name, value in env.items()}
    # Also for writing, so that it never reads as closed.
    called = os.open(stops, os.O_RDWR)
    child = subprocess.Popen(
        command,
        env=env,
        stdin=slave,
        stdout=slave,
        stderr=slave if os.isatty(2) else None,
        close_fds=False,
        start_new_session=True,
        preexec_fn=partial(adopt_terminal, slave),
    )
    return _Switch(child, master, called, viewer).run()


class _Switch:
    def __init__(self, child: subprocess.Popen[bytes], master: int, called: int, viewer: list[str]) -> None:
        self._child, self._master, self._called, self._viewer_command = child, master, called, viewer
        self._usual_mode = termios.tcgetattr(0)
        self._viewer: subprocess.Popen[bytes] | None = None
        self._waiting: deque[str] = deque()
        self._unshown = bytearray()
        self._untyped = bytearray()
        self._has_keyboard = True
        os.set_blocking(master, False)

    def run(self) -> int:
        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake)
        for number in (signal.SIGCHLD, signal.SIGWINCH):
            signal.signal(number, lambda number, frame: None)
        for number in (*ENDING_SIGNALS, signal.SIGINT):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda number, frame: self._pass_on(number))
        tty.setraw(0, termios.TCSANOW)
        try:
            while self._child.poll() is None or self._viewer:
                self._wait(woken)
                self._switch()
            self._read_output()
            self._show()
        finally:
            self._set_usual_mode()
        return self._child.wait()

    def _pass_on(self, number: int) -> None:
        # Ctrl-C at the debugger's prompt is the debugger's.
        if self._child.returncode is None and not (self._viewer and number == signal.SIGINT):
            with suppress(ProcessLookupError):
                os.killpg(self._child.pid, number)

    def _wait(self, woken: int) -> None:
        keys = [0] if self._has_keyboard and not (self._viewer or self._untyped) else []
        ready = select.select(
            [woken, self._master, self._called, *keys], [self._master] * bool(self._untyped), []
        )[0]
        if woken in ready:
            os.read(woken, READ_BYTES)
            with suppress(termios.error):
                termios.tcsetwinsize(self._master, termios.tcgetwinsize(0))
        if self._called in ready:
            self._waiting.extend(os.read(self._called, READ_BYTES).decode().split())
        if 0 in ready:
            with suppress(OSError):
                self._untyped += os.read(0, READ_BYTES)
            self._has_keyboard = bool(self._untyped)
        if self._untyped:
            with suppress(BlockingIOError):
                del self._untyped[: os.write(self._master, self._untyped)]
        self._read_output()

    def _switch(self) -> None:
        if self._viewer and self._viewer.poll() is not None:
            self._viewer = None
            with suppress(termios.error):
                tty.setraw(0, termios.TCSANOW)
        if self._viewer is None:
            self._show()
            if self._waiting and self._child.poll() is None:
                self._set_usual_mode()
                self._viewer = subprocess.Popen([*self._viewer_command, self._waiting.popleft()])

    def _read_output(self) -> None:
        with suppress(BlockingIOError):
            # A command that prints without pause must not keep us from the keys.
            for _ in range(64):
                self._unshown += os.read(self._master, READ_BYTES)

    def _show(self) -> None:
        # The terminal may be gone, and the command has then been told.
        with suppress(OSError), open(1, "wb", closefd=False) as terminal:
            terminal.write(self._unshown)
        self._unshown.clear()

    def _set_usual_mode(self) -> None:
        with suppress(termios.error):
            termios.tcsetattr(0, termios.TCSADRAIN, self._usual_mode)
