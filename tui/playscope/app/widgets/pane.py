"""A pane: rows that fetch what they show, and only while somebody can see them."""

from __future__ import annotations

import asyncio
from typing import ClassVar

from playscope.app.connection import Connection
from playscope.app.widgets.rows import Rows
from playscope.format.text import label
from playscope_engine.api.errors import CommandError


class Pane(Rows):
    HELP: ClassVar[str]
    # The events after which it fetches again.
    STALE_AFTER: ClassVar[frozenset[str]] = frozenset({"stop", "exit", "focus", "edits"})
    # Whether `/` narrows this pane, where it would else narrow the layers.
    FILTERS: ClassVar[bool] = False
    # Whether the caption is worth a row of a small terminal.
    NEEDS_CAPTION: ClassVar[bool] = False

    def __init__(self, name: str, connection: Connection) -> None:
        super().__init__(name)
        self.add_class("pane")
        self.connection = connection
        self.state = connection.state
        self.filter = ""
        self.in_view = False
        self.fetching: asyncio.Task[None] | None = None
        self._stale = True

    @property
    def caption(self) -> str:
        """What follows the pane's name in its frame."""
        return ""

    async def fetch(self) -> None:
        """Ask the engine, and show the answer."""

    def refused(self, reason: str) -> None:
        """The engine would not answer `fetch`."""

    def invalidate(self) -> None:
        self._stale = True
        self.catch_up()

    def catch_up(self) -> None:
        if self._stale and self.in_view and self.fetching is None:
            self.fetching = self.connection.spawn(self._fetch_until_fresh())

    def set_filter(self, text: str) -> None:
        self.filter = text
        self.invalidate()

    async def _fetch_until_fresh(self) -> None:
        try:
            while self._stale and self.in_view:
                self._stale = False
                try:
                    await self.fetch()
                except CommandError as error:
                    self.refused(label(str(error)))
        finally:
            self.fetching = None
        self.post_message(self.Moved())
