"""Hands a client to the TUI, the prompt, a script or a job that waits, and sees it off."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from playscope.cli.arguments import Arguments
from playscope.cli.script import run_script
from playscope.client.client import Client, Kind
from playscope.client.conversation import Conversation
from playscope.format.printing import print_json, warn
from playscope.host.lost_client import left_running
from playscope_engine.api.garbage import uncollected


def drive(client: Client, kind: Kind, commands: Iterable[str] | None, arguments: Arguments) -> int:
    if client.start.screen:
        with suppress(OSError):
            client.resize(*os.get_terminal_size())
    try:
        return (
            _run_screen(client)
            if kind == "TUI"
            else run_lines(client, _line_client(kind, commands, arguments), arguments.has("--json"))
        )
    finally:
        client.close()
        if client.session and not client.exit and not arguments.has("--json"):
            warn(
                left_running(
                    client.session,
                    client.is_stopped,
                    client.has_detached or not client.has_control,
                    client.in_flight(),
                )
            )


def _line_client(
    kind: Kind, commands: Iterable[str] | None, arguments: Arguments
) -> Callable[[Conversation], None]:
    if commands is not None:
        as_json, halt_on_error = arguments.has("--json"), arguments.has("--halt-on-error")
        return partial(run_script, commands=commands, as_json=as_json, halt_on_error=halt_on_error)
    if kind == "job":
        from playscope.cli.waiting import Patience, run_waiting

        return partial(run_waiting, patience=Patience(float(str(arguments.value("--wait")))))
    from playscope.cli.plain import run_prompt

    return run_prompt


def run_lines(client: Client, run: Callable[[Conversation], None], as_json: bool = False) -> int:
    conversation = Conversation(client, as_json)
    signal.signal(signal.SIGTSTP, lambda number, frame: _suspend_with(client))
    try:
        run(conversation)
    except SystemExit as signalled:
        client.signalled(int(str(signalled.code)) - 128)
        raise
    finally:
        ending = conversation.close()
        if as_json:
            print_json(ending)
    return client.close()


def _suspend_with(client: Client) -> None:
    with client.suspended():
        os.kill(os.getpid(), signal.SIGSTOP)


def _run_screen(client: Client) -> int:
    try:
        with uncollected():
            from playscope.app.app import run_tui
        return run_tui(client)
    except BaseException as error:
        # A signal or Ctrl-C came before the screen was up.
        client.signalled(int(str(error.code)) - 128 if isinstance(error, SystemExit) else signal.SIGINT)
        client.close()
        for sentence in client.last_words:
            warn(sentence)
        raise
