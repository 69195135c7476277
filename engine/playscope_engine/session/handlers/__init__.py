"""The commands and views that need no Ansible. Each module has a table of its handlers."""

from playscope_engine.session.handlers import (
    breakpoints,
    completion,
    editing,
    export,
    flow,
    panes,
    task,
    variables,
)
from playscope_engine.session.request import Handler

COMMANDS: dict[str, Handler] = {
    **flow.COMMANDS,
    **breakpoints.COMMANDS,
    **variables.COMMANDS,
    **task.COMMANDS,
    **editing.COMMANDS,
    "export": export.export,
}
VIEWS: dict[str, Handler] = {**panes.VIEWS, "complete": completion.complete}
