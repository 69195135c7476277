"""Decorators that mark a function or method as a handler. `Dispatcher.register` collects them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, Literal, ParamSpec, Protocol, TypeVar, overload

from playscope_engine.api.answers import AnswerType, Body, BodyT
from playscope_engine.api.views import FieldsT, View

Kind = Literal["command", "view"]
_Arguments = ParamSpec("_Arguments")
_Returned = TypeVar("_Returned")


class _Decorator(Protocol[_Returned]):
    def __call__(self, handler: Callable[_Arguments, _Returned], /) -> Callable[_Arguments, _Returned]: ...


@overload
def command(name: str) -> _Decorator[Body]: ...
@overload
def command(name: AnswerType[BodyT]) -> _Decorator[BodyT]: ...
def command(name: str | AnswerType[Any]) -> _Decorator[Any]:
    """The handler takes the request. If it answers more than a `Body`, name it by its `AnswerType`."""
    return _marking("command", name if isinstance(name, str) else name.name)


def view(named: View[FieldsT, BodyT]) -> _Decorator[BodyT]:
    """The handler takes the request and the view's fields."""
    return _marking("view", named.name)


def _marking(kind: Kind, name: str) -> _Decorator[Any]:
    def mark(handler: Any) -> Any:
        handler.handles = kind, name
        return handler

    return mark


def handlers_of(holder: object) -> Iterator[tuple[tuple[Kind, str], Any]]:
    """Those of a module, a class or an object."""
    for name, member in vars(holder if isinstance(holder, (ModuleType, type)) else type(holder)).items():
        if hasattr(member, "handles"):
            yield member.handles, getattr(holder, name)
