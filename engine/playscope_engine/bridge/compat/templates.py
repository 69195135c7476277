"""Templating."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ansible import constants
from ansible import template as ansible_template
from ansible.utils import vars as ansible_vars

from playscope_engine.bridge.compat.eras import TAGGED
from playscope_engine.model.references import looks_templated


def trusted(value: Any) -> Any:
    """What the user typed may be templated, as what they wrote in a file may."""
    if isinstance(value, str):
        return ansible_template.trust_as_template(value) if TAGGED else value
    if type(value) is dict:
        return {key: trusted(part) for key, part in value.items()}
    return [trusted(part) for part in value] if type(value) is list else value


def is_template(text: Any) -> bool:
    if not isinstance(text, str):
        return False
    may = ansible_template.is_trusted_as_template(text) if TAGGED else not hasattr(text, "__UNSAFE__")
    return bool(may) and looks_templated(text)


def evaluate(templar: Any, expression: str) -> Any:
    if TAGGED:
        return templar.evaluate_expression(trusted(expression))
    # A template's result would be text, so the value is caught on its way there.
    caught: list[Any] = []

    def catch(value: Any) -> Any:
        caught.append(list(value) if isinstance(value, (Iterator, range)) else value)
        return caught[-1]

    templar.available_variables = {**templar.available_variables, "playscope_catch": catch}
    templar.template(f"{{{{ playscope_catch({expression}) }}}}", fail_on_undefined=True, convert_data=False)
    return caught[-1]


def render(templar: Any, text: str, search_path: list[str], variables: Any, overrides: dict[str, Any]) -> str:
    if TAGGED:
        templar = templar.copy_with_new_env(searchpath=search_path, available_variables=variables)
        rendered = templar.template(trusted(text), escape_backslashes=False, overrides=overrides)
        return "" if rendered is None else str(rendered)
    templar = templar.copy_with_new_env(
        environment_class=ansible_template.AnsibleEnvironment,
        searchpath=search_path,
        available_variables=variables,
        newline_sequence=overrides.pop("newline_sequence", "\n"),
    )
    return str(templar.do_template(text, escape_backslashes=False, overrides=overrides))


def templating() -> str:
    """What a template gives: its `native` value, or `text` that may be read as Python data."""
    return "native" if TAGGED else "jinja2_native" if constants.DEFAULT_JINJA2_NATIVE else "text"


def inner_templar(templar: Any) -> Any:
    """What Ansible's own methods take."""
    return templar._engine if TAGGED else templar


def native(value: Any) -> Any:
    """Errors and warnings in a result as text, as callbacks and templates see them."""
    return ansible_vars.transform_to_native_types(value) if TAGGED else value
