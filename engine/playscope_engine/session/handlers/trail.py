"""The earlier tasks that may have caused a failure, and the suspects among their variables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import cast

from playscope_engine.analysis import pass_inputs, suspects
from playscope_engine.analysis.suspects import Used
from playscope_engine.analysis.why import Why, templated, variable_of
from playscope_engine.api.answers import Suspect, TrailStep
from playscope_engine.model import paths
from playscope_engine.model.edits import Inputs
from playscope_engine.model.passes import Pass
from playscope_engine.model.tasks import short_name
from playscope_engine.model.values import differ
from playscope_engine.session.handlers.timeline import earlier_task, passes_of
from playscope_engine.session.request import Request

MAX_RECENT = 4
MAX_LINKED = 6
MAX_SUSPECTS = 8
# Each takes a merge of the host's variables.
MAX_SEARCHED_FOR_PATHS = 50
_WRITE_NO_PATH = (
    *("debug", "assert", "fail", "set_fact", "meta", "stat", "slurp", "find", "wait_for", "setup"),
    *("gather_facts", "include_vars", "include_tasks", "include_role", "service", "systemd", "package"),
)
# Added to a variable's rank. A task that merely came just before is weak evidence.
_LINKED, _RECENT = 0.5, 4.5


def of_failure(
    request: Request, inputs: Inputs, used: list[Used], message: str
) -> tuple[list[TrailStep], list[Suspect]]:
    """The trail, oldest first, and the suspects of the failed task and the trail, likeliest first."""
    own = passes_of(request).of(request.host)
    failed = request.in_view or own[-1]
    earlier = [one for one in reversed(own) if one.index < failed.index]
    masker = request.masker(inputs.before)
    args = {
        name: masker.derived(inputs.before.look(raw).value, raw) for name, raw in inputs.details.args.items()
    }
    named = [] if inputs.details.no_log else list(dict.fromkeys(pass_inputs.paths_named(args, message)))
    links: dict[Pass, list[str]] = {}
    for one, because in (
        *_notifiers(failed, earlier),
        *_variable_writers(request, used, earlier),
        *_path_writers(request, named, earlier),
    ):
        if one in links or len(links) < MAX_LINKED:
            links.setdefault(one, []).append(request.encoder.text(because))
    recent = [one for one in earlier if one.status in ("changed", "skipped") or one.ignored][:MAX_RECENT]
    here = earlier_task(request, failed)
    ranked = [
        (float(one.rank), cast(Suspect, {**one.row, "number": here["number"], "task": here["task"]}))
        for one in used
        if one.row["suspect"]
    ]
    steps: list[TrailStep] = []
    for one in dict.fromkeys([*links, *recent]):
        steps.append({**earlier_task(request, one), "status": one.status, "links": links.get(one, [])})
        ranked += _suspects(request, one, steps[-1], message)
    first: dict[str, Suspect] = {}
    for _, suspect in sorted(ranked, key=lambda entry: entry[0]):
        first.setdefault(suspect["name"], suspect)
    return sorted(steps, key=lambda step: step["number"]), list(first.values())[:MAX_SUSPECTS]


def _notifiers(handler: Pass, earlier: Sequence[Pass]) -> Iterator[tuple[Pass, str]]:
    """Since the handler last ran. The tasks that it has included in this flush are no such run."""
    is_this_flush = True
    for one in earlier if handler.listens_to else ():
        is_this_flush &= one.task.handler
        has_run = not is_this_flush and one.task.key == handler.task.key
        if has_run or one.play != handler.play:
            break
        if any(name in handler.listens_to for name in one.notified or ()):
            yield one, "notified this handler"


def _variable_writers(
    request: Request, used: list[Used], earlier: Sequence[Pass]
) -> Iterator[tuple[Pass, str]]:
    scopes = {str(one.path[0]): one.scope for one in used}
    for name, scope in scopes.items():
        layer = scope.stack.winners.get(name)
        if layer is None or not layer.serial or layer.level == "facts":
            continue
        for one in earlier:
            if layer.level == "include-vars":
                is_writer = short_name(one.task.action) == "include_vars" and one.task.name == layer.owner
            else:
                is_writer = (one.task.file, one.task.line) == (layer.file, layer.place.fallback)
            if is_writer and (one.status != "skipped" or layer.level == "register"):
                yield one, f"{'registered' if layer.level == 'register' else 'set'} {name}"
                break
    undefined = [name for name, scope in scopes.items() if name not in scope.variables]
    skipped = [
        one for one in earlier if one.status == "skipped" and short_name(one.task.action) == "set_fact"
    ]
    for one in skipped[:MAX_SEARCHED_FOR_PATHS] if undefined else ():
        with passes_of(request).as_of(one) as target:
            details = target.details(target.scope(one.host, accepted=False))
        yield from ((one, f"would have set {name}") for name in undefined if details and name in details.args)


def _path_writers(request: Request, named: list[str], earlier: Sequence[Pass]) -> Iterator[tuple[Pass, str]]:
    writers = [one for one in earlier if short_name(one.task.action) not in _WRITE_NO_PATH] if named else []
    for one in writers[:MAX_SEARCHED_FOR_PATHS]:
        if one.paths is None:
            with passes_of(request).as_of(one) as target:
                one.paths = pass_inputs.paths_written(target, one.host)
        for path in named:
            if any(pass_inputs.is_same_place(path, written) for written in one.paths):
                verb = {"skipped": "would have written", "changed": "wrote"}.get(one.status, "manages")
                yield (
                    one,
                    f"{verb} {path}" if path in one.paths else f"{verb} a path that belongs with {path}",
                )
                break


def _suspects(request: Request, one: Pass, step: TrailStep, message: str) -> list[tuple[float, Suspect]]:
    with passes_of(request).as_of(one) as target:
        item, outcome = target.item_in_focus(one.host), target.outcome(one.host)
        inputs = pass_inputs.inputs_of(target, one.host, item)
        if inputs is None or outcome is None:
            return []
        data = outcome.items[item].data if item is not None and item < len(outcome.items) else outcome.data
        # Judged as if this task had failed with the later one's message.
        judged = {"msg": message, **{key: data[key] for key in ("false_condition",) if key in data}}
        used = suspects.variables_used(
            Why(target, request.secrets, request.encoder), inputs, "failed", judged
        )
    found = []
    for each in used:
        row = each.row
        if one.status == "skipped":
            counts = "when" in row["used_in"] or "in the condition" in (row["suspect"] or "")
        else:
            counts = row["defined"] and "problem" not in row
        if counts and row["level"] not in ("magic", "facts") and (row["suspect"] or step["links"]):
            why = row["suspect"] or f"went into the task that {step['links'][0]}"
            suspect = cast(Suspect, {**row, "suspect": why, "number": step["number"], "task": step["task"]})
            _note_edit(request, one, each, suspect)
            found.append((each.rank + (_LINKED if step["links"] else _RECENT), suspect))
    return found


def _note_edit(request: Request, one: Pass, used: Used, suspect: Suspect) -> None:
    """In the present, a value that has been edited since shows beside the old one."""
    if request.viewed or not request.edits.version or used.path[0] in ("hostvars", "vars"):
        return
    with passes_of(request).as_of(one, with_later_edits=True) as target:
        scope = target.scope(one.host, target.item_in_focus(one.host), accepted=False)
        if differ(
            paths.find(scope.variables, used.path[:1]), paths.find(used.scope.variables, used.path[:1])
        ):
            now = Why(target, request.secrets, request.encoder).brief(scope, used.path)
            suspect["was"] = {"defined": suspect["defined"], **templated(suspect)}
            suspect.update(cast(Suspect, variable_of(now)))
