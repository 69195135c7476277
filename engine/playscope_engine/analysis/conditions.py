"""Values that are used as true or false, and are neither."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from jinja2 import nodes

from playscope_engine.api.findings import Finding, finding
from playscope_engine.model import paths
from playscope_engine.model.paths import Path
from playscope_engine.model.references import looks_templated, parsed, path_of
from playscope_engine.model.scope import Scope
from playscope_engine.model.tasks import short_name
from playscope_engine.model.values import type_name
from playscope_engine.model.yaml_positions import Outline

# `result` is what a whole condition gives.
Use = Literal["result", "tested", "compared"]

CONDITION_KEYS = ("when", "failed_when", "changed_when", "until", "that")
_FALSE = frozenset(["false", "no", "off", "n", "0"])
_TRUE = frozenset(["true", "yes", "on", "y", "1"])
_REMEDIES = {
    "string": "Compare it, or add `| bool` or `| length > 0`",
    "list": "Add `| length > 0`",
    "mapping": "Add `| length > 0`",
    "null": "Test it with `is not none`, or add `| default(false, true)`",
}


class TruthTest(NamedTuple):
    """A variable that is taken for true or false as it is."""

    path: Path
    use: Use
    line: int


def truth_tests(text: str, is_condition: bool = False) -> tuple[TruthTest, ...]:
    """In a template, or in a condition as `when` has it."""
    try:
        return _truth_tests(str.__str__(text), is_condition)
    except RecursionError:
        return ()


@lru_cache(maxsize=4096)
def _truth_tests(text: str, is_condition: bool) -> tuple[TruthTest, ...]:
    is_bare = is_condition and not looks_templated(text)
    tree = parsed(f"{{{{ {text} }}}}" if is_bare else text)
    if tree is None:
        return ()
    bound = {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"}
    found = [*_tested(tree), *(_results(tree.body[0].nodes[0]) if is_bare else ())]  # type: ignore[attr-defined]
    tests = ((path_of(_without_default(node), bound), use, node.lineno) for node, use in found)
    plain = (one for one in tests if one[0] and not any(isinstance(part, tuple) for part in one[0]))
    return tuple(dict.fromkeys(TruthTest(path, use, line) for path, use, line in plain if path))


def _tested(tree: nodes.Template) -> Iterator[tuple[nodes.Node, Use]]:
    for node in tree.find_all((nodes.If, nodes.For, nodes.CondExpr, nodes.Not, nodes.Filter, nodes.Compare)):
        if isinstance(node, nodes.Compare):
            other = node.ops[0].expr
            if isinstance(other, nodes.Const) and isinstance(other.value, bool):
                yield node.expr, "compared"
        elif isinstance(node, (nodes.If, nodes.For, nodes.CondExpr)):
            yield from ((one, "tested") for one in _operands(node.test))
        elif isinstance(node, nodes.Not) or (
            isinstance(node, nodes.Filter) and short_name(node.name) == "ternary"
        ):
            yield from ((one, "tested") for one in _operands(node.node))


def _results(condition: nodes.Node) -> Iterator[tuple[nodes.Node, Use]]:
    operands = _operands(condition)
    yield from ((one, "result" if len(operands) == 1 else "tested") for one in operands)


def _operands(node: nodes.Node | None) -> list[nodes.Node]:
    if isinstance(node, (nodes.And, nodes.Or)):
        return [*_operands(node.left), *_operands(node.right)]
    return [node] if node else []


def _without_default(node: nodes.Node) -> nodes.Node:
    while isinstance(node, nodes.Filter) and node.node and short_name(node.name) in ("default", "d"):
        node = node.node
    return node


def truth_tests_in_file(text: str) -> Iterator[TruthTest]:
    """In a file of tasks or variables, or else in a template. Lines are the file's."""
    outline = Outline(text)
    if not outline.is_data():
        yield from truth_tests(text)
    for _, mapping in outline.root.mappings() if outline.root else ():
        for key, _, value in mapping.entries:
            for node in value.children if value.kind == "sequence" else [value]:
                if node.kind == "scalar" and (key in CONDITION_KEYS or looks_templated(node.text)):
                    line = outline.line_of(node)
                    yield from (
                        one._replace(line=line) for one in truth_tests(node.text, key in CONDITION_KEYS)
                    )


def is_boolean_text(value: Any) -> bool:
    return isinstance(value, str) and value.strip().lower() in _FALSE | _TRUE


def string_boolean(scope: Scope, test: TruthTest, place: str) -> Finding | None:
    """`place` says where the test stands. The caller sees to it that the value is no secret."""
    value = scope.look_up(test.path).value
    word = value.strip().lower() if isinstance(value, str) else ""
    if word not in _FALSE and (word not in _TRUE or test.use == "tested"):
        return None
    survivors = scope.stack.resolve(test.path).survivors
    name, winner = paths.spell(test.path), survivors[0] if survivors else None
    effect = "equals neither true nor false" if test.use == "compared" else "counts as true"
    if word in _TRUE and test.use == "result":
        effect = "fails from ansible-core 2.19"
    because = _why_text(winner.layer.level, winner.layer.file) if winner else ""
    message = (
        f'{name} is the text "{value}", not a boolean{because}, so it {effect} in {place}.'
        f" Write `{name} | bool` there."
    )
    file, line = (winner.layer.file, winner.line) if winner else (None, None)
    return finding("string-boolean", message, file, line, name)


def _why_text(level: str, file: str | None) -> str:
    if level == "extra-vars" and file is None:
        return " (-e name=value always gives text)"
    is_ini = (
        level in ("inventory-host", "inventory-group") and file and not re.search(r"\.(ya?ml|json)$", file)
    )
    return " (an INI inventory knows only True and False)" if is_ini else ""


def not_boolean(condition: str, value: Any, file: str | None, line: int | None) -> Finding | None:
    """`value` is what the condition gives."""
    kind = type_name(value)
    if kind in ("boolean", None):
        return None
    assert kind
    condition = " ".join(condition.split())
    short = condition if len(condition) <= 80 else f"{condition[:79]}…"
    gives = "null" if kind == "null" else f"{'an' if kind == 'integer' else 'a'} {kind}"
    message = (
        f"The condition `{short}` gives {gives}, not a boolean, which fails from ansible-core 2.19."
        f" {_REMEDIES.get(kind, 'Compare it, as with `!= 0`')}."
    )
    tests = [one for one in truth_tests(condition, True) if one.use == "result"]
    return finding("not-boolean", message, file, line, paths.spell(tests[0].path) if tests else None)
