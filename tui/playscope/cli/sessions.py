"""`playscope sessions`, and what a new run must hear of the others."""

from __future__ import annotations

from collections.abc import Collection

from playscope.client.discovery import list_sessions
from playscope.format.printing import print_json, warn
from playscope.format.text import label

_COLUMNS = ("name", "state", "clients", "playbook", "folder")


def show_sessions(as_json: bool) -> int:
    sessions, silent = list_sessions()
    for name in silent:
        warn(f"the session {name} does not answer; its process may be suspended")
    if as_json:
        print_json({"sessions": sessions})
    elif not sessions:
        print("There is no session.")
    else:
        rows = [[column.upper() for column in _COLUMNS]]
        rows += [[label(dict(session)[column]) for column in _COLUMNS] for session in sessions]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            print("  ".join(map(str.ljust, row, widths)).rstrip())
    return 0


def warnings_of_others(folder: str, states: Collection[str] = ("stopped", "running")) -> list[str]:
    return [
        f"The session {session['name']} is {'waiting' if session['state'] == 'stopped' else 'running'} in "
        f"this folder, and may act on the same hosts. `playscope attach {session['name']}` goes to it."
        for session in list_sessions()[0]
        if session["folder"] == folder and session["state"] in states
    ]
