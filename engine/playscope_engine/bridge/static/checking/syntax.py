"""The files and templates that do not parse."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

import yaml
from ansible import constants
from ansible.errors import AnsibleError

from playscope_engine.analysis.usage.documents import CONDITIONS, Site
from playscope_engine.analysis.usage.expressions import is_fixed, parse
from playscope_engine.analysis.usage.index import Index, is_for_inventory, role_folder
from playscope_engine.api.crash import causes
from playscope_engine.api.findings import Finding, finding
from playscope_engine.bridge import compat
from playscope_engine.bridge.readonly.looking import brief, looking
from playscope_engine.bridge.static import shadowing
from playscope_engine.bridge.static.checking.steps import Steps
from playscope_engine.bridge.static.static_target import StaticTarget
from playscope_engine.model.references import as_template, looks_templated
from playscope_engine.model.sources import absolute_path, shown_path

_PLAY = re.compile(r"(?m)^(- +|  )(hosts|(ansible\.builtin\.)?import_playbook):")


def is_ansibles(index: Index, file: str) -> bool:
    """Whether it is YAML that is meant for Ansible, and not that of another tool or a template."""
    if not index.is_data(file):
        return False
    is_placed = is_for_inventory(file) or role_folder(file) is not None
    return file in index.loaded or is_placed or bool(_PLAY.search(index.files[file].text))


def broken_files(target: StaticTarget, index: Index, files: list[str]) -> Iterator[Finding]:
    for file in files:
        root = index.files[file].outline.root
        if root is None and index.document(file).is_opaque:
            try:
                with looking(), target.origins.files.passing_over_mistakes(False):
                    compat.load_file(target.loader, absolute_path(file))
            except AnsibleError as error:
                yield refusal(error, file)
        elif root and root.kind != "mapping" and is_for_inventory(file) and (root.children or root.name):
            message = "A file of variables must be a mapping, with lines such as `name: value`."
            yield finding("syntax-error", message, file, root.position[0])


def refusal(error: AnsibleError, file: str) -> Finding:
    """What Ansible said when it could not load this file, or something that it brings in."""
    mistake = next((one for one in causes(error) if isinstance(one, yaml.MarkedYAMLError)), None)
    if mistake and mistake.problem_mark:
        message = f"This is not valid YAML: {mistake.problem}. Ansible stops when it loads the file."
        return finding("syntax-error", message, file, mistake.problem_mark.line + 1)
    at = next(filter(None, (compat.position(getattr(one, "obj", None)) for one in causes(error))), None)
    message = f"Ansible cannot load this: {brief(error).rstrip('.')}."
    return finding("syntax-error", message, shown_path(at[0]) if at else file, at[1] if at else 1)


def broken_templates(steps: Steps) -> Iterator[Finding]:
    """Of tasks and the files that they render. A variable's value may be meant for another tool."""
    if constants.config.get_config_value("DEFAULT_JINJA2_EXTENSIONS"):
        return
    index = steps.index
    sites: dict[Site, None] = {}
    for step in steps.all:
        sites.update((one, None) for one in step.sites if one.keyword not in ("name", "vars"))
        for pattern in filter(is_fixed, (one for holder in step.holders[:1] for one in holder.templates)):
            for file in index.find(pattern, [], index.folders_of(step.files)):
                sites.update(dict.fromkeys(() if index.is_data(file) else index.document(file).sites))
    for site in sites:
        if site.parsed.error and _is_refused(site):
            line, problem = site.parsed.error
            message = f"This is not valid Jinja: {problem.rstrip('.')}. The task fails when it gets here."
            yield finding("syntax-error", message, site.file, site.line + line - 1)


def _is_refused(site: Site) -> bool:
    if not site.holder:
        return True
    # Ansible escapes the backslashes in a task's templates, and reads braces in a condition its own way.
    if "\\" in site.value or (site.keyword in (*CONDITIONS, "assert") and looks_templated(site.value)):
        return False
    return parse(as_template(site.value)).error is not None


def unparsed_inventories(target: StaticTarget) -> Iterator[Finding]:
    for source in shadowing.unparsed_inventories(target.inventory):
        problem = (
            "No plugin can parse this inventory"
            if os.path.exists(source)
            else "This inventory does not exist"
        )
        message = f"{problem}, so its hosts are missing. `ansible-inventory --list` says more."
        yield finding("syntax-error", message, shown_path(source), 1)
