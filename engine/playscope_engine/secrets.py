"""The secrets seen so far, and how to find them in a text."""

from __future__ import annotations

import base64
import contextlib
import json
import re
import shlex
import urllib.parse
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from playscope_engine.protocol import MASK

# A shorter secret is masked only as a variable's value: it would be found in any text.
MIN_LENGTH = 4
# Python refuses to print much larger numbers.
MAX_BITS = 10_000

_PASSWORD_NAME = r"ansible_(?:\w+_)?(?:pass|passwd|password|passphrase|private_key)"
_IS_PASSWORD_NAME = re.compile(_PASSWORD_NAME).fullmatch
mentions_password = re.compile(_PASSWORD_NAME).search
# A template that only names variables, and so gives nothing away.
is_pointer = re.compile(r"\{\{[^{}'\"]*\}\}").fullmatch
# After `=` a value ends at the next name=value. After `:` it ends at a comment.
_PASSWORD_IN_SOURCE = re.compile(
    rf"""(\b{_PASSWORD_NAME}["']?[ \t]*(?:(=)[ \t]*|:[ \t]+))"""
    r"""(?![ \t]|["']?\{\{|!vault|[|>][-+]?\s|\*{8}[,}])"""
    r"""(?:"(?:\\.|[^"\n])*"|'(?:''|[^'\n])*'|\S+(?(2)(?: +[^\s=#]+(?!\S))*|(?: +[^\s#]\S*)*))"""
)
# With the password `ansible`, masking these would hide half of every project and spell the password out.
_OWN_WORD = re.compile(r"ansible[_.-][a-z]").match


def is_password_name(name: Any) -> bool:
    return isinstance(name, str) and name.startswith("ansible_") and bool(_IS_PASSWORD_NAME(name))


def _is_integer(value: Any) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)


def scalars(value: Any, keys: bool = False) -> Iterator[Any]:
    """Every value inside nested lists and mappings, each container once."""
    seen: set[int] = set()
    pending = [value]
    while pending:
        value = pending.pop()
        if not isinstance(value, (dict, list, tuple, set)):
            yield value
        elif id(value) not in seen:
            seen.add(id(value))
            pending.extend(reversed(list(value.values() if isinstance(value, dict) else value)))
            pending.extend(value if keys and isinstance(value, dict) else ())


class Secrets:
    def __init__(self, shown: bool = False) -> None:
        self.shown = shown
        # Ansible's types for inline `!vault` values.
        self.encrypted_types: tuple[type, ...] = ()
        self.longest = 0
        # The variables that a vault defines, for whichever host.
        self.names: set[Any] = set()
        self._texts: set[str] = set()
        self._by_start: dict[str, list[str]] = {}
        self._pending: list[Callable[[], object]] = []

    @property
    def count(self) -> int:
        """Grows with each text that is hunted."""
        self.settle()
        return len(self._texts)

    @property
    def is_empty(self) -> bool:
        return not (self._texts or self._pending or self.names)

    def add(self, value: Any) -> None:
        for scalar in scalars(value):
            if isinstance(scalar, bytes):
                self._add_text(scalar.decode(errors="replace"))
            elif isinstance(scalar, (str, float)) or (
                _is_integer(scalar) and scalar.bit_length() <= MAX_BITS
            ):
                self._add_text(str(scalar))

    def add_passwords(self, variables: Mapping[Any, Any]) -> None:
        for name, value in variables.items():
            if is_password_name(name) and isinstance(value, (str, int)) and "{{" not in str(value):
                self.add(value)

    def add_later(self, find: Callable[[], object]) -> None:
        """Finding may mean decrypting, so it waits until there is something to mask."""
        self._pending.append(find)

    def is_known(self, text: str) -> bool:
        self.settle()
        return text in self._texts

    def settle(self) -> None:
        while self._pending:
            # Taken off only when done: Ansible prints from two threads, and the other must not go ahead.
            for find in self._pending[:1]:
                try:
                    self.add(find())
                finally:
                    with contextlib.suppress(ValueError):
                        self._pending.remove(find)

    def mask(self, text: str) -> str:
        return text if self.shown else self.mask_always(text)

    def mask_always(self, text: str) -> str:
        pieces: list[str] = []
        done = 0
        for start, end in sorted(self._spans(text)):
            if end - start == len("ansible") and _OWN_WORD(text, start):
                continue
            if start >= done:
                pieces += text[done:start], MASK
            done = max(done, end)
        return "".join([*pieces, text[done:]]) if pieces else text

    def mask_source(self, text: str) -> str:
        """Also the passwords of hosts that nobody has looked at. Line numbers stay as they are."""
        return _PASSWORD_IN_SOURCE.sub(rf"\1{MASK}", "\n".join(map(self.mask_always, text.split("\n"))))

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        self.settle()
        if len(text) < len(self._texts):
            for at in range(len(text) - MIN_LENGTH + 1):
                for secret in self._by_start.get(text[at : at + MIN_LENGTH], ()):
                    if text.startswith(secret, at):
                        yield at, at + len(secret)
            return
        for secret in list(self._texts):
            at = text.find(secret)
            while at >= 0:
                yield at, at + len(secret)
                at = text.find(secret, at + len(secret))

    def _add_text(self, text: str) -> None:
        text = str.__str__(text).strip()
        if len(text) < MIN_LENGTH or text in self._texts:
            return
        for form in _forms(text):
            if len(form) >= MIN_LENGTH and form not in self._texts:
                self._texts.add(form)
                self._by_start.setdefault(form[:MIN_LENGTH], []).append(form)
                self.longest = max(self.longest, len(form))


def _forms(text: str) -> Iterator[str]:
    """The ways in which a secret commonly shows in output."""
    yield text
    if len(text) > 100_000:
        return
    raw = text.encode(errors="replace")
    yield json.dumps(text)[1:-1]
    yield json.dumps(text, ensure_ascii=False)[1:-1]
    yield repr(text)[1:-1]
    yield shlex.quote(text).strip("'")
    yield urllib.parse.quote(raw)
    yield urllib.parse.quote_plus(raw)
    yield base64.b64encode(raw).decode()
    if "\n" in text:
        yield from (line.strip() for line in text.splitlines() if len(line.strip()) >= 2 * MIN_LENGTH)
