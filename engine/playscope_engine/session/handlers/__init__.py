"""The commands and views that need no Ansible."""

from playscope_engine.session.handlers import (
    breakpoints,
    completion,
    editing,
    explain,
    export,
    flow,
    panes,
    popping,
    sharing,
    task,
    timeline,
    uses,
    variables,
    whynot,
)

MODULES = (
    breakpoints,
    completion,
    editing,
    explain,
    export,
    flow,
    panes,
    popping,
    sharing,
    task,
    timeline,
    uses,
    variables,
    whynot,
)
