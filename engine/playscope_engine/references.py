"""The variables that a Jinja template names, found without running it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import jinja2
from jinja2 import meta, nodes
from jinja2.parser import Parser

from playscope_engine.commands import CommandError
from playscope_engine.paths import Path

_ENVIRONMENT = jinja2.Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])
_BUILT_IN = frozenset(
    {
        *_ENVIRONMENT.globals,
        "lookup",
        "query",
        "q",
        "now",
        "undef",
        "omit",
        "loop",
        "caller",
        "varargs",
        "kwargs",
    }
)
_GUARDS = ("default", "d", "defined", "undefined")


class Reference(NamedTuple):
    path: Path
    # Under `default` or `is defined`, so it may be undefined on purpose.
    guarded: bool
    line: int


def looks_templated(text: str) -> bool:
    return "{{" in text or "{%" in text or "{#" in text


def as_template(expression: str) -> str:
    return expression if looks_templated(expression) else f"{{{{ {expression} }}}}"


def references(template: str) -> tuple[Reference, ...]:
    """In the order of the text, each path once. A template that does not parse names none."""
    return _references(str.__str__(template))[0]


def computed_references(template: str) -> tuple[Reference, ...]:
    """Those in which a key is itself a variable, as in `ports[env]`. That part of the path is a path."""
    return _references(str.__str__(template))[1]


@lru_cache(maxsize=4096)
def _references(template: str) -> tuple[tuple[Reference, ...], tuple[Reference, ...]]:
    try:
        found = list(_walk(_ENVIRONMENT.parse(template), set(_BUILT_IN), guarded=False))
    except (jinja2.TemplateSyntaxError, RecursionError):
        return (), ()
    guarded = {reference.path for reference in found if reference.guarded}
    once: dict[Path, Reference] = {}
    for path, _, line in found:
        is_guarded = any(path[:end] in guarded for end in range(len(path) + 1))
        once.setdefault(path, Reference(path, is_guarded, line))
    computed = [one for one in once.values() if _is_computed(one.path)]
    return (
        tuple(one for one in once.values() if not _is_computed(one.path)),
        tuple(one for one in computed if not any(_extends(other.path, one.path) for other in computed)),
    )


def _extends(path: Path, start: Path) -> bool:
    return len(path) > len(start) and path[: len(start)] == start


def _is_computed(path: Path) -> bool:
    return any(isinstance(part, tuple) for part in path)


def _path_of(node: nodes.Node, bound: set[str]) -> Path | None:
    parts: list[Any] = []
    while not isinstance(node, nodes.Name):
        if isinstance(node, nodes.Getattr):
            parts.append(node.attr)
        elif isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Const):
            parts.append(node.arg.value)
        elif isinstance(node, nodes.Getitem) and (key := _path_of(node.arg, bound)):
            parts.append(key)
        else:
            return None
        node = node.node
    return None if node.name in bound else (node.name, *reversed(parts))


def _walk(node: nodes.Node, bound: set[str], guarded: bool) -> Iterator[Reference]:
    if isinstance(node, nodes.Name) and node.ctx != "load":
        bound.add(node.name)
        return
    if path := _path_of(node, bound):
        yield Reference(path[1:] if path[0] == "vars" and len(path) > 1 else path, guarded, node.lineno)
        if not _is_computed(path):
            return
    if isinstance(node, (nodes.Filter, nodes.Test)) and node.node and node.name.split(".")[-1] in _GUARDS:
        yield from _walk(node.node, bound, guarded=True)
    if isinstance(node, nodes.Call) and (name := _looked_up_variable(node)):
        yield Reference((name,), guarded or bool(node.kwargs), node.lineno)
    if isinstance(node, nodes.Macro):
        bound.add(node.name)
    elif isinstance(node, nodes.Import):
        bound.add(node.target)
    elif isinstance(node, nodes.FromImport):
        bound.update(name if isinstance(name, str) else name[1] for name in node.names)
    if isinstance(node, (nodes.For, nodes.Macro, nodes.CallBlock, nodes.With)):
        bound = set(bound)
    for child in _children(node):
        yield from _walk(child, bound, guarded)


def _children(node: nodes.Node) -> list[nodes.Node]:
    """In the order of the text, but a value before the name that it is bound to."""
    children = list(node.iter_child_nodes())
    if isinstance(node, (nodes.Assign, nodes.For, nodes.CondExpr)):
        children[:2] = children[1::-1]
    elif isinstance(node, nodes.With):
        children = [*node.values, *node.targets, *node.body]
    elif isinstance(node, nodes.Call) and isinstance(node.node, nodes.Getattr):
        # The last part of `users.keys()` is a method, not a key.
        children[0] = node.node.node
    elif isinstance(node, (nodes.Filter, nodes.Test)) and node.node and node.name.split(".")[-1] in _GUARDS:
        del children[0]
    return children


def _looked_up_variable(call: nodes.Call) -> str | None:
    words = [argument.value for argument in call.args if isinstance(argument, nodes.Const)]
    is_lookup = isinstance(call.node, nodes.Name) and call.node.name in ("lookup", "query", "q")
    return (
        str(words[1])
        if is_lookup and len(words) == 2 and words[0] in ("vars", "ansible.builtin.vars")
        else None
    )


def included_templates(template: str) -> list[str]:
    """The files that it includes, imports or extends by a fixed name."""
    try:
        return [name for name in meta.find_referenced_templates(_ENVIRONMENT.parse(template)) if name]
    except (jinja2.TemplateSyntaxError, RecursionError):
        return []


def check_expression(text: str) -> str:
    """The expression without the braces that people put around it by habit."""
    text = text.strip()
    if text.startswith("{{") and text.endswith("}}") and text.count("{{") == 1:
        text = text[2:-2].strip()
    try:
        parser = Parser(_ENVIRONMENT, text, state="variable")
        parser.parse_expression()
        if not parser.stream.eos:
            raise CommandError(
                f"not a Jinja expression: unexpected {str(parser.stream.current.value)[:50]!r}"
            )
    except jinja2.TemplateSyntaxError as error:
        raise CommandError(f"not a Jinja expression: {error.message}") from None
    except RecursionError:
        raise CommandError("the expression is nested too deeply") from None
    return text
