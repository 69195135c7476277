"""The words of the header and footer: where the run is, its state, and what to do next."""

from __future__ import annotations

import time

from rich.text import Text

from playscope.app.command_queue import CommandQueue
from playscope.app.keys import ACTION_NAMED, Keymap
from playscope.app.widgets.bars import FooterKey
from playscope.app.widgets.marks import duration, path_end
from playscope.app.widgets.selection import Selection
from playscope.client.state import RunState, Task
from playscope.format.text import counted, label, some
from playscope_engine.api.events import StopReport

# The state's word, its colour, a detail, and advice: actions with what each does.
_Situation = tuple[str, str, str, list[tuple[str, str]]]
_REASONS = {
    "breakpoint": "a breakpoint",
    "rewind": "rewound",
    "pause": "paused",
    "watch": "a watched variable changes",
    "debugger": "the debugger keyword asked",
}
_STEPS = {
    "rewind": "rewinds to what used your edit",
    "restart": "restarts with the changed files",
    "shell": "looks at the host",
}


def _advised(state: RunState) -> str | None:
    step = state.advice.step if state.live and state.stopped and not state.prompt else None
    return step if step and step in ACTION_NAMED and ACTION_NAMED[step].is_offered(state) else None


def crumbs(state: RunState, width: int) -> tuple[Text, Text]:
    """Playbook, play and task, then the focus. The task is the last to give way."""
    facts = [Text(counted(state.edits, "edit"), "yellow")] if state.edits else []
    if state.watching and state.live:
        facts.append(Text("WATCHING", "bold magenta"))
    if state.session:
        facts.append(Text(f"session {path_end(label(state.session), width // 5)}", "dim"))
    if state.secrets_shown:
        facts.append(Text("secrets shown", "bold red"))
    if state.host:
        item = "" if state.item is None else f" item {state.item}"
        facts.append(Text(f"◆ {path_end(label(state.host), width // 4)}{item}", "blue"))
    right = Text("  ").join(facts)
    task = state.task if state.is_at_task else Task()
    name = Text.assemble(
        (f"{label(task.role)} : " if task.role else "", "magenta"), (label(task.name or ""), "bold")
    )
    parts = [part for part in (Text(label(state.playbook)), Text(label(state.play)), name) if part]
    while len(parts) > 1 and sum(part.cell_len + 3 for part in parts) + right.cell_len > width:
        del parts[0]
    return Text.assemble((" › ", "dim")).join(parts) or Text("playscope", "bold"), right


def situation(state: RunState, commands: CommandQueue, keys: Keymap, width: int) -> tuple[Text, Text]:
    """The state with what there is to know of it, and what to do next."""
    word, colour, detail, advice = _describe(state)
    if commands.unanswered and commands.is_slow:
        word, colour, detail = "WORKING", "blue", f"on {commands.unanswered.name}"
        advice = [("pause", "abandons it")]
    elif commands.typed_ahead and state.moving and not state.prompt:
        detail, advice = (
            f"at the next stop: {some(commands.typed_ahead, 4)}",
            [("pause", "drops that and pauses")],
        )
    elif step := _advised(state):
        advice = [(step, _STEPS[step]), *advice]
    if state.watching and state.live and not commands.is_slow:
        advice = [("control", "takes it")] * state.may_control
        holder = f"{label(state.controller or 'nobody')} has control"
        detail = f"{detail} · {holder}" if detail else holder
    hints = [
        Text.assemble((keys.label(action), "bold"), f" {what}")
        for action, what in advice
        if keys.label(action)
    ]
    left = Text.assemble((f" {word} ", f"bold reverse {colour}"), f" {detail}")
    while len(hints) > 1 and left.cell_len + sum(hint.cell_len + 3 for hint in hints) > width:
        hints.pop()
    return left, Text.assemble((" · ", "dim")).join(hints)


def _describe(state: RunState) -> _Situation:
    if state.prompt and state.prompt["seconds"] is not None:
        left = duration(state.prompt["seconds"] + state.prompted_at - time.monotonic() + 0.5)
        return "WAITING", "yellow", f"the play pauses for {left} more", [("pause", "stops after it")]
    if state.prompt:
        return "WAITING", "yellow", "Ansible asks a question", [("answer", "to answer it")]
    if state.past:
        return _past(state, state.past)
    if state.phase == "starting":
        what = "the recording" if state.mode == "replay" else "the inventory and playbook"
        return "STARTING", "blue", f"loading {what}", [("quit", "leaves")]
    if state.phase == "ended":
        return _ended(state)
    if state.mode == "static":
        return (
            "INSPECT",
            "cyan",
            "nothing runs",
            [("show-tasks", "choose a task"), ("show-hosts", "a host"), ("why", "why")],
        )
    if state.phase == "running":
        return "RUNNING", "blue", _progress(state), [("pause", "pauses")]
    assert state.stop is not None
    if state.mode == "replay":
        detail = ", ".join(filter(None, (f"{state.phase} this task", state.stop["status"])))
        advice = [("step", "forward"), ("back", "back"), ("continue", "to a failure")]
        return "REPLAY", "red" if state.failing else "cyan", detail, advice
    return _stopped(state, state.stop)


