"""The `playscope` command.

Whatever is slow to import is imported where it is needed, after the engine has been started.
"""

from __future__ import annotations

import gc
import os
import signal
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING

from playscope.cli.arguments import Arguments, UsageError
from playscope.cli.script import open_script, run_script
from playscope.client.conversation import Conversation
from playscope.client.launch import ENDING_SIGNALS, LaunchError, find_python, launch
from playscope.format.printing import warn
from playscope_engine.api.protocol import QUIT_CODE, Mode, Start

if TYPE_CHECKING:
    from playscope.client.client import Client

_USAGE_CODE = 2
_MODES: dict[str, Mode] = {"why": "static", "inspect": "static", "shadowed": "static", "replay": "replay"}


def main(words: Sequence[str] | None = None) -> int:
    if sys.stdout is None:
        warn("standard output is closed; redirect it to /dev/null instead")
        return _USAGE_CODE
    for number in ENDING_SIGNALS:
        # Under nohup a signal is ignored, and must stay so.
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _unwind)
    try:
        code = _dispatch(Arguments(sys.argv[1:] if words is None else words))
        sys.stdout.flush()
    except (UsageError, LaunchError) as error:
        warn(str(error))
        return _USAGE_CODE
    except KeyboardInterrupt:
        return QUIT_CODE
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except OSError as error:
        warn(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return _USAGE_CODE
    finally:
        _drop_unwritable_output()
    return code


def _unwind(number: int, frame: FrameType | None) -> None:
    """Leave through every `finally`, which ends the run and restores the terminal."""
    for each in ENDING_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    raise SystemExit(128 + number)


def _drop_unwritable_output() -> None:
    """Otherwise Python complains as it exits, and changes the exit code."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _dispatch(arguments: Arguments) -> int:
    if arguments.help or arguments.version:
        from playscope.cli.usage import help_text, version_text

        print(help_text(arguments.named_subcommand) if arguments.help else version_text())
        return 0
    match arguments.subcommand:
        case "completion":
            from playscope.cli.completion import completion_script

            print(completion_script(str(arguments.operand)))
            return 0
        case "learn":
            return _learn(arguments)
        case "why" | "shadowed":
            return _query(arguments)
    return _debug(arguments)


def _learn(arguments: Arguments) -> int:
    python = find_python(arguments.value("--python"))
    from playscope.learn.course import run_course

    return run_course(Path(arguments.operand) if arguments.operand else None, python=python)


def _start(arguments: Arguments) -> Start:
    mode = _MODES.get(arguments.subcommand, "run")
    return Start(
        mode=mode,
        args=arguments.ansible,
        stop_at_entry=not arguments.has("--continue"),
        breaks=arguments.values("--break"),
        show_secrets=arguments.has("--show-secrets"),
        secret_names=[*_configured_secret_names(), *arguments.values("--secret")],
        recording=arguments.operand if mode == "replay" else arguments.value("--record"),
        overwrite=arguments.has("--overwrite"),
    )


def _configured_secret_names() -> list[str]:
    from playscope.app.config import config_path, secret_patterns

    patterns, problems = secret_patterns(config_path())
    for problem in problems:
        warn(problem)
    return patterns


def _query(arguments: Arguments) -> int:
    conversation = Conversation(
        launch(_start(arguments), python=arguments.value("--python"), keep_stdout=True)
    )
    try:
        from playscope.cli.queries import run_query

        return run_query(conversation, arguments)
    finally:
        conversation.close()


def _debug(arguments: Arguments) -> int:
    python = find_python(arguments.value("--python"))
    as_json, plain, script = arguments.has("--json"), arguments.has("--plain"), arguments.value("--script")
    start = _start(arguments)
    commands: Iterable[str] | None = None
    if script is not None:
        commands = open_script(script)
    elif arguments.has("--no-stop") or arguments.lists_only:
        commands, start.no_stop = [], not as_json
    elif as_json:
        raise UsageError("--json needs --script FILE (`-` is standard input) or --no-stop")
    elif not plain:
        _require_screen()
        start.screen = True
    folder, env = _prepare_demo(start) if arguments.subcommand == "demo" else (None, None)

    reads_stdin = script in ("-", "/dev/stdin") or commands is None
    had_terminal, place = os.isatty(2), str(folder or Path.cwd())
    client = launch(start, python=python, cwd=folder, env=env, keep_stdin=reads_stdin, keep_stdout=as_json)
    from playscope.host import end_notes

    for sentence in end_notes.take() if commands is None else ():
        client.events.put({"event": "notice", "text": sentence})
    try:
        return _run_screen(client) if start.screen else _run_lines(client, commands, arguments)
    finally:
        if client.last_words and had_terminal and not os.isatty(2):
            end_notes.keep(client.last_words, place)


def _run_lines(client: Client, commands: Iterable[str] | None, arguments: Arguments) -> int:
    """A script's, or else those typed at the prompt."""
    conversation = Conversation(client)
    signal.signal(signal.SIGTSTP, lambda number, frame: _suspend_with(client))
    try:
        if commands is not None:
            as_json, halt = arguments.has("--json"), arguments.has("--halt-on-error")
            return run_script(conversation, commands, as_json=as_json, halt_on_error=halt)
        from playscope.cli.plain import run_prompt

        return run_prompt(conversation)
    finally:
        conversation.close()


def _suspend_with(client: Client) -> None:
    with client.suspended():
        os.kill(os.getpid(), signal.SIGSTOP)


def _require_screen() -> None:
    if not (os.isatty(0) and os.isatty(1)):
        raise UsageError(
            "there is no terminal for the full screen; pass --script FILE (`-` is standard input), "
            "--no-stop or --plain"
        )
    if os.environ.get("TERM") == "dumb":
        raise UsageError("this terminal (TERM=dumb) cannot show the full screen; pass --plain")


def _prepare_demo(start: Start) -> tuple[Path, dict[str, str]]:
    import tempfile

    from playscope.demo import ARGS, copy_demo, demo_environment

    folder = copy_demo(Path(tempfile.mkdtemp(prefix="playscope-demo-")))
    warn(f"the demo project is in {folder}")
    start.args = [*ARGS, *start.args]
    start.recording = start.recording and os.path.abspath(start.recording)
    return folder, demo_environment()


def _run_screen(client: Client) -> int:
    try:
        with suppress(OSError):
            client.resize(*os.get_terminal_size())
        # Textual's modules live as long as we do, so no collection need walk them.
        gc.disable()
        from playscope.app.app import run_tui

        gc.freeze()
        gc.enable()
        code = run_tui(client)
        # Nor need one at exit walk the widgets.
        gc.freeze()
        return code
    except BaseException:
        client.close()
        for sentence in client.last_words:
            warn(sentence)
        raise
