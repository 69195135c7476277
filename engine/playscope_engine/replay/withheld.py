"""Values that a recording does not hold. A template may pass one on, but learns nothing from it."""

from __future__ import annotations

from typing import Any, NoReturn

from playscope_engine.recording.codec import TOKEN, Unrecorded


class NeedsMore(BaseException):
    """Not an Exception, because a filter would catch that and give a wrong value."""

    def __init__(self, what: str) -> None:
        super().__init__(f"a replay cannot work this out: it needs {what}")


def _refuse(withheld: Withheld, *args: Any) -> NoReturn:
    raise withheld._need


class Withheld:
    def __init__(self, text: str, is_certain: bool = True) -> None:
        self._text = text
        # False for a part of a secret, which may not exist.
        self._is_certain = is_certain
        self._need = NeedsMore(
            "a value that was not recorded"
            if isinstance(text, Unrecorded)
            else "a secret, which the recording does not hold"
        )

    __str__ = __repr__ = __format__ = __hash__ = __bool__ = __len__ = __iter__ = __contains__ = _refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __int__ = __float__ = __index__ = _refuse
    __call__ = __getitem__ = __neg__ = __pos__ = _refuse


class _Digest(str):
    """The token of a secret, standing for a text that a filter made of it."""


def withheld_if_masked(value: Any) -> Any:
    is_masked = isinstance(value, Unrecorded) or (isinstance(value, str) and TOKEN.search(value))
    return Withheld(value) if is_masked else value


def need_of(withheld: Withheld) -> NeedsMore:
    return withheld._need


def text_of(withheld: Withheld) -> str:
    """With the tokens, which show as the mask."""
    if isinstance(withheld._text, Unrecorded):
        raise withheld._need
    return str.__str__(withheld._text)


def made_from(withheld: Withheld) -> Withheld:
    """A text that comes out of a secret, and is a secret as a whole."""
    token = TOKEN.search(text_of(withheld))
    assert token
    return Withheld(_Digest(token[0]), withheld._is_certain)


def part_of(withheld: Withheld) -> Withheld:
    """A secret may be a list or mapping, unless it is known to be text."""
    if isinstance(withheld._text, _Digest) or not TOKEN.fullmatch(withheld._text):
        raise withheld._need
    return Withheld(withheld._text, is_certain=False)


def is_certain(withheld: Withheld) -> bool:
    return withheld._is_certain
