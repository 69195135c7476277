"""The `playscope` command.

Whatever is slow to import is imported where it is needed, after the engine has been started.
"""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from types import FrameType

from playscope.cli.arguments import Arguments
from playscope.cli.sessions import show_sessions
from playscope.cli.starting import join_session, start_of, start_session
from playscope.client.conversation import Conversation
from playscope.client.launch import ENDING_SIGNALS, find_python, launch, plan_for
from playscope.errors import UsageError
from playscope.format.printing import warn
from playscope_engine.api.protocol import QUIT_CODE

_USAGE_CODE = 2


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
    except UsageError as error:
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
        case "sessions":
            return show_sessions(arguments.has("--json"))
        case "attach":
            return join_session(arguments)
    return start_session(arguments)


def _learn(arguments: Arguments) -> int:
    python = find_python(arguments.value("--python"))
    from playscope.learn.course import run_course

    return run_course(Path(arguments.operand) if arguments.operand else None, python=python)


def _query(arguments: Arguments) -> int:
    plan = plan_for(start_of(arguments), arguments.value("--python"))
    plan.keep_stdout = True
    conversation = Conversation(launch(plan, "script"))
    try:
        from playscope.cli.queries import run_query

        return run_query(conversation, arguments)
    finally:
        conversation.close()
