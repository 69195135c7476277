"""The secrets seen so far, and how to find them in a text."""

from __future__ import annotations

import contextlib
import fnmatch
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any

from playscope_engine.api.protocol import MASK
from playscope_engine.masking.search import (
    MAX_ENCODED_LENGTH,
    MIN_LENGTH,
    MIN_PIECE_LENGTH,
    Match,
    SecretSearch,
)
from playscope_engine.model.values import scalars

# Python refuses to print much larger numbers.
MAX_BITS = 10_000

_PASSWORD_NAME = r"ansible_(?:\w+_)?(?:pass|passwd|password|passphrase|private_key)"
_IS_PASSWORD_NAME = re.compile(_PASSWORD_NAME).fullmatch
# A template that only names variables, and so gives nothing away.
is_pointer = re.compile(r"\{\{[^{}'\"]*\}\}").fullmatch
# After `=` a value ends at the next name=value. After `:` it ends at a comment.
_ASSIGNED = re.compile(
    r"""(["']?[ \t]*(?:(=)[ \t]*|:[ \t]+))"""
    r"""(?![ \t]|["']?\{\{|!vault|[|>][-+]?\s|\*{8}[,}])"""
    r"""(?:"(?:\\.|[^"\n])*"|'(?:''|[^'\n])*'|\S+(?(2)(?: +[^\s=#]+(?!\S))*|(?: +[^\s#]\S*)*))"""
).match
_NAME_IN_SOURCE = re.compile(r"""\b\w+(?=["']?[ \t]*[=:])""")
# With the password `ansible`, masking these would hide half of every project and spell the password out.
_OWN_WORD = re.compile(r"ansible[_.-][a-z]").match
# The user's patterns. A process serves one session.
_named_by_user: list[Callable[[str], object]] = []


def treat_as_passwords(patterns: Iterable[str]) -> None:
    _named_by_user[:] = (re.compile(fnmatch.translate(one), re.IGNORECASE).match for one in patterns)


def is_password_name(name: Any) -> bool:
    """One of Ansible's names for a password, or one that the user has named by a pattern."""
    if not isinstance(name, str):
        return False
    if name.startswith("ansible_") and _IS_PASSWORD_NAME(name):
        return True
    return bool(_named_by_user) and any(matches(name) for matches in _named_by_user)


def mentions_password(text: str) -> bool:
    return bool(_named_by_user or re.search(_PASSWORD_NAME, text))


def _is_integer(value: Any) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)


class Secrets:
    def __init__(self) -> None:
        self._revealing = ContextVar("revealing", default=False)
        # Ansible's types for inline `!vault` values.
        self.encrypted_types: tuple[type, ...] = ()
        # The variables that a vault defines, for whichever host.
        self.names: set[Any] = set()
        # In the order in which they became known.
        self.texts: list[str] = []
        # Those too short to be hunted.
        self.short: set[str] = set()
        self._added: set[str] = set()
        self._search = SecretSearch()
        self._pending: list[Callable[[], object]] = []

    @property
    def shown(self) -> bool:
        """Only for the client that asked, so only while its request is answered, and in that thread."""
        return self._revealing.get()

    @contextlib.contextmanager
    def revealed(self, shown: bool) -> Iterator[None]:
        before = self._revealing.set(shown)
        try:
            yield
        finally:
            self._revealing.reset(before)

    @property
    def count(self) -> int:
        """Grows with each text that is hunted."""
        self.settle()
        return len(self._search)

    @property
    def longest(self) -> int:
        return self._search.longest

    @property
    def is_empty(self) -> bool:
        return not (self.texts or self._pending or self.names or _named_by_user)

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
            if is_password_name(name):
                self.add([one for one in scalars(value) if not (isinstance(one, str) and "{{" in one)])

    def add_later(self, find: Callable[[], object]) -> None:
        """Finding may mean decrypting, so it waits until there is something to mask."""
        self._pending.append(find)

    def is_known(self, text: str) -> bool:
        self.settle()
        return text in self._search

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
        for start, end, _ in sorted(self.find(text)):
            if start >= done:
                pieces += text[done:start], MASK
            done = max(done, end)
        return "".join([*pieces, text[done:]]) if pieces else text

    def mask_source(self, text: str) -> str:
        """Also the passwords of hosts that nobody has looked at. Line numbers stay as they are."""
        text = "\n".join(map(self.mask_always, text.split("\n")))
        pieces: list[str] = []
        done = 0
        for name in _NAME_IN_SOURCE.finditer(text):
            if name.start() >= done and is_password_name(name[0]) and (value := _ASSIGNED(text, name.end())):
                pieces += text[done : value.end(1)], MASK
                done = value.end()
        return "".join([*pieces, text[done:]])

    def find(self, text: str) -> list[Match]:
        self.settle()
        found = [
            one
            for one in self._search.find(text)
            if not (one.end - one.start == len("ansible") and _OWN_WORD(text, one.start))
        ]
        for start, end, secret in found:
            if "\n" not in secret and "\n" in text[start:end]:
                # It has been folded, and its lines may show apart, as in a diff or in `stdout_lines`.
                self.add([line.strip("\\ ") for line in text[start:end].splitlines()])
        return found

    def _add_text(self, text: str) -> None:
        text = str.__str__(text).strip()
        if not text or text == MASK or text in self._added:
            return
        self._added.add(text)
        self.texts.append(text)
        if len(text) < MIN_LENGTH:
            self.short.add(text)
            return
        self._search.add(text)
        if "\n" in text and len(text) <= MAX_ENCODED_LENGTH:
            self.add([line for line in text.splitlines() if len(line.strip()) >= MIN_PIECE_LENGTH])
