"""Describing what a task is about to hand to a host: its address, arguments and files."""

from __future__ import annotations

import hashlib
import os
import shlex
import socket
from collections.abc import Iterator, Mapping
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean

from playscope_engine.api.protocol import Json
from playscope_engine.bridge.compat import actions
from playscope_engine.masking.secrets import is_password_name
from playscope_engine.model.inputs import UNKNOWN, Inputs, address_of, digest
from playscope_engine.model.tasks import short_name
from playscope_engine.model.values import scalars

# These render a file, and hand it to another action.
RENDERING = ("template", "win_template")
# By action: whether its `src` lies on the host, unless `remote_src` says otherwise.
_SENDING = {
    "copy": False,
    "win_copy": False,
    "unarchive": False,
    "uri": False,
    "patch": False,
    "assemble": True,
}
# Their `src` is no file of the controller's.
_NOT_SENDING = ("normal", "fetch")
_LARGEST_SEARCHED_BYTES = 2**20
_CHUNK_BYTES = 2**20


def this_machine() -> str:
    return digest(socket.gethostname())


def may_send_files(action: str, args: Mapping[str, Any]) -> bool:
    return short_name(action) == "script" or "src" in args or "template" in args


def of_call(task: Any, args: Mapping[str, Any], environment: Any, connection: Json) -> Inputs:
    """Of a task without a loop or files. `connection` is as `args` shows it."""
    address = address_of(connection)
    variables = [one for one in (environment if isinstance(environment, list) else [environment]) if one]
    return Inputs(
        0,
        address,
        str(connection["delegate_to"]) if connection["delegate_to"] else None,
        None,
        digest([short_name(task.action), args, variables, bool(task.check_mode)]),
        controller=this_machine() if address.startswith("local:") else None,
    )


def describe(
    action: Any, variables: Mapping[str, Any], index: int, rendered: str | None, with_texts: bool
) -> Inputs:
    """In a worker. `rendered` is the file that a template has given."""
    task, context = actions.task_of(action), actions.context_of(action)
    args, sent = _without_source(action, dict(task.args), rendered)
    becomes = boolean(context.become, strict=False)
    connection = {
        "connection": actions.connection_name(action),
        "address": context.remote_addr,
        "port": context.port,
        "user": context.remote_user,
        "become_user": (context.become_user or "root") if becomes else None,
        "delegate_to": task.delegate_to,
    }
    inputs, texts = of_call(task, args, task.environment, connection), list[str]()
    item = None if task.loop is None else variables.get(variables.get("ansible_loop_var", "item"))
    inputs.index, inputs.item = index, None if task.loop is None else digest(item)
    try:
        keeps_mode = args.get("mode") == "preserve"
        inputs.files = sent if sent in (None, UNKNOWN) else _digest_of_files(str(sent), keeps_mode, texts)
    except OSError:
        inputs.files = UNKNOWN
    has_password = any(is_password_name(f"ansible_{name}") and value for name, value in args.items())
    if with_texts and not (task.no_log or has_password):
        parts = scalars([args, task.environment, item], keys=True)
        inputs.texts = [*texts, *(str.__str__(str(part)) for part in parts if not isinstance(part, bool))]
    return inputs


def _without_source(action: Any, args: Json, rendered: str | None) -> tuple[Json, str | None]:
    """The arguments, and the path of what is sent. Where that lies on the controller makes no difference."""
    name = short_name(actions.task_of(action).action)
    if not may_send_files(name, args) or short_name(type(action).__module__) in _NOT_SENDING:
        return args, None
    try:
        if name == "script":
            script, *rest = shlex.split(str(args.pop("_raw_params", None) or args.pop("cmd", "")))
            return {**args, "cmd": [os.path.basename(script), *rest]}, actions.find_file(action, script)
        if not rendered and name not in _SENDING:
            return args, UNKNOWN
        is_remote = boolean(args.get("remote_src", _SENDING.get(name)), strict=False)
        if not rendered and (is_remote or not args.get("src") or not boolean(args.get("copy", True), False)):
            return args, None
        source = str(args["src"])
        # A folder's content is sent if its name ends with a slash, and otherwise the folder itself.
        return {**args, "src": os.path.basename(source)}, rendered or actions.find_file(action, source)
    except (AnsibleError, ValueError):
        # The action itself says what is wrong.
        return args, UNKNOWN


def _digest_of_files(top: str, keeps_mode: bool, texts: list[str]) -> str:
    """Adds the start of the content to `texts`."""
    whole, room = hashlib.sha256(), _LARGEST_SEARCHED_BYTES
    for path in _paths(top):
        link = os.readlink(path) if path != top and os.path.islink(path) else None
        is_file = os.path.isfile(path)
        mode, size = keeps_mode and os.stat(path).st_mode, is_file and os.path.getsize(path)
        whole.update(ascii((os.path.relpath(path, top), link, mode, size)).encode())
        if is_file:
            with open(path, "rb") as file:
                while chunk := file.read(_CHUNK_BYTES):
                    whole.update(chunk)
                    texts.append(chunk[: max(room, 0)].decode(errors="replace"))
                    room -= len(chunk)
    return whole.hexdigest()[:32]


def _paths(top: str) -> Iterator[str]:
    yield top
    seen: set[str] = set()
    for folder, folders, files in os.walk(top, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders.sort()
        yield from (os.path.join(folder, name) for name in (*folders, *sorted(files)))
