"""From a key to its painted frame, on a real terminal."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.processes import Seconds, Terminal
from benchmarks.projects import ARGS, VARIABLE, Project
from playscope_engine.api.protocol import QUIT_CODE

_QUIET_SECONDS = 0.2


@contextmanager
def at_first_stop(project: Project) -> Iterator[Terminal]:
    with Terminal(project, ["playscope", *ARGS]) as terminal:
        terminal.see(f"Layers · {project.hosts[0]}")
        terminal.settle(5 * _QUIET_SECONDS)
        yield terminal
        terminal.press("qy")
        terminal.finish(QUIT_CODE)


def press_keys(terminal: Terminal, project: Project) -> dict[str, Seconds]:
    """The seconds for each kind of key. The screen ends as it began."""
    first, second = project.hosts[:2]
    seconds = {"`j`, the cursor": _paint(terminal, "j", "▌")}
    _paint(terminal, "k", "▌")
    seconds["`>`, the next host"] = _paint(terminal, ">", f"Layers · {second}")
    _paint(terminal, "<", f"Layers · {first}")
    _paint(terminal, f"/{VARIABLE}", VARIABLE)
    seconds["a letter of a filter"] = _paint(terminal, "z", "No variable matches")
    seconds["Escape from the filter"] = _paint(terminal, "\x1b[27u", "magic variables")
    return seconds


def _paint(terminal: Terminal, keys: str, result: str) -> Seconds:
    """Up to the last output, since panes may be painted after the one that shows the result."""
    cpu, began = terminal.cpu_so_far(), terminal.press(keys)
    terminal.see(result)
    return Seconds(terminal.settle(_QUIET_SECONDS) - began, terminal.cpu_so_far() - cpu)
