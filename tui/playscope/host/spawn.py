"""Starts a runner: an engine process in a session of its own, on a terminal of its own."""

from __future__ import annotations

import fcntl
import os
import socket
import subprocess
import termios
from functools import partial
from pathlib import Path

import playscope_engine
from playscope.host.plan import Plan
from playscope.host.pseudoterminal import in_foreground, users_terminal
from playscope.host.terminal import PrivateTerminal

_ENGINE = Path(playscope_engine.__file__).with_name("__main__.py")


def private_terminal(screen: bool, raw_output: bool) -> PrivateTerminal | None:
    """None if nobody could answer there. Programs then find no terminal, as under ansible-playbook."""
    user = users_terminal()
    if user is None:
        return PrivateTerminal(screen, raw_output) if screen else None
    terminal = PrivateTerminal(screen, raw_output)
    if not screen:
        terminal.resize(*os.get_terminal_size(user))
        # In the background, the mode that we would see is the shell's.
        if in_foreground(user):
            terminal.imitate(user)
    os.close(user)
    return terminal


def spawn(plan: Plan, terminal: PrivateTerminal | None, channel: socket.socket) -> subprocess.Popen[bytes]:
    stdin: int | None = subprocess.DEVNULL if plan.keep_stdin else None
    stdout: int | None = 2 if plan.keep_stdout else None
    stderr: int | None = None
    env = dict(plan.env)
    if terminal and plan.start.screen:
        stdin, stdout, stderr = terminal.runner_end, terminal.output_end, terminal.output_end
    elif terminal and os.isatty(0):
        stdin = terminal.runner_end
    for name, value in plan.env.items():
        # A program that opened the user's terminal by its name would fight the client for the keys.
        if terminal and (value in plan.terminal_names or (value and name == "GPG_TTY")):
            env[name] = terminal.name
    channel.set_inheritable(True)
    return subprocess.Popen(
        [plan.python, _ENGINE, str(channel.fileno())],
        cwd=plan.folder,
        env=env,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        # Arguments may name descriptors that we inherited, as in `--vault-password-file <(...)`.
        close_fds=False,
        start_new_session=True,
        preexec_fn=partial(adopt_terminal, terminal.runner_end) if terminal else None,
    )


def adopt_terminal(terminal: int) -> None:
    """Make it the controlling terminal. This runs between fork and exec, so it must take no lock."""
    fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
