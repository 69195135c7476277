"""What a task asks for: its arguments, conditions, loop and connection."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Mapping
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean

from playscope_engine.api.errors import CommandError
from playscope_engine.api.protocol import Json
from playscope_engine.bridge import compat
from playscope_engine.bridge.compat import internals
from playscope_engine.bridge.project import rendering
from playscope_engine.bridge.project.templating import AnsibleScope
from playscope_engine.model.layers import Layer, Variables
from playscope_engine.model.references import as_template
from playscope_engine.model.scope import Deferred, Scope, TemplateProblem
from playscope_engine.model.sources import shown_path
from playscope_engine.model.tasks import Condition, Item, TaskDetails, short_name
from playscope_engine.model.values import scalars

CONNECTION_KEYWORDS = ("connection", "port", "remote_user", "become", "become_user")
_CONDITIONS = ("when", "failed_when", "changed_when", "until")
_TEMPLATED_KEYWORDS = ("loop", "delegate_to", "become_user", "remote_user", "environment")
# Arguments that are expressions without braces.
_BARE_ARGUMENTS = {"assert": "that", "debug": "var"}
# The `with_` lookups that only rearrange their input.
_HARMLESS_LOOPS = ("items", "list", "dict", "nested", "together", "subelements", "sequence", "indexed_items")


def of(scope: Scope, task: Any, loader: Any) -> TaskDetails:
    keywords = {name: _expressions(getattr(task, name)) for name in _CONDITIONS}
    keywords |= {name: list(scope.templates_in(getattr(task, name))) for name in _TEMPLATED_KEYWORDS}
    if argument := _BARE_ARGUMENTS.get(short_name(task.action)):
        keywords[argument] = _expressions(task.args.get(argument))
    found = TaskDetails(
        task.args, {name: texts for name, texts in keywords.items() if texts}, is_no_log(scope, task)
    )
    found.action, found.conditions = str(task.action), conditions_of(task)
    if task.loop is not None:
        found.loop_names = [*filter(None, _loop_names(scope, task)), "ansible_loop"]
    with contextlib.suppress(CommandError):
        found.template_file = rendering.find(scope, task, loader, None)
    return found


def conditions_of(task: Any) -> list[Condition]:
    written = {name: getattr(task, name) for name in _CONDITIONS}
    written["that"] = task.args.get("that") if short_name(task.action) == "assert" else None
    found = []
    for keyword, value in written.items():
        for text in (one for one in scalars(value) if isinstance(one, str)):
            at = compat.position(text)
            found.append(Condition(keyword, str.__str__(text), at and shown_path(at[0]), at and at[1]))
    return found


def _loop_names(scope: Scope, task: Any) -> tuple[str, str | None]:
    """Of the item, and of its index."""
    control = task.loop_control
    name, index_name = (scope.look(getattr(control, one, None)).value for one in ("loop_var", "index_var"))
    return name or "item", index_name


def _expressions(value: Any) -> list[str]:
    return [as_template(text) for text in scalars(value) if isinstance(text, str)]


def is_no_log(scope: Scope, task: Any) -> bool:
    """True also where it cannot be decided."""
    looked = scope.look(task.no_log)
    return bool(looked.deferred or looked.problem or boolean(looked.value, strict=False))


def loop_layer(task: Any, variables: Variables, secret: bool) -> Layer:
    """One item's variables. The item counts as made by all the templates of the loop."""
    texts = [text for text in scalars(task.loop) if compat.is_template(text)]
    templates = dict.fromkeys(list(variables)[:1], compat.trusted(" ".join(texts))) if texts else {}
    return Layer(
        "magic", variables, "magic:loop", "magic:loop", owner="loop item", secret=secret, templates=templates
    )


def predicted_items(scope: AnsibleScope, task: Any) -> list[Item]:
    """The loop's items before it runs, unless that would take a lookup with effects."""
    values = scope.look(task.loop).value
    if task.loop_with:
        if values is None or short_name(task.loop_with) not in _HARMLESS_LOOPS:
            return []
        with_terms = copy.copy(scope)
        with_terms.variables = {
            "kind": task.loop_with,
            "terms": values if isinstance(values, list) else [values],
        }
        try:
            values = with_terms.evaluate("query(kind, *terms)", lookups=True)
        except TemplateProblem:
            return []
    name, index_name = _loop_names(scope, task)
    return [
        Item({name: value, "ansible_loop_var": name, **({index_name: index} if index_name else {})})
        for index, value in enumerate(values if isinstance(values, list) else ())
    ]


def item_of(status: Any, data: Mapping[str, Any]) -> Item:
    """One pass of a loop that has run, with the variables that it had."""
    name = data.get("ansible_loop_var", "item")
    names = (name, "ansible_loop_var", data.get("ansible_index_var", ""), "ansible_index_var", "ansible_loop")
    return Item({key: data[key] for key in names if key in data}, status, data)


def connection(scope: AnsibleScope, task: Any, play_context: Any, manager: Any) -> Json | None:
    """As Ansible works it out for the task. None where that needs a lookup or fails."""

    def work(templar: Any) -> Json:
        own, variables = internals.copy_task(task), dict(scope.variables)
        delegated, own.delegate_to = manager.get_delegated_vars_and_hostname(
            compat.inner_templar(templar), own, variables
        )
        # Keywords are templated for the host itself, connection variables for its delegate.
        for keyword in CONNECTION_KEYWORDS:
            setattr(own, keyword, templar.template(getattr(own, keyword)))
        context = play_context.set_task_and_variable_override(
            own, variables | delegated, compat.inner_templar(templar)
        )
        theirs = delegated["ansible_delegated_vars"][own.delegate_to] if delegated else variables
        templar.available_variables = theirs
        host = internals.inventory(manager).get_host(own.delegate_to if delegated else scope.host)
        found = templar.template(
            {
                "connection": theirs.get("ansible_connection") or own.connection,
                "address": context.remote_addr or (host.address if host else own.delegate_to),
                "port": context.port,
                "user": context.remote_user,
                "become": context.become,
                "become_user": context.become_user,
            }
        )
        become = boolean(found.get("become"), strict=False)
        become_user = (found.get("become_user") or "root") if become else None
        return {
            **found,
            "become": become,
            "become_user": become_user,
            "delegate_to": own.delegate_to if delegated else None,
        }

    try:
        found: Json = scope.run(work)
    except (TemplateProblem, Deferred):
        return None
    return found
