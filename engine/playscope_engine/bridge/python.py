"""Python at a stop, with the names of Ansible's built-in debugger. Its changes become edits."""

from __future__ import annotations

import builtins
import contextlib
import io
import re
from collections.abc import Iterator, Mapping
from typing import Any

from playscope_engine import paths, typed
from playscope_engine.ask import Ask, Handler
from playscope_engine.bridge import compat
from playscope_engine.bridge.compat import Result
from playscope_engine.bridge.debugger import Debugger
from playscope_engine.bridge.looking import looking
from playscope_engine.bridge.tasks import copy_of
from playscope_engine.commands import BY_NAME, CommandError, near, unknown
from playscope_engine.handlers import editing, popping
from playscope_engine.paths import MISSING
from playscope_engine.protocol import MASK, Json

_NOT_KEYWORDS = ("args", "action")


class _ResultView:
    """A held result with the attributes that it had before ansible-core 2.19, and those of its own version."""

    def __init__(self, result: Result, data: Mapping[str, Any], status: str) -> None:
        self._raw, self._status = result.raw, status
        self._result = self.result = self._return_data = _copied(dict(data))
        self._host = self.host = result.host
        self._task = self.task = result.task

    def is_failed(self) -> bool:
        return self._status == "failed"

    def is_unreachable(self) -> bool:
        return self._status == "unreachable"

    def is_skipped(self) -> bool:
        return self._status == "skipped"

    def is_changed(self) -> bool:
        return bool(self._result.get("changed"))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._raw, name)

    def __repr__(self) -> str:
        return f"<result of {self.task} on {self.host}: {self._status}>"


class Python:
    def __init__(self, debugger: Debugger) -> None:
        self._debugger = debugger
        # The user's own names last from one statement to the next.
        self._names: dict[str, Any] = {}

    @property
    def commands(self) -> dict[str, Handler]:
        return {
            "p": lambda ask: self._run(ask, ("eval",)),
            "python": self._statement,
            "update_task": _update_task,
        }

    def _statement(self, ask: Ask) -> Json:
        own = ("task", "task_vars", "host", "play_context", "result", *self._names)
        if ask.text.isidentifier() and ask.text not in own and ask.text != "pass":
            raise unknown("command", ask.text, BY_NAME)
        return self._run(ask, ("eval", "exec"))

    def _run(self, ask: Ask, modes: tuple[str, ...]) -> Json:
        code, scope = _compiled(ask.text, modes), ask.scope(accepted=False)
        original = self._debugger.target.edited_task(ask.host)
        task = original and copy_of(original)
        if task:
            task.args, task.vars = _copied(task.args), _copied(task.vars)
        # Copies, because the real values are shared with other hosts.
        before = {name: value for name, value in scope.variables.items() if name != "vars"}
        variables = _copied(before)
        given = {"task": task, "task_vars": variables, "result": self._result(ask)}
        given |= {
            "host": self._debugger.target.inventory.get_host(ask.host),
            "play_context": self._debugger.batch.play_context,
        }
        own_before = set(self._names)
        self._names.update(given)
        printed = io.StringIO()
        self._names["print"] = lambda *values, **options: builtins.print(
            *values, **{"file": printed, **options}
        )
        try:
            with looking(lookups=True):
                value = eval(code, self._names)
        except (Exception, SystemExit, KeyboardInterrupt) as error:
            if ask.session.is_ending:
                raise
            raise CommandError(f"{type(error).__name__}: {error}") from None
        finally:
            for name in (*given, "print", "__builtins__"):
                self._names.pop(name, None)
        said = [*self._as_edits(ask, before, variables, original, task), printed.getvalue().rstrip()]
        said += (
            f"{name} is a Python name only; `set {name}=…` changes the variable."
            for name in set(self._names) - own_before
            if name in before
        )
        answer: Json = {"message": "\n".join(filter(None, said))} if any(said) else {}
        return (
            {**answer, "value": self._shown(ask, value)}
            if value is not None or modes == ("eval",)
            else answer
        )

    def _result(self, ask: Ask) -> _ResultView | None:
        flight = self._debugger.target.landed.get(ask.host)
        return (
            _ResultView(flight.result, flight.outcome().data, flight.status)
            if flight and flight.result
            else None
        )

    def _shown(self, ask: Ask, value: Any) -> Any:
        scope, outcome = ask.scope(accepted=False), ask.target.outcome(ask.host)
        words, details = set(re.findall(r"\w+", ask.text)), ask.target.details(scope)
        hidden = ("result" in words and outcome and outcome.no_log) or (
            words & {"args", "_ds"} and details and details.no_log
        )
        if ask.encoder.masking and (
            hidden or (words & {"password", "become_pass"} and "play_context" in words)
        ):
            return value if isinstance(value, bool) else MASK
        masker = ask.masker(scope)
        secret = [(word,) for word in words if word in scope.variables and masker.is_secret_name(word)]
        with looking():
            return (
                MASK
                if ask.encoder.masking and secret and not isinstance(value, bool)
                else masker.using(value, ())
            )

    def _as_edits(
        self, ask: Ask, before: Mapping[str, Any], after: Mapping[str, Any], original: Any, task: Any
    ) -> Iterator[str]:
        ask.options = {}
        for name, value in _changes(before, after):
            if value is not MISSING:
                yield editing.set_variable(ask, (name,), compat.trusted(value), typed.as_yaml(value))[
                    "message"
                ]
            while value is MISSING and name in ask.scope(accepted=False).variables:
                yield popping.pop(Ask(ask.session, ask.encoder, options={"--var": paths.spell((name,))}))[
                    "message"
                ]
        if task is None:
            return
        for name, value in _changes(original.args, task.args):
            yield editing.edit_task(
                ask, name, compat.trusted(value), "" if value is MISSING else typed.as_yaml(value)
            )["message"]
        keywords = [name for name in task.fattributes if name not in _NOT_KEYWORDS and name != "loop_control"]
        was, now = ({name: getattr(one, name) for name in keywords} for one in (original, task))
        for name, value in _changes(was, now):
            yield editing.edit_task(ask, name, compat.trusted(value), repr(value), keyword=True)["message"]


def _update_task(ask: Ask) -> Json:
    return {"message": "Nothing to update: a redo templates the task anew with the current variables."}


def _compiled(text: str, modes: tuple[str, ...]) -> Any:
    for mode in modes:
        try:
            return compile(text, "<console>", mode)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            problem = getattr(error, "msg", None) or type(error).__name__
    word = text.split()[0]
    if "exec" in modes and word.isidentifier() and near(word, BY_NAME):
        raise unknown("command", word, BY_NAME)
    raise CommandError(f"{'not a command, and ' if 'exec' in modes else ''}not valid Python: {problem}")


def _copied(value: Any, copies: dict[int, Any] | None = None) -> Any:
    copies = {} if copies is None else copies
    if id(value) in copies or not isinstance(value, (dict, list)):
        return copies.get(id(value), value)
    if isinstance(value, dict):
        copies[id(value)] = mapping = {}
        mapping.update((key, _copied(part, copies)) for key, part in value.items())
        return mapping
    copies[id(value)] = entries = []
    entries.extend(_copied(part, copies) for part in value)
    return entries


def _changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name in {**before, **after}:
        old, new = before.get(name, MISSING), after.get(name, MISSING)
        # A circular value cannot be compared, and counts as unchanged.
        with contextlib.suppress(RecursionError):
            if old is not new and (
                old is MISSING
                or new is MISSING
                or old != new
                or isinstance(old, bool) != isinstance(new, bool)
            ):
                yield name, new
