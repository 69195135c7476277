"""Handing the templates that one worker has compiled to the workers after it.

Only Jinja's code is kept, never a value, and only where nothing but the text and the settings decides it.
"""

from __future__ import annotations

import marshal
import os
import re
from typing import Any

from playscope_engine.bridge import hooks
from playscope_engine.bridge.hooks import Function
from playscope_engine.bridge.live.worker.attachments import Attachments

# Every fork pays for what the controller keeps.
MAX_TEMPLATES = 500
MAX_LENGTH = 500
# Compiling a filter or test loads its plugin, and what a backslash means depends on Ansible's caller.
_MAY_DEPEND_ON_MORE = re.compile(r"[|\\]|(is|filter)\b")
# Of an environment: what only rendering, a filter or a test reads.
_NOT_SETTINGS = dict.fromkeys(("cache", "filters", "globals", "loader", "tests"))


class CompiledTemplates:
    def __init__(self) -> None:
        # Those of the controller's first template. Only code for these is kept.
        self._settings: dict[str, Any] | None = None
        # Marshalled, since pickle takes no code.
        self._known: dict[str, bytes] = {}
        # Only in a worker.
        self._unsent: dict[str, bytes] | None = None

    def install(self, attachments: Attachments) -> None:
        os.register_at_fork(after_in_child=self._forked)
        hooks.wrap("AnsibleEnvironment.compile", self._compile)
        attachments.add(self._take, self._receive)

    def _forked(self) -> None:
        self._unsent = {}

    def _compile(self, original: Function, environment: Any, source: Any, *args: Any, **kwargs: Any) -> Any:
        if self._unsent is None and self._settings is None:
            self._settings = _settings(environment)
        if self._unsent is None or args or kwargs or not self._is_shareable(environment, source):
            return original(environment, source, *args, **kwargs)
        text = str.__str__(source)
        if text in self._known:
            return marshal.loads(self._known[text])
        code = original(environment, source)
        if len(self._unsent) < MAX_TEMPLATES:
            self._known[text] = self._unsent[text] = marshal.dumps(code)
        return code

    def _is_shareable(self, environment: Any, source: Any) -> bool:
        if not isinstance(source, str) or len(source) > MAX_LENGTH or _MAY_DEPEND_ON_MORE.search(source):
            return False
        return not environment.extensions and _settings(environment) == self._settings

    def _take(self) -> dict[str, bytes] | None:
        new = self._unsent
        if new:
            self._unsent = {}
        return new

    def _receive(self, new: dict[str, bytes]) -> None:
        if len(self._known) >= MAX_TEMPLATES:
            self._known.clear()
        self._known |= new


def _settings(environment: Any) -> dict[str, Any]:
    return {**vars(environment), **_NOT_SETTINGS, "class": type(environment)}
