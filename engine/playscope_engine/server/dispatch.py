"""From a request to its answer. Nothing that goes wrong here may end the run."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import TYPE_CHECKING

from playscope_engine.api import commands
from playscope_engine.api.commands import Command
from playscope_engine.api.errors import CommandError, near, unknown
from playscope_engine.api.protocol import Json
from playscope_engine.masking.encoder import Encoder
from playscope_engine.model.scope import Deferred, TemplateProblem
from playscope_engine.session import interrupts
from playscope_engine.session.request import Request

if TYPE_CHECKING:
    from playscope_engine.session.session import Session

_MODES = {"run": "in a live run", "static": "without a run", "replay": "in a replay"}
_PHASES = {
    "starting": "the run is still starting",
    "running": "tasks are running; `pause` stops before the next one",
    "before": "the run is stopped before the task, so no result is held yet",
    "after": "the task has run and its results are held",
    "ended": "the run has ended",
}


def answer(session: Session, request: Json) -> Json:
    ask = Request(session, Encoder(session.secrets, request.get("limit")), fields=request)
    focus = _focus(session)
    on_main_thread = threading.current_thread() is threading.main_thread()
    try:
        with _abandonable(session) if on_main_thread else contextlib.nullcontext():
            result = guarded(ask, lambda: _view(ask) if "view" in request else _command(ask))
    except interrupts.Interrupted:
        result = {"ok": False, "error": "interrupted"}
    if "line" in request:
        newest = session.edits.log[-1:] if focus[2] != session.edits.version else []
        line = str(request["line"])
        hides = newest and newest[0].masked_command != newest[0].command and line.strip() != "undo"
        echo = newest[0].masked_command if hides and not session.secrets.shown else session.secrets.mask(line)
        if echo != line and session.start.screen:
            result["echo"] = echo
    if _focus(session) != focus and not result.get("resumed"):
        session.channel.event(
            "focus",
            host=session.host,
            item=guarded(ask, lambda: {"item": session.item_of(ask.host)}).get("item"),
            edits=len(session.edits.log),
            secrets_shown=session.secrets.shown,
        )
    return result


@contextlib.contextmanager
def _abandonable(session: Session) -> Iterator[None]:
    """Ctrl-C at the question of a program that the request started ends the request, and not the run."""
    before, runner = signal.getsignal(signal.SIGINT), os.getpid()

    def on_interrupt(number: int, frame: FrameType | None) -> None:
        if not session.is_ending and os.getpid() == runner:
            interrupts.interrupt_main_thread()
        elif callable(before):
            before(number, frame)

    signal.signal(signal.SIGINT, on_interrupt)
    try:
        with interrupts.interruptible():
            yield
    finally:
        signal.signal(signal.SIGINT, before)


def guarded(ask: Request, work: Callable[[], Json]) -> Json:
    """An answer, whatever the work raises."""
    try:
        result = {"ok": True, **work()}
    except (CommandError, TemplateProblem) as error:
        result = {"ok": False, "error": ask.encoder.text(str(error)), **getattr(error, "details", {})}
    except Deferred:
        result = {"ok": False, "error": "that needs a lookup, which is not run here"}
    except Exception as error:
        result = {"ok": False, "error": ask.session.report_bug(error)}
    mask = ask.session.secrets.mask
    if isinstance(result.get("message"), str):
        result["message"] = mask(result["message"])
    if result.get("warnings"):
        result["warnings"] = [mask(warning) for warning in result["warnings"]]
    return {**result, "cut": True} if ask.encoder.has_cut else result


def _focus(session: Session) -> tuple[str | None, int | None, int, bool]:
    return session.host, session.chosen_item, session.edits.version, session.secrets.shown


def _view(ask: Request) -> Json:
    view = ask.session.views.get(ask.fields["view"])
    if view is None:
        raise unknown("view", str(ask.fields["view"]), ask.session.views)
    return view(ask)


def _command(ask: Request) -> Json:
    line = str(ask.fields.get("line", ""))
    call = commands.parse(line)
    if call.command.name == "python" and not _is_available(ask.session, call.command):
        word = line.split()[0]
        if near(word, commands.BY_NAME) or ask.session.start.mode != "run":
            raise unknown("command", word, commands.BY_NAME)
    _require_available(ask.session, call.command)
    ask.text, ask.options = call.text, call.options
    return ask.session.commands[call.command.name](ask)


def _is_available(session: Session, command: Command) -> bool:
    return session.start.mode in command.modes and session.phase in command.phases


def _require_available(session: Session, command: Command) -> None:
    mode = session.start.mode
    if mode not in command.modes:
        elsewhere = " or ".join(_MODES[other] for other in command.modes)
        cannot = "cannot be replayed" if mode == "replay" else f"does not work {_MODES[mode]}"
        raise CommandError(f"{command.name} {cannot}; it works only {elsewhere}")
    if session.phase not in command.phases:
        raise CommandError(f"{command.name} is not possible now: {_PHASES[session.phase]}")
