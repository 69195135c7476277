"""Answers and passwords that were given once, so that a restarted run does not ask again."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from playscope_engine.bridge import hooks
from playscope_engine.bridge.hooks import Function

# The question of `--step`. Consent to run a task holds only once.
_STEP = "Perform task: "


class GivenAnswers:
    def __init__(self, earlier: dict[str, list[Any]]) -> None:
        # By question, oldest first.
        self.all = earlier
        self._used: dict[str, int] = {}

    def install(self) -> None:
        hooks.wrap("_raw_input", self._hidden_input)
        hooks.wrap("Display.prompt", self._prompt)
        hooks.wrap("CLI.get_password_from_file", self._password_file)
        hooks.wrap("FileVaultSecret._read_file", self._vault_password_file)

    def _once(self, question: str, ask: Callable[[], Any]) -> Any:
        answers, used = self.all.setdefault(question, []), self._used.get(question, 0)
        if used == len(answers):
            answers.append(ask())
        self._used[question] = used + 1
        return answers[used]

    def _hidden_input(self, original: Function, prompt: str = "", *args: Any, **kwargs: Any) -> Any:
        return self._once(str(prompt), lambda: original(prompt, *args, **kwargs))

    def _prompt(self, original: Function, msg: str, private: bool = False) -> Any:
        if private or str(msg).startswith(_STEP):
            return original(msg, private)
        return self._once(str(msg), lambda: original(msg, private))

    def _password_file(self, original: Function, path: Any) -> Any:
        return self._read(path, lambda: original(path))

    def _vault_password_file(self, original: Function, secret: Any, path: Any) -> Any:
        return self._read(path, lambda: original(secret, path))

    def _read(self, path: Any, read: Callable[[], Any]) -> Any:
        """A pipe gives its password only once."""
        return read() if os.path.isfile(path) else self._once(f"file {os.fsdecode(path)}", read)
