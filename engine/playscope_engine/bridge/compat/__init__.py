"""Every difference between the versions of ansible-core. Callers write `compat.name`."""

from playscope_engine.bridge.compat.files import ENCRYPTED_TYPE, ini_line, load_file, load_tasks, position
from playscope_engine.bridge.compat.hosts import added_host
from playscope_engine.bridge.compat.results import (
    Result,
    Write,
    included,
    predicted_include,
    registered_names,
)
from playscope_engine.bridge.compat.strategies import (
    CHANGES_INVENTORY_EARLY,
    OVERWRITES_RUN_ONCE,
    check_methods,
    is_repeated_role_task,
    serve_workers,
)
from playscope_engine.bridge.compat.templates import (
    evaluate,
    inner_templar,
    is_template,
    native,
    render,
    templating,
    trusted,
)
from playscope_engine.bridge.compat.workers import (
    WORKERS_SHARE_OUR_GROUP,
    count_as_changed,
    failure_in_worker,
    keep_items_of_broken_loop,
    reuse_in_worker,
)

__all__ = [
    "CHANGES_INVENTORY_EARLY",
    "ENCRYPTED_TYPE",
    "OVERWRITES_RUN_ONCE",
    "WORKERS_SHARE_OUR_GROUP",
    "Result",
    "Write",
    "added_host",
    "check_methods",
    "count_as_changed",
    "evaluate",
    "failure_in_worker",
    "included",
    "ini_line",
    "inner_templar",
    "is_repeated_role_task",
    "is_template",
    "keep_items_of_broken_loop",
    "load_file",
    "load_tasks",
    "native",
    "position",
    "predicted_include",
    "registered_names",
    "render",
    "reuse_in_worker",
    "serve_workers",
    "templating",
    "trusted",
]
