"""`--plain`: a line prompt, with history and completion."""

from __future__ import annotations

import codeop
import os
import readline
import signal
import sys
import warnings
from concurrent.futures import Future
from contextlib import nullcontext
from functools import partial

from playscope.client.conversation import Conversation
from playscope.format.answers import PROMPT, command_name, describe, describe_stop
from playscope.format.printing import print_text, warn
from playscope_engine.api import commands, views
from playscope_engine.api.errors import CommandError
from playscope_engine.api.events import Event
from playscope_engine.api.requests import Answer

_RUNNING_PROMPT = "(running) "
_BLOCK_PROMPT = "... ".rjust(len(PROMPT))
_COMPLETION_SECONDS = 5


def run_prompt(conversation: Conversation) -> None:
    _Prompt(conversation).run()


class _Prompt:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._client = conversation.client
        self._matches: list[str] = []
        self._pausing = False
        self._greeted = False

    def run(self) -> None:
        # History stays in memory: a `set` may hold a password.
        readline.set_completer(self._complete)
        readline.set_completer_delims(" ")
        libedit = "libedit" in (readline.__doc__ or "")
        readline.parse_and_bind("bind ^I rl_complete" if libedit else "tab: complete")
        interrupted = False
        while not self._conversation.ended:
            try:
                if not self._conversation.running:
                    self._obey(self._read(PROMPT))
                elif interrupted:
                    interrupted = False
                    self._interrupt_run()
                else:
                    self._await_stop()
            except KeyboardInterrupt:
                # Caught here, it also counts while the one before is still being answered.
                interrupted = self._conversation.running
                print("" if interrupted else "\nType `quit` to end the run.")
        self._conversation.finish()

    def _await_stop(self) -> None:
        outcome = self._conversation.wait()
        self._pausing = False
        if "stop" in outcome:
            print_text(describe_stop(outcome["stop"]))
            if not self._greeted:
                print("`help` lists the commands. `continue` runs on, and Ctrl-C then pauses.", flush=True)
                self._greeted = True

    def _interrupt_run(self) -> None:
        in_flight = self._client.in_flight()
        waiting = f" Waiting for {in_flight}." if in_flight else ""
        if not self._pausing and self._client.has_control:
            self._pausing = True
            self._client.command("pause")
            warn(f"Pausing before the next task.{waiting} Ctrl-C again gives a prompt now.")
        else:
            warn(f"`cancel` ends the task in flight, `quit` the run; an empty line waits on.{waiting}")
            try:
                self._obey(self._read(_RUNNING_PROMPT))
            except KeyboardInterrupt:
                print()

    def _read(self, prompt: str) -> str:
        try:
            with (
                self._conversation.meanwhile(partial(self._interject, prompt))
                if self._is_shared(prompt)
                else nullcontext()
            ):
                source = _input(prompt)
            while _is_unfinished_python(source):
                source += "\n" + _input(_BLOCK_PROMPT)
        except EOFError:
            if self._client.start.screen and not os.isatty(0):
                # The terminal is gone, and nobody typed Ctrl-D.
                raise SystemExit(128 + signal.SIGHUP) from None
            print(source := "quit")
        return "detach" if command_name(source) == "quit" and not self._client.has_control else source

    def _is_shared(self, prompt: str) -> bool:
        return self._client.start.screen and prompt == PROMPT

    def _interject(self, prompt: str, event: Event) -> None:
        """Another client has moved the run while the user was at the prompt."""
        if event["event"] == "stop":
            print_text(describe_stop(event["stop"]))
        elif event["event"] == "exit":
            print(f"The run has ended with code {event['exit']['code']}. Enter leaves.")
        if event["event"] in ("stop", "exit"):
            print(prompt + readline.get_line_buffer().rpartition("\n")[2], end="", flush=True)

    def _obey(self, line: str) -> None:
        if self._conversation.ended or not line.strip() or line.lstrip().startswith("#"):
            return
        name = command_name(line)
        losses = (
            self._await(self._client.view(views.LEAVING.name)).get("warnings", []) if name == "quit" else []
        )
        answer = self._await(self._client.command(line))
        if answer["ok"] and losses:
            answer["warnings"] = list(dict.fromkeys([*losses, *answer.get("warnings", [])]))
        print_text(describe(name, answer))

    def _await(self, request: Future[Answer]) -> Answer:
        while True:
            try:
                return self._conversation.answer(request)
            except KeyboardInterrupt:
                print()
                self._client.interrupt()

    def _complete(self, word: str, index: int) -> str | None:
        if index == 0:
            line, begin = readline.get_line_buffer()[: readline.get_endidx()], readline.get_begidx()
            answer = views.COMPLETE.read(
                self._client.view(views.COMPLETE.name, text=line).result(_COMPLETION_SECONDS)
            )
            # The engine's word may start before or after readline's.
            lines = (
                [line[: answer["start"]] + candidate for candidate in answer["candidates"]] if answer else []
            )
            self._matches = [
                whole[begin:] for whole in lines if whole.startswith(line[:begin]) and whole.isprintable()
            ]
        return self._matches[index] if index < len(self._matches) else None


def _input(prompt: str) -> str:
    try:
        line = input(prompt)
    except UnicodeDecodeError:
        warn(f"that line is not {sys.stdin.encoding} text")
        return ""
    if not os.isatty(0):
        # No terminal has echoed the line's end.
        print()
    return line.removeprefix("\ufeff").removesuffix("\r")


def _is_unfinished_python(source: str) -> bool:
    try:
        call = commands.parse(source)
        if call.command.name != "python":
            return False
        with warnings.catch_warnings(action="ignore"):
            # Parsing strips the empty line that ends a block.
            return codeop.compile_command(call.text + source[len(source.rstrip()) :]) is None
    except (CommandError, SyntaxError, ValueError, OverflowError, RecursionError, MemoryError):
        # The engine words the error.
        return False
