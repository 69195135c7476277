"""The variables and files that a template reaches by names which it works out, in one scope.

The template is not run. Only the expressions that make up such a name are handed to the scope.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from jinja2 import nodes
from jinja2.compiler import operators

from playscope_engine.model.paths import MISSING, Path
from playscope_engine.model.references import Reference, parsed
from playscope_engine.model.scope import Scope
from playscope_engine.model.tasks import short_name

_MAY_COMPUTE = re.compile(r"vars\b|\b(lookup|query|q)\s*\(")
_LONGEST_EXPRESSION = 2000
_GUARDS = ("default", "d", "defined", "undefined")
_FOLDER_OF_LOOKUP = {"template": "templates", "file": "files", "unvault": "files"}


class LookedUpFile(NamedTuple):
    folder: str
    name: str
    # The lookup gives the template variables of its own.
    has_own_variables: bool


@dataclass
class Computed:
    references: list[Reference] = field(default_factory=list)
    files: list[LookedUpFile] = field(default_factory=list)


class _Local(NamedTuple):
    """What a name of the template's own stands for, as far as that is known."""

    expression: str | None = None
    path: Path | None = None
    value: Any = MISSING


_Locals = dict[str, _Local]


class _Unknown(Exception):
    pass


def computed_in(scope: Scope, template: str, most_passes: int) -> Computed:
    """`most_passes` is for all of its loops together."""
    tree = parsed(template) if _MAY_COMPUTE.search(template) else None
    walk = _Walk(scope, most_passes)
    if tree is not None:
        # Of a template that is nested too deeply, what has been found so far stands.
        with contextlib.suppress(RecursionError):
            walk.visit(tree, {}, guarded=False)
    return Computed(list(walk.references.values()), list(walk.files))


