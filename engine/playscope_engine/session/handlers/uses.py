"""`uses`."""

from __future__ import annotations

from playscope_engine.api.usage import USES, UsesAnswer
from playscope_engine.model import paths
from playscope_engine.session.registry import command
from playscope_engine.session.request import Request


@command(USES)
def _uses(request: Request) -> UsesAnswer:
    from playscope_engine.analysis.usage.uses import uses

    path, target, mask = paths.parse(request.text), request.target, request.encoder.text

    def work() -> UsesAnswer:
        answer = uses(target.project_files(), path)
        for task in answer["tasks"]:
            task["task"] = mask(task["task"])
        return {**answer, "name": paths.spell(path)}

    # Reading the project fills Ansible's caches and plugin paths, which a run must not see.
    return request.isolated(work)
