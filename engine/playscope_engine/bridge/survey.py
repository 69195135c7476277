"""What the whole project has for a name that is undefined in one scope."""

from __future__ import annotations

from typing import TYPE_CHECKING

from playscope_engine.paths import Path
from playscope_engine.target import Survey

if TYPE_CHECKING:
    from playscope_engine.bridge.project import ProjectTarget


def survey(target: ProjectTarget, host: str, path: Path) -> Survey:
    return Survey()
