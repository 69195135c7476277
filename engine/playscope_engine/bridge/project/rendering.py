"""Rendering a template file as the `template` action would, and finding the line that fails."""

from __future__ import annotations

import os
import re
import sys
from types import FrameType
from typing import Any

import jinja2
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.template import generate_ansible_template_vars

from playscope_engine.api.crash import causes
from playscope_engine.api.errors import CommandError
from playscope_engine.bridge import compat
from playscope_engine.bridge.project.templating import AnsibleScope
from playscope_engine.bridge.readonly.looking import as_command_error, looking
from playscope_engine.model.references import references
from playscope_engine.model.scope import Scope, TemplateProblem
from playscope_engine.model.sources import absolute_path, shown_path
from playscope_engine.model.tasks import short_name

_MARKERS = tuple(
    f"{kind}_{end}_string" for kind in ("block", "variable", "comment") for end in ("start", "end")
)
_CAUGHT_BY_TEMPLATES = (StopIteration, GeneratorExit, jinja2.TemplateNotFound)
_Line = tuple[str, int]


def _is_template_task(task: Any) -> bool:
    return task is not None and short_name(task.action) in ("template", "win_template")


def find(scope: Scope, task: Any, loader: Any, file: str | None) -> str:
    """A named file, here or where the task would look for it; or else the task's own."""
    if file is None:
        if not _is_template_task(task):
            raise CommandError("this task renders no template; name one: render FILE")
        looked = scope.look(task.args.get("src"))
        if not isinstance(looked.value, str):
            raise CommandError(
                f"the task's src is not known: {looked.problem or 'it is missing or needs a lookup'}"
            )
        file = looked.value
    elif os.path.isfile(os.path.expanduser(file)):
        return shown_path(os.path.expanduser(file))
    with looking(), as_command_error():
        return shown_path(
            loader.path_dwim_relative_stack(task.get_search_path() if task else [], "templates", file)
        )


def render(scope: AnsibleScope, task: Any, loader: Any, file: str, text: str) -> str:
    args = task.args if _is_template_task(task) else {}
    options = {name: scope.look(raw).value for name, raw in args.items()}
    overrides = {name: options[name] for name in _MARKERS if options.get(name)}
    overrides["trim_blocks"] = boolean(options.get("trim_blocks", True), strict=False)
    overrides["lstrip_blocks"] = boolean(options.get("lstrip_blocks", False), strict=False)
    overrides["newline_sequence"] = (
        str(options.get("newline_sequence", "\n")).replace("\\n", "\n").replace("\\r", "\r")
    )
    path = absolute_path(file)
    folders = [*scope.variables.get("ansible_search_path", ()), loader.get_basedir(), os.path.dirname(path)]
    search_path = [one for folder in folders for one in (os.path.join(folder, "templates"), folder)]
    tracer = _LineTracer(file, skipped=int(text.startswith("#jinja2:")))

    def work(templar: Any) -> str:
        own = generate_ansible_template_vars(options.get("src") or file, path, options.get("dest"))
        managed = {name: scope.variables[name] for name in ["ansible_managed"] if name in scope.variables}
        sys.settrace(tracer.on_call)
        try:
            return compat.render(templar, text, search_path, {**scope.variables, **own, **managed}, overrides)
        finally:
            sys.settrace(None)

    try:
        return str(scope.run(work, lookups=True))
    except TemplateProblem as problem:
        where, line = tracer.failing_line(problem, scope, text)
        raise CommandError(f"{where}{f':{line}' if line else ''}: {problem}", file=where, line=line) from None


class _LineTracer:
    """The template lines that ran. From 2.19 an undefined value fails only later, far from its line."""

    def __init__(self, file: str, skipped: int) -> None:
        self._file = file
        self._skipped = skipped
        self._own: dict[str, Any] | None = None
        self._lines: dict[_Line, None] = {}
        self._last: _Line | None = None
        self._raised: _Line | None = None
        self._put_out_undefined: _Line | None = None

    def on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        if not frame.f_globals.get("debug_info"):
            return None
        self._own = self._own or frame.f_globals
        return self._on_line if self._file_of(frame) else None

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line" and (line := self._line_of(frame, frame.f_lineno)):
            self._lines[line], self._last = None, line
        elif event == "exception" and not isinstance(argument[1], _CAUGHT_BY_TEMPLATES):
            self._raised = self._raised or self._line_of(frame, frame.f_lineno)
        elif event == "return" and isinstance(argument, jinja2.StrictUndefined):
            # A template is a generator, and this is what it yields.
            self._put_out_undefined = self._put_out_undefined or self._line_of(frame, frame.f_lineno)
        return self._on_line

    def _file_of(self, frame: FrameType) -> str | None:
        """None for the template of a variable."""
        if frame.f_globals is self._own:
            return self._file
        included = frame.f_globals.get("debug_info") and frame.f_globals.get("name")
        return (
            shown_path(frame.f_code.co_filename)
            if included and os.path.isfile(frame.f_code.co_filename)
            else None
        )

    def _line_of(self, frame: FrameType, code_line: int) -> _Line | None:
        file = self._file_of(frame)
        pairs = [pair.split("=") for pair in frame.f_globals["debug_info"].split("&")] if file else []
        lines = [int(line) for line, first_code_line in pairs if int(first_code_line) <= code_line]
        return (file, lines[-1] + self._skipped * (file == self._file)) if file and lines else None

    def failing_line(self, problem: TemplateProblem, scope: Scope, text: str) -> tuple[str, int | None]:
        for cause in causes(problem):
            if isinstance(cause, jinja2.TemplateSyntaxError) and not cause.lineno:
                return self._last or (self._file, _line_of_plugin(str(cause), text))
            if isinstance(cause, jinja2.TemplateSyntaxError) and (cause.name or not self._lines):
                return (
                    (shown_path(cause.filename), cause.lineno)
                    if cause.name and cause.filename
                    else (self._file, cause.lineno + self._skipped)
                )
        if seen := self._raised or self._put_out_undefined:
            return seen
        quoted = set(re.findall(r"'(\w+)'", str(problem))[-1:]) if problem.undefined else set()
        suspects = [line for line in self._lines if self._is_suspect(line, scope, text, quoted)]
        if self._last in suspects[:1] or not suspects:
            return self._last or (self._file, None)
        return suspects[0]

    def _is_suspect(self, line: _Line, scope: Scope, text: str, quoted: set[str]) -> bool:
        if line[0] != self._file:
            with open(absolute_path(line[0]), errors="replace") as included:
                text = included.read()
        written = "".join(text.split("\n")[line[1] - 1 : line[1]])
        if re.search(r"\b(default|d)\(|\bis (not )?(un)?defined\b", written):
            return False
        named = [
            one.path for one in references(text) if re.search(rf"\b{re.escape(str(one.path[0]))}\b", written)
        ]
        in_code = " ".join(re.findall(r"\{[{%].*?(?:[}%]\}|$)", written))
        return bool(quoted & set(re.findall(r"\w+", in_code))) or any(
            scope.look_up(path).problem for path in named
        )


def _line_of_plugin(message: str, text: str) -> int | None:
    """Older versions name a filter or test that they cannot load, but not its line."""
    name = re.search(r'"([\w.]+)"', message)
    used = name and re.search(rf"(\||\bis|\bnot)\s*{re.escape(name[1])}\b", text)
    return text.count("\n", 0, used.end()) + 1 if used else None