class _Walk:
    def __init__(self, scope: Scope, most_passes: int) -> None:
        self._scope, self._passes_left = scope, most_passes
        self._values: dict[str, Any] = {}
        self.references: dict[Path, Reference] = {}
        self.files: dict[LookedUpFile, None] = {}

    def visit(self, node: nodes.Node, local: _Locals, guarded: bool) -> None:
        """`guarded` is also true where it is not known whether the template comes here."""
        if isinstance(node, nodes.For):
            self._loop(node, local, guarded)
        elif isinstance(node, (nodes.If, nodes.CondExpr, nodes.And, nodes.Or)):
            self._branches(node, local, guarded)
        elif isinstance(node, nodes.Assign):
            self._assign(node, local, guarded)
        elif isinstance(node, nodes.Name):
            local.update({node.name: _Local()} if node.ctx != "load" else {})
        elif isinstance(node, (nodes.Macro, nodes.CallBlock, nodes.With)):
            self._visit_all(node.iter_child_nodes(), dict(local), guarded=True)
        elif isinstance(node, (nodes.Filter, nodes.Test)):
            self._filter(node, local, guarded)
        elif isinstance(node, nodes.Call) and isinstance(node.node, nodes.Getattr):
            # The last part is a method, and no key.
            self._visit_all([node.node.node, *node.args], local, guarded)
        elif path := self._path(node, local):
            is_optional = isinstance(node, nodes.Call) and bool(node.kwargs)
            self._note(path, guarded or is_optional, node.lineno)
        else:
            if isinstance(node, nodes.Call):
                self._lookup(node, local)
            self._visit_all(node.iter_child_nodes(), local, guarded)

    def _visit_all(self, children: Iterable[nodes.Node | None], local: _Locals, guarded: bool) -> None:
        for child in filter(None, children):
            self.visit(child, local, guarded)

    def _note(self, path: Path, guarded: bool, line: int) -> None:
        if len(path) > (2 if path[0] == "hostvars" else 1):
            path = path[1:] if path[0] == "vars" else path
            known = self.references.get(path)
            if known is None or (known.guarded and not guarded):
                self.references[path] = Reference(path, guarded, line)

    def _loop(self, node: nodes.For, local: _Locals, guarded: bool) -> None:
        self.visit(node.iter, local, guarded)
        if not _computes(node.body, local):
            return
        inner = {**local, "loop": _Local()}
        self.visit(node.target, inner, guarded)
        items = self._value(node.iter, local)
        if not (isinstance(node.target, nodes.Name) and isinstance(items, (list, tuple, Mapping))):
            self._visit_all(node.body, inner, guarded=True)
            return
        may_leave = node.find((nodes.Break, nodes.Continue)) is not None  # type: ignore[arg-type]
        for index, item in enumerate(items):
            self._passes_left -= 1
            if self._passes_left < 0:
                return
            if isinstance(item, (str, int)):
                inner[node.target.name] = _Local(_literal(item), value=item)
            else:
                inner[node.target.name] = _Local(f"({self._source(node.iter, local)} | list)[{index}]")
            holds = self._truth(node.test, inner) if node.test else True
            if holds is not False:
                self._visit_all(node.body, dict(inner), guarded or may_leave or not holds)

    def _branches(self, node: nodes.Node, local: _Locals, guarded: bool) -> None:
        test: nodes.Node
        taken: list[Any]
        others: list[Any]
        if isinstance(node, nodes.If):
            test, taken, others = node.test, node.body, node.else_
            if node.elif_:
                first, *rest = node.elif_
                others = [nodes.If(first.test, first.body, rest, node.else_)]
        elif isinstance(node, nodes.CondExpr):
            test, taken, others = node.test, [node.expr1], [node.expr2] if node.expr2 else []
        else:
            assert isinstance(node, nodes.BinExpr)
            test = node.left
            taken, others = ([node.right], []) if isinstance(node, nodes.And) else ([], [node.right])
        self.visit(test, local, guarded)
        holds = self._truth(test, local) if _computes([*taken, *others], local) else None
        if holds is not None:
            self._visit_all(taken if holds else others, local, guarded)
            return
        for branch in (taken, others):
            self._visit_all(branch, inner := dict(local), guarded=True)
            local.update({name: _Local() for name in inner if inner[name] is not local.get(name)})

    def _assign(self, node: nodes.Assign, local: _Locals, guarded: bool) -> None:
        self.visit(node.node, local, guarded)
        try:
            meant = _Local(f"({self._source(node.node, local)})", self._path(node.node, local))
        except _Unknown:
            meant = _Local()
        self.visit(node.target, local, guarded)
        # Names that are made of one another may double in length at each step.
        if isinstance(node.target, nodes.Name) and len(meant.expression or "") < _LONGEST_EXPRESSION:
            local[node.target.name] = meant

    def _filter(self, node: nodes.Filter | nodes.Test, local: _Locals, guarded: bool) -> None:
        words = [short_name(node.name), *(one.value for one in node.args if isinstance(one, nodes.Const))]
        self._visit_all([node.node], local, guarded or any(word in _GUARDS for word in words))
        self._visit_all([*node.args, *node.kwargs], local, guarded or words[0] in _GUARDS)
        # As in `groups.web | map('extract', hostvars, 'port')`.
        arguments = node.args[words[0] == "map" :]
        is_extract = "extract" in words[:2] and len(arguments) == 2
        if node.node and is_extract and self._path(arguments[0], local) == ("hostvars",):
            hosts, keys = self._value(node.node, local), self._value(arguments[1], local)
            keys = keys if isinstance(keys, list) else [keys]
            for host in (hosts if isinstance(hosts, list) else [hosts])[: max(self._passes_left, 1)]:
                if all(isinstance(one, (str, int)) for one in (host, *keys)):
                    self._note(("hostvars", host, *keys), guarded, node.lineno)

    def _lookup(self, call: nodes.Call, local: _Locals) -> None:
        folder = _FOLDER_OF_LOOKUP.get(_lookup_name(call) or "")
        has_own = any(one.key == "template_vars" for one in call.kwargs)
        for name in (self._value(one, local) for one in call.args[1:]) if folder else ():
            if folder and isinstance(name, str):
                self.files[LookedUpFile(folder, str.__str__(name), has_own)] = None

    def _path(self, node: nodes.Node, local: _Locals) -> Path | None:
        """Only of those that begin with `hostvars` or `vars`. The `vars` lookup counts as `vars`."""
        key: Any
        if isinstance(node, nodes.Name):
            own = (node.name,) if node.name in ("hostvars", "vars") else None
            return local[node.name].path if node.name in local else own
        if isinstance(node, nodes.Call) and _lookup_name(node) == "vars" and len(node.args) == 2:
            start, key = ("vars",), self._value(node.args[1], local)
        elif isinstance(node, (nodes.Getattr, nodes.Getitem)) and (found := self._path(node.node, local)):
            start, key = found, node.attr if isinstance(node, nodes.Getattr) else self._value(node.arg, local)
        else:
            return None
        if isinstance(key, str):
            return (*start, str.__str__(key))
        return (*start, key) if isinstance(key, int) else None

    def _truth(self, node: nodes.Node, local: _Locals) -> bool | None:
        value = self._value(node, local)
        return None if value is MISSING else bool(value)

    def _value(self, node: nodes.Node, local: _Locals) -> Any:
        """MISSING where it cannot be told."""
        if isinstance(node, nodes.Const):
            return node.value
        if isinstance(node, nodes.Name) and local.get(node.name, _Local()).value is not MISSING:
            return local[node.name].value
        try:
            source = self._source(node, local)
        except _Unknown:
            return MISSING
        if source not in self._values:
            looked = self._scope.look_at(source)
            self._values[source] = MISSING if looked.deferred or looked.problem else looked.value
        return self._values[source]

    def _source(self, node: nodes.Node | None, local: _Locals) -> str:
        """The expression as text, with the template's own names filled in."""

        def text(inner: nodes.Node | None) -> str:
            return self._source(inner, local)

        if isinstance(node, nodes.Const):
            return _literal(node.value)
        if isinstance(node, nodes.Name) and (name := local.get(node.name, _Local(node.name)).expression):
            return name
        if isinstance(node, nodes.Getattr):
            return f"{text(node.node)}.{node.attr}"
        if isinstance(node, nodes.Getitem):
            return f"{text(node.node)}[{text(node.arg)}]"
        if isinstance(node, nodes.Slice):
            return ":".join(text(one) if one else "" for one in (node.start, node.stop, node.step))
        if isinstance(node, (nodes.List, nodes.Tuple)):
            return f"[{', '.join(map(text, node.items))}]"
        if isinstance(node, nodes.Concat):
            return f"({' ~ '.join(map(text, node.nodes))})"
        if isinstance(node, nodes.BinExpr):
            return f"({text(node.left)} {node.operator} {text(node.right)})"
        if isinstance(node, nodes.UnaryExpr):
            return f"({node.operator} {text(node.node)})"
        if isinstance(node, nodes.Compare):
            return (
                f"({text(node.expr)}{''.join(f' {operators[one.op]} {text(one.expr)}' for one in node.ops)})"
            )
        if isinstance(node, (nodes.Filter, nodes.Test)) and not (node.dyn_args or node.dyn_kwargs):
            given = [*map(text, node.args), *(f"{one.key}={text(one.value)}" for one in node.kwargs)]
            sign = "|" if isinstance(node, nodes.Filter) else "is"
            return f"({text(node.node)} {sign} {node.name}({', '.join(given)}))"
        raise _Unknown


def _literal(value: Any) -> str:
    if not isinstance(value, str):
        return "none" if value is None else str(value)
    # Ansible doubles backslashes, and older versions template what has braces again.
    if re.search(r"[\\{}'\n]", value):
        return "(undef())"
    return f"'{value}'"


def _lookup_name(call: nodes.Call) -> str | None:
    is_lookup = isinstance(call.node, nodes.Name) and call.node.name in ("lookup", "query", "q")
    first = call.args[0] if is_lookup and call.args else None
    return short_name(str(first.value)) if isinstance(first, nodes.Const) else None


def _computes(body: list[nodes.Node], local: _Locals) -> bool:
    """Whether there is anything to find in it."""
    names = (name.name for name in nodes.Template(body).find_all(nodes.Name))
    return any(
        name in ("hostvars", "vars", "lookup", "query", "q") or local.get(name, _Local()).path
        for name in names
    )
