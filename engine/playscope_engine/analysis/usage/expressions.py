"""Each place where one template reads a variable or another template, and whether it does so for sure."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import jinja2
from jinja2 import nodes

from playscope_engine.model.paths import Path
from playscope_engine.model.references import ANY, Pattern, looks_templated
from playscope_engine.model.tasks import short_name

# Jinja's options such as `variable_start_string`, with their values.
Markers = tuple[tuple[str, str], ...]
MARKER_NAMES = tuple(
    f"{kind}_{end}_string" for kind in ("block", "variable", "comment") for end in ("start", "end")
)
WORD = re.compile(r"[^\W\d]\w*")
_LOOKUPS = ("lookup", "query", "q")
_BUILT_IN = frozenset(
    {*jinja2.Environment().globals, *_LOOKUPS, "now", "undef", "loop", "caller", "varargs", "kwargs", "super"}
)
_PLAIN = re.compile(r"\{\{ *(?!(?:true|false|none|vars|hostvars)\b)([a-z_]\w*) *\}\}")
_EXPRESSION = re.compile(r"(\{\{.*?\}\}|\{%.*%\})", re.DOTALL)
_PATH = re.compile(r"\{\{-?\s*([^\W\d][\w.]*)\s*-?\}\}")
_HEADER_OPTION = re.compile(r"""(\w+_string)\s*:\s*['"](.+?)['"]""")


class Read(NamedTuple):
    path: Path
    line: int
    # The template fails whenever the variable is undefined.
    sure: bool = False


class Computed(NamedTuple):
    """A name that is put together, of a variable or a file."""

    pattern: Pattern
    line: int
    sure: bool = False


@dataclass
class Parsed:
    reads: list[Read] = field(default_factory=list)
    names: list[Computed] = field(default_factory=list)
    # The regular expressions by which it searches for variables.
    searches: list[Computed] = field(default_factory=list)
    templates: list[Computed] = field(default_factory=list)
    # The names that it asks about with `is defined` and its like.
    tested: set[str] = field(default_factory=set)
    bound: set[str] = field(default_factory=set)
    # Texts and attributes, and texts that it joins. Each may be a variable's name on its way elsewhere.
    texts: list[Computed] = field(default_factory=list)
    # It hands on all of a host's variables, or writes them all out.
    passes_all: bool = False
    dumps_all: bool = False
    # The line and the message.
    error: tuple[int, str] | None = None


@lru_cache(maxsize=16)
def _environment(markers: Markers) -> jinja2.Environment:
    options: dict[str, Any] = {name: value for name, value in markers if name in MARKER_NAMES}
    return jinja2.Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"], **options)


@lru_cache(maxsize=4096)
def parse(template: str, markers: Markers = ()) -> Parsed:
    plain = _PLAIN.findall(template)
    if not markers and "\n" not in template and template.count("{") == 2 * len(plain):
        # Most templates are this simple, and Jinja's parser takes many times as long.
        return Parsed([Read((name,), 1, True) for name in plain if name not in _BUILT_IN])
    if template.startswith("#jinja2:"):
        header, _, rest = template.partition("\n")
        markers, template = (*markers, *_HEADER_OPTION.findall(header)), f"\n{rest}"
    try:
        return _Reader(_environment(markers).parse(template)).parsed
    except jinja2.TemplateSyntaxError as error:
        return Parsed(error=(error.lineno, str(error.message)))
    except (RecursionError, AssertionError):
        return Parsed(error=(1, "it is nested too deeply, or its markers are not distinct"))


def pattern_of(text: str) -> Pattern:
    """Of a name with templates in it."""
    parts: list[str | Path | None] = []
    for index, part in enumerate(_EXPRESSION.split(text.strip())):
        if index % 2:
            parts.append(tuple(path[1].split(".")) if (path := _PATH.fullmatch(part)) else ANY)
        elif part:
            parts.append(part)
    return tuple(parts)


def is_fixed(pattern: Pattern) -> bool:
    return all(isinstance(part, str) for part in pattern)


def is_open(pattern: Pattern) -> bool:
    """Whether it fits nearly any name."""
    return not any(isinstance(part, str) and part.strip("_") for part in pattern)


def regex_of(pattern: Pattern) -> str:
    pieces = [re.escape(part) if isinstance(part, str) else ".*" for part in pattern]
    return re.sub(r"(?<!\\)(\.\*)+", ".*", "".join(pieces))


