"""Starts an engine process."""

from __future__ import annotations

import fcntl
import os
import signal
import socket
import subprocess
import sys
import termios
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import playscope_engine
from playscope.client.relay import in_foreground, users_terminal
from playscope.host.terminal import PrivateTerminal
from playscope_engine.api.protocol import Start

if TYPE_CHECKING:
    from playscope.client.client import Client

# Each of these, sent to us, ends the run.
ENDING_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_ENGINE = Path(playscope_engine.__file__).with_name("__main__.py")


class LaunchError(Exception):
    """The engine cannot be started. The message is one line for the user."""


def find_python(name: str | None) -> str:
    if name is None:
        return sys.executable
    import shutil

    found = shutil.which(os.path.expanduser(name))
    if found is None:
        raise LaunchError(f"--python {name}: no such program; give an interpreter, such as venv/bin/python")
    # Following links would lead out of a virtual environment.
    return os.path.abspath(found)


def launch(
    start: Start,
    *,
    python: str | None = None,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    keep_stdin: bool = False,
    keep_stdout: bool = False,
) -> Client:
    """Start the engine, and return without waiting for it.

    With `start.screen`, the runner's streams are a private terminal. Otherwise they are ours, but for
    those that we keep: it then reads nothing, or prints on standard error.
    """
    interpreter = find_python(python)
    terminal = _private_terminal(start.screen)
    stdin: int | None = subprocess.DEVNULL if keep_stdin else None
    stdout: int | None = 2 if keep_stdout else None
    stderr: int | None = None
    if terminal and start.screen:
        stdin, stdout, stderr = terminal.runner_end, terminal.output_end, terminal.output_end
    elif terminal and os.isatty(0):
        stdin = terminal.runner_end

    ours, theirs = socket.socketpair()
    with theirs, ExitStack() as lent:
        theirs.set_inheritable(True)
        if start.screen and os.isatty(1):
            start = replace(start, users_terminal=(descriptor := os.dup(1)))
            lent.callback(os.close, descriptor)
            os.set_inheritable(descriptor, True)
        try:
            process = subprocess.Popen(
                [interpreter, _ENGINE, str(theirs.fileno())],
                cwd=cwd,
                env=_pointing_at(terminal, os.environ if env is None else env) if terminal else env,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                # Arguments may name descriptors that we inherited, as in `--vault-password-file <(...)`.
                close_fds=False,
                start_new_session=True,
                preexec_fn=partial(_adopt, terminal.runner_end) if terminal else None,
            )
        except OSError as error:
            ours.close()
            if terminal:
                terminal.close()
            raise LaunchError(f"cannot run {error.filename or interpreter}: {error.strerror}") from None
    # Imported only now, while the engine is already loading.
    from playscope.client.client import Client

    crash_folder = start.crash_folder or usual_crash_folder()
    return Client(replace(start, crash_folder=crash_folder), process, ours, terminal)


def _private_terminal(screen: bool) -> PrivateTerminal | None:
    """None if nobody could answer there. Programs then find no terminal, as under ansible-playbook."""
    user = users_terminal()
    if user is None:
        return PrivateTerminal(screen) if screen else None
    terminal = PrivateTerminal(screen)
    if not screen:
        terminal.resize(*os.get_terminal_size(user))
        # In the background, the mode that we would see is the shell's.
        if in_foreground(user):
            terminal.imitate(user)
    os.close(user)
    return terminal


def _pointing_at(terminal: PrivateTerminal, env: Mapping[str, str]) -> dict[str, str]:
    """A program that opened the user's terminal by its name would fight us for the keys."""
    ours = set()
    for descriptor in range(3):
        with suppress(OSError):
            ours.add(os.ttyname(descriptor))
    return {
        name: terminal.name if value in ours or (value and name == "GPG_TTY") else value
        for name, value in env.items()
    }


def usual_crash_folder() -> str:
    import platformdirs

    return str(platformdirs.user_state_path("playscope") / "crashes")


def _adopt(terminal: int) -> None:
    """Make it the controlling terminal. This runs between fork and exec, so it must take no lock."""
    fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
