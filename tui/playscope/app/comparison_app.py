"""The application behind `playscope compare` at a terminal."""

from __future__ import annotations

from playscope.app.app import PlayscopeApp
from playscope.app.screens.comparison import ComparisonScreen
from playscope.client.comparing import SideEngine
from playscope.format.printing import warn
from playscope_engine.api.comparison import Comparison


class ComparisonApp(PlayscopeApp):
    def __init__(self, found: Comparison, old: SideEngine, new: SideEngine) -> None:
        super().__init__()
        self._shown = found, old, new

    async def on_mount(self) -> None:
        await self.push_screen(ComparisonScreen(*self._shown))


def show_comparison(found: Comparison, old: SideEngine, new: SideEngine) -> None:
    app = ComparisonApp(found, old, new)
    app.run()
    for sentence in app.bugs.values():
        warn(sentence)
    if app.ended_by:
        raise SystemExit(128 + app.ended_by)
