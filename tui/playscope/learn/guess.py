"""Whether what the learner typed means the value that the engine gave."""

from __future__ import annotations

import re

import yaml

from playscope_engine.api.commands import unquote

UNDEFINED = object()

_MAX_CHARACTERS = 2000
_WORDS: tuple[tuple[object, tuple[str, ...]], ...] = (
    (UNDEFINED, ("undefined", "not defined", "unset", "no value")),
    (True, ("true", "yes", "on")),
    (False, ("false", "no", "off")),
    (None, ("null", "none", "~")),
)


def means(typed: str, value: object, name: str = "") -> bool:
    """`name` is what was asked for, which people may repeat: `port: 80` or `port = 80`."""
    if len(typed) > _MAX_CHARACTERS:
        return False
    text = re.sub(rf"\A{re.escape(name)}\s*[:=]\s*", "", typed.strip()) if name else typed.strip()
    if not isinstance(value, list | dict):
        return any(_same(spelling, value) for spelling in (typed, text, unquote(text)))
    brackets = "[{}]" if isinstance(value, list) else "{{{}}}"
    return _same(_parse(text), value) or _same(_parse(brackets.format(text)), value)


def _parse(text: str) -> object:
    try:
        # Every scalar stays text, so that `_same` judges it as it does a whole answer.
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return None


def _same(typed: object, value: object) -> bool:
    if isinstance(value, list):
        return isinstance(typed, list) and len(typed) == len(value) and all(map(_same, typed, value))
    if isinstance(value, dict):
        same_keys = isinstance(typed, dict) and typed.keys() == value.keys()
        return same_keys and isinstance(typed, dict) and all(_same(typed[key], value[key]) for key in value)
    if not isinstance(typed, str):
        return False
    for special, words in _WORDS:
        if value is special:
            return " ".join(typed.lower().split()) in words
    if isinstance(value, str):
        return typed.split() == value.split()
    try:
        return int(typed) == value if typed.strip().isdecimal() else float(typed) == value
    except ValueError:
        return False
