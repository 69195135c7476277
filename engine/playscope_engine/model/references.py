"""The variables that a Jinja template names, found without running it."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import jinja2
from jinja2 import meta, nodes
from jinja2.parser import Parser

from playscope_engine.api.errors import CommandError
from playscope_engine.model.paths import Path

_ENVIRONMENT = jinja2.Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])
_LOOKUPS = ("lookup", "query", "q")
_BUILT_IN = {*_ENVIRONMENT.globals, *_LOOKUPS, "now", "undef", "omit", "loop", "caller", "varargs", "kwargs"}
_GUARDS = ("default", "d", "defined", "undefined")

# A name that a template puts together: texts, the paths of variables, and ANY for whatever else.
Pattern = tuple[str | Path | None, ...]
ANY = None


class Reference(NamedTuple):
    path: Path
    # Under `default` or `is defined`, so it may be undefined on purpose.
    guarded: bool
    line: int


def looks_templated(text: str) -> bool:
    return "{{" in text or "{%" in text or "{#" in text


def as_template(expression: str) -> str:
    return expression if looks_templated(expression) else f"{{{{ {expression} }}}}"


@lru_cache(maxsize=256)
def parsed(template: str) -> nodes.Template | None:
    """None if it does not parse. The tree is shared, so leave it as it is."""
    try:
        return _ENVIRONMENT.parse(str.__str__(template))
    except (jinja2.TemplateSyntaxError, RecursionError):
        return None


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


def path_of(node: nodes.Node, bound: set[str]) -> Path | None:
    parts: list[Any] = []
    while not isinstance(node, nodes.Name):
        if isinstance(node, nodes.Getattr):
            parts.append(node.attr)
        elif isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Const):
            parts.append(node.arg.value)
        elif isinstance(node, nodes.Getitem) and (key := path_of(node.arg, bound)):
            parts.append(key)
        else:
            return None
        node = node.node
    return None if node.name in bound else (node.name, *reversed(parts))


def _walk(node: nodes.Node, bound: set[str], guarded: bool) -> Iterator[Reference]:
    if isinstance(node, nodes.Name) and node.ctx != "load":
        bound.add(node.name)
        return
    if path := path_of(node, bound):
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
    is_lookup = isinstance(call.node, nodes.Name) and call.node.name in _LOOKUPS
    return (
        str(words[1])
        if is_lookup and len(words) == 2 and words[0] in ("vars", "ansible.builtin.vars")
        else None
    )


def indirect_references(template: str) -> tuple[tuple[Pattern | None, Pattern], ...]:
    """The variables that it may reach through `vars`, `hostvars` or the `vars` lookup.

    Each is a host, or None for the template's own, and a name.
    """
    return _indirect_references(str.__str__(template)) if "vars" in template else ()


@lru_cache(maxsize=4096)
def _indirect_references(template: str) -> tuple[tuple[Pattern | None, Pattern], ...]:
    try:
        tree = _ENVIRONMENT.parse(template)
        return tuple(dict.fromkeys(_Indirections(tree).found()))
    except (jinja2.TemplateSyntaxError, RecursionError):
        return ()


class _Indirections:
    def __init__(self, tree: nodes.Template) -> None:
        self._tree = tree
        self._bound = {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"}
        # Names for a host's variables, as after `{% set own = hostvars[host] %}`.
        self._aliases: dict[str, Pattern | None] = {"vars": None}
        for assign in tree.find_all(nodes.Assign):
            if isinstance(assign.target, nodes.Name):
                self._aliases.update((assign.target.name, host) for host in self._owner(assign.node))

    def found(self) -> Iterator[tuple[Pattern | None, Pattern]]:
        for node in self._tree.find_all((nodes.Getitem, nodes.Getattr, nodes.Call, nodes.Filter)):
            if isinstance(node, nodes.Getitem):
                yield from ((host, self._pattern(node.arg)) for host in self._owner(node.node))
            elif isinstance(node, nodes.Getattr):
                yield from ((host, (node.attr,)) for host in self._owner(node.node))
            elif isinstance(node, nodes.Call) and isinstance(node.node, nodes.Getattr):
                name = self._pattern(node.args[0]) if node.args else (ANY,)
                yield from ((host, name) for host in self._owner(node.node.node))
            elif isinstance(node, nodes.Call) and node.args:
                if self._pattern(node.args[0]) in (("vars",), ("ansible.builtin.vars",)):
                    names = [*node.args[1:], *filter(None, [node.dyn_args])]
                    yield from ((None, self._pattern(name)) for name in names)
            elif isinstance(node, nodes.Filter):
                yield from self._filtered(node)

    def _filtered(self, node: nodes.Filter) -> Iterator[tuple[Pattern | None, Pattern]]:
        if node.node and node.name.split(".")[-1] not in _GUARDS:
            yield from ((host, (ANY,)) for host in self._owner(node.node))
        for index, argument in enumerate(node.args):
            # As in `map('extract', hostvars, name)`.
            yield from ((host, (ANY,)) for host in self._owner(argument))
            if _is_hostvars(argument):
                yield from (((ANY,), self._pattern(key)) for key in node.args[index + 1 : index + 2])

    def _owner(self, node: nodes.Node) -> list[Pattern | None]:
        """The host, if the node stands for all of one host's variables."""
        if isinstance(node, nodes.Name) and node.name in self._aliases:
            return [self._aliases[node.name]]
        if isinstance(node, nodes.Filter) and node.node and node.name.split(".")[-1] in _GUARDS:
            return self._owner(node.node)
        if isinstance(node, nodes.Getitem) and _is_hostvars(node.node):
            return [self._pattern(node.arg)]
        return [(node.attr,)] if isinstance(node, nodes.Getattr) and _is_hostvars(node.node) else []

    def _pattern(self, node: nodes.Node) -> Pattern:
        if isinstance(node, nodes.Const):
            return (str(node.value),)
        if isinstance(node, (nodes.Concat, nodes.Add)):
            return tuple(part for child in node.iter_child_nodes() for part in self._pattern(child))
        if isinstance(node, nodes.List) and node.items:
            return self._pattern(node.items[0])
        path = path_of(node, self._bound)
        return (path if path and not _is_computed(path) and path[0] != "hostvars" else ANY,)


def _is_hostvars(node: nodes.Node) -> bool:
    return isinstance(node, nodes.Name) and node.name == "hostvars"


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
