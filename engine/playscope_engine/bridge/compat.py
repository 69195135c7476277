"""Every difference between the versions of ansible-core."""

from __future__ import annotations

import copy
import importlib
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

from ansible import constants
from ansible import template as ansible_template
from ansible.errors import AnsibleError
from ansible.executor.task_executor import TaskExecutor
from ansible.playbook.handler import Handler
from ansible.plugins import strategy as ansible_strategy
from ansible.utils import vars as ansible_vars

from playscope_engine.bridge.version import VERSION
from playscope_engine.references import looks_templated
from playscope_engine.tasks import Status

# From 2.19 values carry tags: where they come from, and whether they may be templated.
_TAGGED = VERSION >= (2, 19)
# From 2.21 a result is an object, and workers change the inventory through calls to the controller.
_UNIFIED = VERSION >= (2, 21)
CHANGES_INVENTORY_EARLY = OVERWRITES_RUN_ONCE = _UNIFIED
# From 2.19 each worker leads a process group of its own.
WORKERS_SHARE_OUR_GROUP = not _TAGGED


def _imported(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


if _TAGGED:
    _Origin = _imported("ansible._internal._datatag._tags", "Origin")
    ENCRYPTED_TYPE = _imported("ansible.parsing.vault", "EncryptedString")
    # The methods of Display that print, or that remember a message as printed.
    DISPLAY_METHODS = ("display", "_warning", "_deprecated")
else:
    ENCRYPTED_TYPE = _imported("ansible.parsing.yaml.objects", "AnsibleVaultEncryptedUnicode")
    DISPLAY_METHODS = ("display", "warning", "deprecated")


# --- Files and templates


def position(value: Any) -> tuple[str, int, int] | None:
    """The file, line and column that a loaded mapping or string came from."""
    if _TAGGED:
        origin = _Origin.get_tag(value)
        path, line, column = (origin.path, origin.line_num, origin.col_num) if origin else (None, 0, 0)
    else:
        path, line, column = getattr(value, "ansible_pos", (None, 0, 0))
    return (path, line, column or 0) if path and line and not path.startswith("<") else None


def ini_line(parser: Any) -> int:
    return int(parser._origin.line_num if _TAGGED else parser.lineno)


def trusted(value: Any) -> Any:
    """What the user typed may be templated, as what they wrote in a file may."""
    if isinstance(value, str):
        return ansible_template.trust_as_template(value) if _TAGGED else value
    if type(value) is dict:
        return {key: trusted(part) for key, part in value.items()}
    return [trusted(part) for part in value] if type(value) is list else value


def is_template(text: str) -> bool:
    may = ansible_template.is_trusted_as_template(text) if _TAGGED else not hasattr(text, "__UNSAFE__")
    return bool(may) and looks_templated(text)


def load_file(loader: Any, path: str) -> Any:
    """From disk, and without a trace in the loader's cache."""
    if _TAGGED:
        return loader.load_from_file(path, cache="none", unsafe=True, trusted_as_template=True)
    cache, loader._FILE_CACHE = loader._FILE_CACHE, {}
    try:
        return loader.load_from_file(path, unsafe=True)
    finally:
        loader._FILE_CACHE = cache


def evaluate(templar: Any, expression: str) -> Any:
    if _TAGGED:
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
    if _TAGGED:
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


def foreseen_include(task: Any, host: Any, args: Mapping[str, Any], loop: Mapping[str, Any]) -> Any:
    """Stands in for the result of an include with these templated arguments, for one loop item or none."""
    args = dict(args)
    file = args.pop("_raw_params", None)
    if not _UNIFIED:
        part = {"include": file, "include_args": args, **loop}
        data = {"results": [part]} if task.loop else part
        return SimpleNamespace(
            host=host,
            task=task,
            _host=host,
            _task=task,
            _result=data,
            _return_data=data,
            _loop_results=[part],
        )
    name = loop.get("ansible_loop_var")
    unset = dict.fromkeys(["skipped", "failed", "loop_index_var", "loop_item_label", "loop_extended"])
    utr = SimpleNamespace(
        include_file=file, include_args=args, loop_var=name, loop_item=loop.get(name or ""), **unset
    )
    utr.loop_results = [utr]
    return SimpleNamespace(host=host, task=task, utr=utr)


def load_tasks(loader: Any, path: str) -> Any:
    return loader.load_from_file(path, **({"trusted_as_template": True} if _TAGGED else {}))


def templating() -> str:
    """What a template gives: its `native` value, or `text` that may be read as Python data."""
    return "native" if _TAGGED else "jinja2_native" if constants.DEFAULT_JINJA2_NATIVE else "text"


def inner_templar(templar: Any) -> Any:
    """What Ansible's own methods take."""
    return templar._engine if _TAGGED else templar


def native(value: Any) -> Any:
    """Errors and warnings in a result as text, as callbacks and templates see them."""
    return ansible_vars.transform_to_native_types(value) if _TAGGED else value


class ScratchFactCache(dict[str, Any]):
    """Stands in for a cache plugin (from 2.19) or a FactCache (before)."""

    def get(self, key: str, *default: Any) -> Any:
        return super().get(key, *default) if default else self[key]

    def set(self, key: str, value: Any) -> None:
        self[key] = value


def cached_facts(variable_manager: Any, host: str) -> Mapping[str, Any]:
    try:
        facts: Mapping[str, Any] | None = variable_manager._fact_cache.get(host)
    except KeyError:
        return {}
    return facts or {}


def added_host(host_info: Any) -> tuple[str, Mapping[str, Any]]:
    if _UNIFIED:
        return host_info.host_name, host_info.host_vars or {}
    return host_info.get("host_name"), host_info.get("host_vars") or {}


# --- Strategies


def is_repeated_role_task(strategy: Any, play: Any, host: Any, task: Any) -> bool:
    """Before 2.19 the iterator yields the tasks of a role that has run, and the strategy passes over them."""
    if _TAGGED or not task._role or isinstance(task, Handler):
        return False
    role = strategy._get_cached_role(task, play)
    return bool(role.has_run(host) and task._role._metadata.allow_duplicates is False)


def serve_workers(strategy: Any) -> None:
    if _UNIFIED:
        strategy._process_rpc_queue()


def registered_names(task: Any) -> list[str]:
    if not task.register:
        return []
    return [task.register] if isinstance(task.register, str) else list(task.register)


# --- Results

Write = tuple[str, Mapping[str, Any], str | None]
"""A level, the variables written at it, and the host they are for if that is a delegate."""


_ITEMS_SO_FAR = "_ansible_playscope_items"


class _DictResult:
    """A task's result for one host, or for one loop item."""

    def __init__(self, raw: Any, part: Any = None) -> None:
        self.raw = raw
        self.host, self.task = raw._host, raw._task
        self.part = part if part is not None else raw._return_data if _TAGGED else raw._result
        if _ITEMS_SO_FAR in self.part:
            raw.playscope_items = self.part.pop(_ITEMS_SO_FAR)

    def _whole(self) -> Any:
        if self.part is (self.raw._return_data if _TAGGED else self.raw._result):
            return self.raw
        return type(self.raw)(self.host, self.task, self.part, self.raw._task_fields)

    @property
    def status(self) -> Status:
        whole = self._whole()
        return _status(whole.is_failed(), whole.is_unreachable(), whole.is_skipped(), whole.is_changed())

    @property
    def data(self) -> dict[str, Any]:
        return _without_private_keys(self.part)

    @property
    def no_log(self) -> bool:
        return self.task.no_log is True or bool(self.part.get("_ansible_no_log"))

    @property
    def tolerated(self) -> bool:
        return bool(self.task.ignore_errors if self.status == "failed" else self.task.ignore_unreachable)

    @property
    def items(self) -> list[Result]:
        parts = self.part.get("results") if self.task.loop else None
        if parts is None and self._whole() is self.raw:
            parts = getattr(self.raw, "playscope_items", None)
        return (
            [Result(self.raw, part) for part in parts if isinstance(part, dict)]
            if isinstance(parts, list)
            else []
        )

    @property
    def label(self) -> Any:
        return self.part.get("_ansible_item_label")

    @property
    def retries_left(self) -> int:
        return int(self.part["retries"] - self.part["attempts"])

    def wants_debugger(self, globally_enabled: bool) -> bool:
        return bool(self.raw.needs_debugger(globally_enabled))

    def tolerate(self) -> None:
        self.task.ignore_errors = self.task.ignore_unreachable = True

    def fail(self, message: str) -> None:
        self.part.update(failed=True, msg=message)

    def facts_written(self) -> Iterator[Write]:
        facts, action = self.part.get("ansible_facts"), self.task.action.split(".")[-1]
        if not isinstance(facts, Mapping) or action == "debug":
            return
        delegated = self.task.delegate_to is not None and self.task.delegate_facts
        named = self.part.get("_ansible_delegated_vars", {}).get("ansible_delegated_host")
        delegate = (named or self.task.delegate_to) if delegated else None
        if action not in ("set_fact", "include_vars") or self.part.get("_ansible_facts_cacheable"):
            yield "facts", facts, delegate
        if action in ("set_fact", "include_vars"):
            yield action.replace("_", "-"), facts, delegate

    def registered(self) -> Mapping[str, Any]:
        value = {key: part for key, part in self.data.items() if key != "invocation"}
        if not _TAGGED:
            value = _imported("ansible.utils.unsafe_proxy", "wrap_var")(value)
        return dict.fromkeys(registered_names(self.task), value)

    def disposable_copy(self) -> Any:
        """Resolving an include takes the arguments out of its result."""
        return type(self.raw)(self.host, self.task, _copied(self.part), self.raw._task_fields)


class _UnifiedResult:
    def __init__(self, raw: Any, part: Any = None) -> None:
        self.raw = raw
        self.host, self.task = raw.host, raw.task
        self.part = raw.utr if part is None else part

    @property
    def status(self) -> Status:
        return _status(self.part.failed, self.part.unreachable, self.part.skipped, self.part.changed)

    @property
    def data(self) -> dict[str, Any]:
        return _without_private_keys(self.part.as_result_dict())

    @property
    def no_log(self) -> bool:
        return self.task.no_log is True or bool(self.part.no_log)

    @property
    def tolerated(self) -> bool:
        return bool(self.part.ignore_errors if self.status == "failed" else self.part.ignore_unreachable)

    @property
    def items(self) -> list[Result]:
        return [Result(self.raw, part) for part in self.part.loop_results or ()]

    @property
    def label(self) -> Any:
        return self.part.loop_item_label

    @property
    def retries_left(self) -> int:
        return int(self.part.retries - self.part.attempts + 1)

    def wants_debugger(self, globally_enabled: bool) -> bool:
        return bool(ansible_strategy._needs_debugger(self.task, self.part, globally_enabled))

    def tolerate(self) -> None:
        for part in (self.part, *(self.part.loop_results or ())):
            part.ignore_errors = part.ignore_unreachable = True

    def fail(self, message: str) -> None:
        self.part.failed, self.part.msg = True, message

    def facts_written(self) -> Iterator[Write]:
        levels = {"CACHEABLE_FACT": "facts", "INCLUDE_VARS": "include-vars", "EPHEMERAL_FACT": "set-fact"}
        delegated = self.task.delegate_to and self.task.delegate_facts
        delegate = (self.part.delegated_host or self.task.delegate_to) if delegated else None
        for kind, variables in sorted(self.part.pending_changes.register_host_variables.items()):
            if variables:
                yield levels.get(kind.name, "register"), variables, delegate if kind.name in levels else None

    def registered(self) -> Mapping[str, Any]:
        return self.part.registered_values or {}

    def disposable_copy(self) -> Any:
        def copied(part: Any) -> Any:
            part = copy.copy(part)
            part.include_args = _copied(part.include_args)
            part.loop_results = part.loop_results and [copied(one) for one in part.loop_results]
            return part

        return type(self.raw)(host=self.host, task=self.task, utr=copied(self.part))


if _UNIFIED:  # noqa: SIM108 - mypy takes only this form for a type
    Result = _UnifiedResult
else:
    Result = _DictResult  # type: ignore[misc,assignment]


def included(part: Any) -> Any:
    """What the result of an include names."""
    return (
        (part.include_file, part.include_args)
        if _UNIFIED
        else (part.get("include"), part.get("include_args"))
    )


def _status(failed: Any, unreachable: Any, skipped: Any, changed: Any) -> Status:
    if failed or unreachable:
        return "failed" if failed else "unreachable"
    return "skipped" if skipped else "changed" if changed else "ok"


def _without_private_keys(data: Mapping[str, Any]) -> dict[str, Any]:
    public = {key: value for key, value in data.items() if not str(key).startswith("_ansible_")}
    if isinstance(public.get("results"), list):
        public["results"] = [
            _without_private_keys(one) if isinstance(one, dict) else one for one in public["results"]
        ]
    return public


def _copied(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copied(part) for key, part in value.items()}
    return [_copied(part) for part in value] if isinstance(value, list) else value


# --- Inside a worker, where a result is a plain dict before 2.21


def _task_context() -> Any:
    return _imported("ansible._internal._task", "TaskContext").current()


def current_item(executor: Any) -> tuple[Any, ...]:
    """The loop item that is being run, alone in a tuple; empty outside a loop."""
    if _UNIFIED:
        return (_task_context().current_item,) if _task_context().is_loop else ()
    name = executor._job_vars.get("ansible_loop_var")
    return (executor._job_vars[name],) if executor._task.loop and name in executor._job_vars else ()


def failure_in_worker(message: str) -> Any:
    if not _UNIFIED:
        return {"failed": True, "changed": False, "msg": message}
    return _imported("ansible._internal._task", "UnifiedTaskResult").create_from_action_exception(
        AnsibleError(message)
    )


def keep_items_of_broken_loop(executor: Any, result: Any, parts: list[Any]) -> None:
    """Before 2.19 an error in one item ends the loop, with a result that says nothing of any item."""
    item = () if _TAGGED or "results" in result else current_item(executor)
    if item:
        variables = executor._job_vars
        names = ("ansible_loop_var", "ansible_index_var", "ansible_loop")
        own = (*names, *(variables.get(name) for name in names[:2]))
        result[_ITEMS_SO_FAR] = [
            *parts,
            {**result, **{name: variables[name] for name in own if name in variables}},
        ]


def count_as_changed(part: Any) -> None:
    if _UNIFIED:
        if not part.skipped:
            part.changed = True
    elif not part.get("skipped"):
        part["changed"] = True


def reuse_in_worker(executor: Any, kept: Result) -> Any:
    """Give an earlier attempt's item as this one's, with what it set for the items after it."""
    facts = {
        name: value
        for level, written, delegate in kept.facts_written()
        if not delegate
        for name, value in written.items()
    }
    if _UNIFIED:
        _task_context().update_task_vars(facts)
        _task_context()._record_result(kept.part)
    else:
        executor._job_vars.update(facts, **dict.fromkeys(registered_names(executor._task), kept.part))
    return kept.part


def check_hooks() -> None:
    """Raises AttributeError for what is only called later, so that a run is refused before its first task."""
    linear = _imported("ansible.plugins.strategy.linear", "StrategyModule")
    methods = ["_get_next_task_lockstep", "_queue_task", "_execute_meta", "_process_pending_results"]
    methods += ["_wait_on_pending_results", "_take_step", "add_tqm_variables", "get_task_hosts"]
    for name in [*methods, *(["_process_rpc_queue"] if _UNIFIED else [])]:
        getattr(linear, name)
    getattr(TaskExecutor, "_execute")  # noqa: B009
    if _UNIFIED:
        getattr(ansible_strategy, "_needs_debugger")  # noqa: B009
        unified = _imported("ansible._internal._task", "UnifiedTaskResult")
        for name in (
            "as_result_dict",
            "pending_changes",
            "registered_values",
            "loop_results",
            "ignore_errors",
        ):
            getattr(unified, name)
