"""Changing a variable on one line of an INI inventory."""

from __future__ import annotations

import ast
import re
import shlex
import warnings
from typing import Any

from playscope_engine.exporting import Unplaced
from playscope_engine.model.paths import MISSING
from playscope_engine.model.values import same

_WORD = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s"'\\#])+|#.*""")


def with_group_variable(line: str, value: Any) -> str | None:
    """A line of a `[group:vars]` section. None takes it out."""
    parts = re.fullmatch(r"([^=]*=[ \t]*).*?(\s*)", line, re.DOTALL)
    assert parts
    return None if value is MISSING else parts[1] + _spelled(value) + parts[2]


def with_host_variable(line: str, name: str, value: Any) -> str:
    words = [word for word in _WORD.finditer(line) if not word[0].startswith("#")]
    own = [word for word in words[1:] if shlex.split(word[0])[0].startswith(f"{name}=")]
    expected = {**_variables(line), name: value}
    if value is MISSING:
        del expected[name]
        if not own:
            raise Unplaced("it is part of the host's address")
        for word in reversed(own):
            line = line[: word.start()].rstrip() + line[word.end() :]
    else:
        text = _spelled(value)
        quoted = (
            f'"{text}"' if shlex.quote(text) != text and not {'"', "\\"} & set(text) else shlex.quote(text)
        )
        start, end = own[-1].span() if own else (words[-1].end(),) * 2
        line = f"{line[:start]}{'' if own else ' '}{name}={quoted}{line[end:]}"
    if not same(_variables(line), expected):
        raise Unplaced("the inventory line would not read back as that value")
    return line


def _variables(line: str) -> dict[str, Any]:
    pairs = (word.partition("=") for word in shlex.split(line, comments=True)[1:])
    return {name: _read(text) for name, _, text in pairs}


def _read(text: str) -> Any:
    """Ansible takes what is a Python literal as one."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text


def _spelled(value: Any) -> str:
    for text in (str(value), repr(value)):
        if text and text == text.strip() and text.isprintable() and same(_read(text), value):
            return text
    raise Unplaced("an INI inventory cannot hold that value")
