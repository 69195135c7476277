"""Python at a stop, with the names of Ansible's built-in debugger. Its changes become edits."""

from __future__ import annotations

import builtins
import io
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ansible.errors import AnsibleError

from playscope_engine import paths, typed
from playscope_engine.ask import Ask, Handler
from playscope_engine.bridge import compat
from playscope_engine.bridge.compat import Result
from playscope_engine.bridge.live.debugger import Debugger
from playscope_engine.bridge.live.purity import only_computes
from playscope_engine.bridge.looking import brief, looking
from playscope_engine.bridge.project.tasks import copy_of
from playscope_engine.commands import BY_NAME, CommandError, near, unknown
from playscope_engine.handlers import editing, popping
from playscope_engine.handlers.variables import isolated
from playscope_engine.paths import MISSING
from playscope_engine.protocol import MASK, Json
from playscope_engine.secrets import Secrets
from playscope_engine.values import Encoder, mapped, same

_NOT_KEYWORDS = ("args", "action", "loop_control")
_ARGUMENT_WORDS = {"args", "_args", "_ds", "get_ds", "dump_attrs", "serialize", "__dict__"}


class _ResultView:
    """A held result, with its own version's attributes and those from before ansible-core 2.19."""

    def __init__(self, result: Result, data: Mapping[str, Any], status: str) -> None:
        self._raw, self._status = result.raw, status
        self._result = self.result = self._return_data = mapped(dict(data))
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
        # For each of them, the words of the statement that gave it its value.
        self._made_from: dict[str, set[str]] = {}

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
        # No signal ends a built-in such as `sum`, but a copy of the process can be killed.
        if only_computes(ask.text, self._names):
            return isolated(ask, lambda: self._run_here(ask, modes))
        return self._run_here(ask, modes)

    def _run_here(self, ask: Ask, modes: tuple[str, ...]) -> Json:
        code, scope = _compiled(ask.text, modes), ask.scope(accepted=False)
        original = self._debugger.target.edited_task(ask.host)
        task = original and copy_of(original)
        if task:
            task.args, task.vars = mapped(task.args), mapped(task.vars)
        # Copies, because the real values are shared with other hosts.
        before = {name: value for name, value in scope.variables.items() if name != "vars"}
        variables = mapped(before)
        # A variable's name stands in quotes, which are kept to tell it from Python's names.
        words = set(re.findall(r"""['"]?\w+""", ask.text))
        words = words.union(*(self._made_from.get(word, ()) for word in words))
        printed = io.StringIO()

        def masked_print(*values: Any, **options: Any) -> None:
            shown = (self._shown(ask, words, value) for value in values)
            builtins.print(*shown, **{"file": printed, **options})

        given = {
            "task": task,
            "task_vars": variables,
            "result": self._result(ask),
            "host": self._debugger.target.inventory.get_host(ask.host),
            "play_context": self._debugger.batch.play_context,
            "print": masked_print,
        }
        own_before = dict(self._names)
        value = self._evaluate(ask, code, given)
        assigned = [name for name in self._names if self._names[name] is not own_before.get(name, MISSING)]
        self._made_from.update(dict.fromkeys(assigned, words))
        said = [*self._as_edits(ask, before, variables, original, task), printed.getvalue().rstrip()]
        said += (
            f"{name} is a Python name only; `set {name}=…` changes the variable."
            for name in assigned
            if name in before
        )
        answer: Json = {"message": "\n".join(filter(None, said))} if any(said) else {}
        if value is not None or modes == ("eval",):
            answer["value"] = self._shown(ask, words, value)
        return answer

    def _evaluate(self, ask: Ask, code: Any, given: dict[str, Any]) -> Any:
        self._names.update(given)
        try:
            with looking(lookups=True):
                return eval(code, self._names)
        except (Exception, SystemExit, KeyboardInterrupt) as error:
            if ask.session.is_ending:
                raise
            raise CommandError(f"{type(error).__name__}: {error}") from None
        finally:
            for name in (*given, "__builtins__"):
                self._names.pop(name, None)

    def _result(self, ask: Ask) -> _ResultView | None:
        flight = self._debugger.target.landed.get(ask.host)
        return (
            _ResultView(flight.result, flight.outcome().data, flight.status)
            if flight and flight.result
            else None
        )

    def _shown(self, ask: Ask, words: set[str], value: Any) -> Any:
        """Python cannot be followed as a template can, so the statement's words stand for what it uses."""
        scope, outcome = ask.scope(accepted=False), ask.target.outcome(ask.host)
        details = ask.target.details(scope)
        hidden = (
            ("result" in words and outcome and outcome.no_log)
            or (words & _ARGUMENT_WORDS and details and details.no_log)
            or ("play_context" in words and words & {"password", "become_pass"})
        )
        if ask.encoder.masking and hidden and not isinstance(value, bool):
            return MASK
        masker = ask.masker(scope)
        quoted = (word[1:] for word in words if word[0] in "'\"")
        used = [(name,) for name in quoted if name in scope.variables or name in ask.session.secrets.names]
        if (
            ask.encoder.masking
            and not isinstance(value, bool)
            and any(masker.is_secret_name(*one) for one in used)
        ):
            return MASK
        try:
            with looking():
                return masker.using(value, used)
        except AnsibleError as error:
            # Another host's variables are templated as they are read.
            raise CommandError(brief(error)) from None

    def _as_edits(
        self, ask: Ask, before: Mapping[str, Any], after: Mapping[str, Any], original: Any, task: Any
    ) -> Iterator[str]:
        ask.options = {}
        for name, value in _changes(before, after):
            if value is not MISSING:
                text = _spelled(value)
                yield editing.set_variable(ask, (name,), compat.trusted(value), text)["message"]
            while value is MISSING and name in ask.scope(accepted=False).variables:
                popper = Ask(ask.session, ask.encoder, options={"--var": paths.spell((name,))})
                yield popping.pop(popper)["message"]
        if task is None:
            return
        for name, value in _changes(original.args, task.args):
            text = "" if value is MISSING else _spelled(value)
            yield editing.edit_task(ask, name, compat.trusted(value), text)["message"]
        keywords = [name for name in task.fattributes if name not in _NOT_KEYWORDS]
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


def _changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name in {**before, **after}:
        old, new = before.get(name, MISSING), after.get(name, MISSING)
        if (old is MISSING) != (new is MISSING) or not same(old, new):
            yield name, new


def _spelled(value: Any) -> str:
    """As a script would give it, and within the limits of what is typed."""
    encoder = Encoder(Secrets(), typed.MAX_BYTES, masking=False)
    if "(circular)" in str(encoder.encode(value)) or encoder.has_cut:
        raise CommandError("that value is circular, or too large or deep to be an edit")
    return typed.as_yaml(value)