class _Reader:
    def __init__(self, tree: nodes.Template) -> None:
        self.parsed = Parsed()
        # Names for all of one host's variables, as after `{% set own = hostvars[host] %}`.
        self._aliases = {"vars"}
        self._visit(tree, set(_BUILT_IN), True)
        if self.parsed.passes_all:
            # As in `hostvars.values() | map(attribute='port')`.
            texts = (one for one in self.parsed.texts if is_fixed(one.pattern))
            keys = ((str(one.pattern[0]).removeprefix("value."), one.line) for one in texts)
            self.parsed.names += (Computed((key.partition(".")[0],), line) for key, line in keys)

    def _visit(self, node: nodes.Node, bound: set[str], sure: bool) -> None:
        if isinstance(node, (nodes.Name, nodes.Getattr, nodes.Getitem)):
            self._access(node, bound, sure)
        elif isinstance(node, nodes.Const):
            self._constant(node, bound)
        elif isinstance(node, nodes.Call):
            self._call(node, bound)
        elif isinstance(node, (nodes.Filter, nodes.Test)):
            self._filter(node, bound, sure)
        elif isinstance(node, (nodes.If, nodes.CondExpr, nodes.And, nodes.Or)):
            first, *branches = node.iter_child_nodes()
            self._visit(first, bound, sure)
            # What one branch sets may still be read from outside after it.
            inner = set(bound)
            self._each(branches, inner)
        elif isinstance(node, nodes.Stmt) and not isinstance(node, nodes.Output):
            self._statement(node, bound, sure)
        else:
            if isinstance(node, (nodes.Concat, nodes.Add, nodes.Mod)):
                self.parsed.texts.append(Computed(_pattern(node), node.lineno))
            # An undefined value can lie in a list or mapping without harm.
            sure &= not isinstance(node, (nodes.Literal, nodes.Helper))
            for child in node.iter_child_nodes():
                self._visit(child, bound, sure)

    def _each(self, children: Any, bound: set[str]) -> None:
        for child in filter(None, children):
            self._visit(child, bound, False)

    def _statement(self, node: nodes.Stmt, bound: set[str], sure: bool) -> None:
        if isinstance(node, nodes.Assign):
            if isinstance(node.target, nodes.Name) and self._is_host(node.node):
                self._aliases.add(node.target.name)
                self._within_host(node.node, bound)
            else:
                self._visit(node.node, bound, False)
            self._visit(node.target, bound, False)
        elif isinstance(node, nodes.For):
            self._visit(node.iter, bound, sure)
            self._each([node.target, node.test, *node.body, *node.else_], set(bound))
        elif isinstance(node, nodes.With):
            self._each([*node.values, *node.targets, *node.body], set(bound))
        elif isinstance(node, (nodes.Macro, nodes.CallBlock)):
            self._bind([node.name] if isinstance(node, nodes.Macro) else [], bound)
            self._each([*node.defaults, *node.iter_child_nodes(exclude=("defaults",))], set(bound))
        elif isinstance(node, (nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends)):
            choices = node.template.items if isinstance(node.template, nodes.List) else [node.template]
            sure &= isinstance(node, nodes.Include) and node.with_context and len(choices) == 1
            self.parsed.templates += (Computed(_pattern(one), node.lineno, sure) for one in choices)
            self._visit(node.template, bound, False)
            if isinstance(node, nodes.Import):
                self._bind([node.target], bound)
            elif isinstance(node, nodes.FromImport):
                self._bind([name if isinstance(name, str) else name[1] for name in node.names], bound)
        elif isinstance(node, nodes.AssignBlock):
            self._each([*node.body, node.filter, node.target], bound)
        else:
            self._each(node.iter_child_nodes(), bound)

    def _bind(self, names: list[str], bound: set[str]) -> None:
        bound.update(names)
        self.parsed.bound.update(names)

    def _access(self, node: nodes.Node, bound: set[str], sure: bool) -> None:
        keys: list[Any] = []
        while isinstance(node, (nodes.Getattr, nodes.Getitem)) and not self._is_host(node):
            key = node.attr if isinstance(node, nodes.Getattr) else getattr(node.arg, "value", None)
            if isinstance(node, nodes.Getitem):
                self._visit(node.arg, bound, sure)
            else:
                self.parsed.texts.append(Computed((node.attr,), node.lineno))
            if self._is_host(node.node):
                named = (node.attr,) if isinstance(node, nodes.Getattr) else _pattern(node.arg)
                self._variable(named, node.lineno)
                self._within_host(node.node, bound)
                return
            keys = [key, *keys] if isinstance(key, (str, int)) else []
            node = node.node
        if isinstance(node, nodes.Name) and node.ctx != "load":
            self._bind([node.name], bound)
        elif self._is_host(node) or _is_hostvars(node):
            self.parsed.passes_all = True
            self._within_host(node, bound)
        elif not isinstance(node, nodes.Name):
            self._visit(node, bound, sure)
        elif node.name not in bound:
            sure &= node.name not in self.parsed.bound
            self.parsed.reads.append(Read((node.name, *keys), node.lineno, sure))

    def _is_host(self, node: nodes.Node) -> bool:
        """Whether it stands for all of one host's variables."""
        if isinstance(node, nodes.Name):
            return node.name in self._aliases
        return isinstance(node, (nodes.Getitem, nodes.Getattr)) and _is_hostvars(node.node)

    def _within_host(self, node: nodes.Node, bound: set[str]) -> None:
        if not (isinstance(node, nodes.Name) and node.name in self._aliases):
            self.parsed.reads.append(Read(("hostvars",), node.lineno))
        if isinstance(node, nodes.Getitem):
            self._visit(node.arg, bound, False)

    def _variable(self, pattern: Pattern, line: int) -> None:
        if is_fixed(pattern):
            self.parsed.reads.append(Read(("".join(map(str, pattern)),), line))
        else:
            self.parsed.names.append(Computed(pattern, line))

    def _constant(self, node: nodes.Const, bound: set[str]) -> None:
        if not isinstance(node.value, str):
            return
        self.parsed.texts.append(Computed(pattern_of(node.value) or ("",), node.lineno))
        if looks_templated(node.value):
            # Before 2.19, Ansible templates the terms of a lookup again.
            inner = (one for one in parse(node.value).reads if one.path[0] not in bound)
            self.parsed.reads += (Read(one.path, node.lineno) for one in inner)

    def _call(self, node: nodes.Call, bound: set[str]) -> None:
        called, parsed = node.node, self.parsed
        if isinstance(called, nodes.Getattr) and self._is_host(called.node):
            self._within_host(called.node, bound)
            if called.attr == "get" and node.args:
                self._variable(_pattern(node.args[0]), node.lineno)
            else:
                parsed.passes_all = True
        else:
            # The last part of `users.keys()` is a method, not a key.
            self._visit(called.node if isinstance(called, nodes.Getattr) else called, bound, False)
        if isinstance(called, nodes.Name) and called.name in _LOOKUPS and node.args:
            plugin = short_name(str(getattr(node.args[0], "value", "")))
            terms = [*node.args[1:], *filter(None, [node.dyn_args])]
            for term in (one for given in terms for one in _choices(given)):
                pattern = _pattern(term)
                if plugin == "vars":
                    self._variable(pattern, term.lineno)
                elif plugin == "template":
                    parsed.templates.append(Computed(pattern, term.lineno))
                elif plugin == "varnames" and len(pattern) == 3 and pattern[::2] == ("^", "$"):
                    self._variable(pattern[1:2], term.lineno)
                elif plugin in ("varnames", "merge_variables"):
                    parsed.searches.append(Computed(pattern, term.lineno))
        self._each(node.iter_child_nodes(exclude=("node",)), bound)

    def _filter(self, node: nodes.Filter | nodes.Test, bound: set[str], sure: bool) -> None:
        name, parsed, before = short_name(node.name), self.parsed, len(self.parsed.reads)
        if node.node:
            tolerates = isinstance(node, nodes.Test) or name in ("default", "d", "type_debug")
            self._visit(node.node, bound, sure and not tolerates)
            if name in ("defined", "undefined"):
                parsed.tested.update(str(one.path[0]) for one in parsed.reads[before:])
            if name.startswith("to_") and (self._is_host(node.node) or _is_hostvars(node.node)):
                parsed.dumps_all = True
        arguments = list(node.iter_child_nodes(exclude=("node",)))
        for argument, key in zip(node.args, node.args[1:], strict=False):
            if _is_hostvars(argument):
                # As in `map('extract', hostvars, 'port')`.
                self._variable(_pattern(_choices(key)[0]), key.lineno)
                arguments = [one for one in arguments if one is not argument]
        self._each(arguments, bound)