def _past(state: RunState, past: StopReport) -> _Situation:
    present = f"waits at {label(state.stop['task'])}" if state.stopped and state.stop else "has ended"
    detail = f"this task as it was: {past['status'] or 'not run on this host'} · the run {present}"
    rewind = [("rewind", "runs again from here")] * state.live
    return "PAST", "magenta", detail, [("now", "returns"), *rewind, ("back", "further back")]


def _stopped(state: RunState, stop: StopReport) -> _Situation:
    failing = state.failing
    hosts, reason = counted(len(state.hosts), "host"), _REASONS.get(stop["reason"])
    if failing:
        word = "UNREACHABLE" if {stop["statuses"][host] for host in failing} == {"unreachable"} else "FAILED"
        advice = [("pop", "pops a definition"), ("set", "sets one"), ("redo", "redoes")]
        return word, "red", f"on {len(failing):,} of {hosts}", advice
    if state.phase == "before":
        advice = [("continue", "continues"), ("step", "steps")]
        detail = "before the first task" if stop["reason"] == "entry" else "before this task"
        return "STOPPED", "cyan", f"{detail} ({reason})" if reason else detail, advice
    statuses = list(stop["statuses"].values())
    tally = ", ".join(f"{statuses.count(status):,} {status}" for status in dict.fromkeys(statuses))
    lead = "after the redo" if stop["reason"] == "redo" else reason or "after this task"
    return "STOPPED", "green", f"{lead}: {tally}", [("continue", "accepts and continues")]


def _progress(state: RunState) -> str:
    busy = state.busy
    if not busy:
        return ""
    longest = busy[0]
    detail = (
        f"{label(longest.name)} busy {duration(time.monotonic() - longest.since)}"
        if longest.since
        else "busy"
    )
    if len(busy) > 1:
        detail += f", and {len(busy) - 1:,} more"
    news = next((host for host in busy if host.progress), None)
    return f"{detail} · {label(news.progress)}" if news else detail


def _ended(state: RunState) -> _Situation:
    code = state.exit["code"] if state.exit else None
    if not state.loaded and code:
        return (
            "ERROR",
            "red",
            f"nothing could be loaded (code {code})",
            [("quit", "leaves, and keeps the message")],
        )
    detail = f"with code {code}" + ("" if state.closed else "; layers and results can still be read")
    advice = [("back", "back")] * (state.mode == "replay") + [("quit", "leaves")]
    return "ENDED", "red" if code else "green", detail, advice


# Offered only where there is room to spare.
_LAST = ("copy", "whynot")


def offered_keys(state: RunState, selection: Selection, keys: Keymap) -> list[FooterKey]:
    """The footer's actions with their keys and words, the most useful first."""
    running, here = _run_actions(state), [name for name in selection.actions if name not in _LAST]
    if step := _advised(state):
        running = [step, *(name for name in running if name != step)]
    names = [*running[:2], *here[:4], *running[2:], "filter", *here[4:]]
    names += [name for name in _LAST if name in selection.actions]
    if state.session and state.live and not state.watching:
        names.insert(names.index("filter") + 1, "detach")
    words = {"pop": "restore"} if selection.state == "popped" else {}
    offered = [
        (name, keys.label(name), words.get(name, name))
        for name in names
        if ACTION_NAMED[name].is_offered(state) and keys.label(name)
    ]
    # Enter stands in for the action that it does here.
    does = selection.command.split()[0] if selection.command else selection.enter
    if does and (does not in ACTION_NAMED or ACTION_NAMED[does].is_offered(state)):
        offered = [entry for entry in offered if entry[0] != does]
        offered.insert(min(2, len(running)) if state.mode != "static" else 0, ("enter", "Enter", does))
    return offered


def _run_actions(state: RunState) -> list[str]:
    if state.past:
        return ["now", *["rewind"] * state.live, "back"]
    if state.watching and state.live:
        return ["control", "detach"]
    if state.question:
        return ["answer"]
    if state.moving:
        return ["pause", "cancel"] if state.live else []
    if state.mode == "replay":
        return ["step", "back", "continue"]
    if state.phase == "before":
        return ["continue", "step", "after", "next", "try", "skip"]
    if state.phase == "after":
        return ["redo", "continue", "ignore", "step"] if state.failing else ["continue", "step", "redo"]
    return []
