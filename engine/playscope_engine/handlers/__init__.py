"""The commands and views that need no Ansible. Each module has a table of its handlers."""

from playscope_engine.ask import Handler
from playscope_engine.handlers import breakpoints, completion, editing, export, flow, panes, task, variables

COMMANDS: dict[str, Handler] = {
    **flow.COMMANDS,
    **breakpoints.COMMANDS,
    **variables.COMMANDS,
    **task.COMMANDS,
    **editing.COMMANDS,
    "export": export.export,
}
VIEWS: dict[str, Handler] = {**panes.VIEWS, "complete": completion.complete}