def _is_hostvars(node: nodes.Node) -> bool:
    return isinstance(node, nodes.Name) and node.name == "hostvars"


def _choices(node: nodes.Expr) -> list[nodes.Expr]:
    if isinstance(node, nodes.CondExpr):
        return [one for side in (node.expr1, node.expr2) if side for one in _choices(side)]
    return node.items if isinstance(node, (nodes.List, nodes.Tuple)) and node.items else [node]


def _pattern(node: nodes.Node) -> Pattern:
    if isinstance(node, nodes.Const):
        return pattern_of(str(node.value))
    if isinstance(node, (nodes.Concat, nodes.Add)):
        return tuple(part for child in node.iter_child_nodes() for part in _pattern(child))
    if isinstance(form := _format_string(node), nodes.Const):
        pieces = re.split(r"%(?:\(\w+\))?[sd]|\{\w*\}", str(form.value))
        return tuple(part for piece in pieces for part in (ANY, piece))[1:]
    keys: list[Any] = []
    while isinstance(node, nodes.Getattr) or (
        isinstance(node, nodes.Getitem) and isinstance(node.arg, nodes.Const)
    ):
        keys.insert(0, node.attr if isinstance(node, nodes.Getattr) else getattr(node.arg, "value", None))
        node = node.node
    return ((node.name, *keys) if isinstance(node, nodes.Name) else ANY,)


def _format_string(node: nodes.Node) -> nodes.Node | None:
    if isinstance(node, nodes.Mod):
        return node.left
    if isinstance(node, nodes.Filter) and node.name == "format":
        return node.node
    if isinstance(node, nodes.Call) and isinstance(node.node, nodes.Getattr) and node.node.attr == "format":
        return node.node.node
    return None
