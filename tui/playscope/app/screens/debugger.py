"""The debugger: panes, console and bars around one client."""

from __future__ import annotations

import asyncio
from functools import partial
from typing import TYPE_CHECKING, ClassVar, cast

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.widget import Widget
from textual.widgets import Input, Static

from playscope.app.command_queue import CommandQueue
from playscope.app.keyboard import KeyScreen
from playscope.app.keys import Keymap
from playscope.app.link import Link
from playscope.app.screens.actions import Actions
from playscope.app.screens.dialogs import PromptDialog, QuitDialog
from playscope.app.screens.follower import Follower
from playscope.app.screens.handover import Handover
from playscope.app.screens.typist import Typist
from playscope.app.widgets import status
from playscope.app.widgets.answer import ArgsPane, ResultPane
from playscope.app.widgets.arrangement import EXTRA, is_compact
from playscope.app.widgets.bars import Bar, KeyBar
from playscope.app.widgets.console import Console
from playscope.app.widgets.deck import Deck
from playscope.app.widgets.document import Paragraph
from playscope.app.widgets.hosts import HostsPane
from playscope.app.widgets.layers import LayersPane
from playscope.app.widgets.output import OutputPane
from playscope.app.widgets.pane import Pane
from playscope.app.widgets.rows import Rows
from playscope.app.widgets.source import SourcePane
from playscope.app.widgets.tasks import TasksPane
from playscope.app.widgets.transcript import TranscriptPane
from playscope.app.widgets.why import WhyPane
from playscope.client.client import Client
from playscope.format.text import label
from playscope_engine.api.commands import command_of
from playscope_engine.api.protocol import Json

if TYPE_CHECKING:
    from playscope.app.app import PlayscopeApp

# An action, its key and a word for it.
FooterKey = tuple[str, str, str]


class DebuggerScreen(KeyScreen[None]):
    """It owns the client, and closes it when it is removed. Subclasses override the methods marked Hook."""

    EXTRA_ROWS: ClassVar[int] = 7

    def __init__(self, client: Client) -> None:
        super().__init__()
        self.keys: Keymap = cast("PlayscopeApp", self.app).config.keymap
        self._follower = Follower(self)
        self.link = link = Link(client, self._follower)
        self.commands = CommandQueue(link, self._follower)
        self.state = link.state
        self.hosts, self.tasks, self.source = HostsPane(link), TasksPane(link), SourcePane(link)
        self.why, self.result, self.args = WhyPane(link), ResultPane("result", link), ArgsPane("args", link)
        self.output, self.transcript, self.layer_tree = (
            OutputPane(link),
            TranscriptPane(link),
            LayersPane(link),
        )
        self.console = Console(link)
        self.deck: Deck
        self.pane_name = "layers"
        self.typist = Typist(self)
        self.handover = Handover(self)
        self._actions = Actions(self)
        self._crumbs, self._situation, self._footer = Bar("crumbs"), Bar("situation"), KeyBar("footer")
        self._notes = Static(id="notes")
        self._noted: list[str] = []
        # When the key in hand was pressed, which may be a while ago.
        self._key_time: float | None = None

    def extra_pane(self) -> Widget | None:
        """Hook: one more pane, in view at every size with at least `EXTRA_ROWS` rows where there is room."""
        return None

    def event_arrived(self, event: Json) -> None:
        """Hook: each event of the engine, in order, once `state` has taken it."""

    def answered(self, line: str, name: str, answer: Json) -> None:
        """Hook: the answer to each command of the user's. `name` is the command's, and not an alias."""

    def leave(self) -> None:
        """Hook: the user has quit, and the run is over."""
        self.app.exit()

    def run_command(self, line: str) -> None:
        """Hook: every key's and every typed command comes through here before it is sent."""
        command = command_of(line)
        if command and command.name == "quit":
            self.request_quit()
        else:
            self.commands.submit(line, self._key_time)

    def request_quit(self) -> None:
        """Hook: `q`. Asks first while the run is live."""
        if not self.state.live:
            self._follower.end_run()
            return
        if self.state.watching:
            self.run_command("detach")
            return
        dialog = QuitDialog(self._follower.end_run)
        self.app.push_screen(dialog)
        self.link.spawn(dialog.fetch_warnings(self.link))

    def footer_keys(self) -> list[FooterKey]:
        """Hook: the keys on the footer's left, the most useful first. A click on one calls `perform`."""
        if self.typing:
            completing = [("tab", "Tab", "complete"), ("up", "↑", "recall")]
            return (
                [("enter", "Enter", "keep")]
                if self.console.filtering
                else [("enter", "Enter", "run"), *completing]
            )
        return status.offered_keys(self.state, self._actions.target, self.keys)

    def footer_ends(self) -> list[FooterKey]:
        """Hook: the keys on the footer's right, which always show."""
        if self.typing:
            return [("escape", "Esc", "leave")]
        names = ["console", *["palette"] * (self.app.size.width >= 140), "help", "quit"]
        return [(name, self.keys.label(name), name) for name in names if self.keys.label(name)]

    def perform(self, action: str) -> None:
        """Hook: an action of the key table, by key, click, menu or palette."""
        self._actions.perform(action)

    def compose(self) -> ComposeResult:
        own = (self.hosts, self.tasks, self.source, self.why, self.result, self.args, self.output)
        panes: dict[str, Widget] = {str(pane.id): pane for pane in (*own, self.transcript, self.layer_tree)}
        if (extra := self.extra_pane()) is not None:
            panes[EXTRA] = extra.add_class("pane")
        self.deck = Deck(panes, self.state, self.keys, self.EXTRA_ROWS)
        yield from (self._crumbs, self._situation, self._notes, self.deck, self.console, self._footer)

    def on_mount(self) -> None:
        self.link.open()
        self._follower.begin()
        self.console.end()
        self.focus_pane(self.pane_name)

    async def on_unmount(self) -> None:
        self.link.stop_listening()
        await asyncio.to_thread(self.link.client.close)

    def on_resize(self) -> None:
        self.set_class(is_compact(self.app.size), "compact")
        self.deck.bring(self.pane_name)
        self.redraw()

    @property
    def pane(self) -> Widget:
        """The pane that has the focus, or will have it again after the console."""
        return self.deck.panes[self.pane_name]

    @property
    def typing(self) -> bool:
        """Whether the console line has the keys, for a command or a filter."""
        return self.has_class("typing")

    def focus_pane(self, name: str) -> None:
        self.pane_name = name
        self.deck.bring(name)
        if not self.typing:
            self.set_focus(self.pane, scroll_visible=False)
        self.redraw()

    def show_pane(self, name: str) -> None:
        """Bring a pane into view. It takes the focus only from a pane that it covers."""
        self.deck.bring(name)
        if not self.deck.in_view(self.pane_name):
            self.focus_pane(name)

    def show_variable(self, name: str) -> None:
        """Narrow the layers to a variable, and list its definitions."""
        self.layer_tree.set_filter(name)
        self.layer_tree.reveal(name)
        self.why.follow(name)
        self.show_pane("why")

    def visit(self, file: str, line: int) -> None:
        self.source.visit(file, line)
        self.focus_pane("source")

    def tell(self, sentence: str, style: str = "", keep: bool = False) -> None:
        """Say something over the console line, and with `keep` in the transcript too."""
        text = Text.assemble((label(sentence), style))
        self.console.say(text)
        if keep:
            self.transcript.add([Paragraph(text)])

    def redraw(self) -> None:
        """Bring the bars and frames up to date. What has not changed is not painted."""
        width = self.app.size.width
        self._crumbs.show(*status.crumbs(self.state, width - 2))
        self._situation.show(*status.situation(self.state, self.commands, self.keys, width - 2))
        self._footer.offer(self.footer_keys(), self.footer_ends(), width)
        notes = (self.state.stop.get("notes") or []) if self.state.stopped else []
        if notes != self._noted:
            self._noted, self._notes.display = notes, bool(notes)
            self._notes.update(Text("\n".join(f"Note: {label(note)}" for note in notes)))
        self.deck.settle()

    def drop_typed_ahead(self, asker: str) -> None:
        """Keys from just before a question may be its answer, typed early, and not commands at all."""
        if self.commands.drop_typed_ahead() | self.drop_held_keys():
            self.tell(f"What you typed ahead was dropped, because {asker} asks a question first.", "yellow")

    def ask_prompt(self) -> None:
        prompt = self.state.prompt
        if self.handover.is_wanted:
            self.handover.step_aside()
        elif prompt is None or prompt["seconds"] is not None:
            self.tell("Ansible is not asking anything.")
        else:
            self.app.push_screen(
                PromptDialog(prompt, partial(self._answer_prompt, prompt), self.request_quit)
            )

    def _answer_prompt(self, prompt: Json, text: str) -> None:
        # An answer to a question that is over would wait in the terminal for the next one.
        if prompt is self.state.prompt:
            self.link.client.type(f"{text}\n")

    def offer(self, event: events.Key | events.Paste) -> bool:
        # The next key is meant for the screen as this one leaves it, so it waits for the answers.
        self._key_time = event.time
        try:
            with self.link.watching_work(self.hold_keys):
                return super().offer(event)
        finally:
            self._key_time = None

    def take_key(self, key: str) -> bool:
        if self.typing:
            self.typist.take_key(key)
        elif not (self._take_movement(key) or self._take_action(key)):
            return False
        self.redraw()
        return True

    def _take_movement(self, key: str) -> bool:
        pane = self.pane
        if not isinstance(pane, Rows):
            return False
        taken = pane.take_key(key)
        if not taken and key in ("enter", "space"):
            self._actions.perform("enter")
            return True
        return taken

    def _take_action(self, key: str) -> bool:
        if key == "escape":
            self._escape()
        elif action := self.keys.action(key):
            self.perform(action)
        else:
            return False
        return True

    def take_paste(self, text: str) -> bool:
        if not self.typing:
            self.typist.begin_command()
        self.console.line.write(text)
        return True

    def _escape(self) -> None:
        filtered = [pane for pane in (self.pane, self.layer_tree) if isinstance(pane, Pane) and pane.filter]
        if self.deck.maximised:
            self.perform("maximise")
        elif filtered:
            filtered[0].set_filter("")
        elif self.pane_name not in ("layers", "why"):
            self.focus_pane("why" if self.state.failing else "layers")

    def on_input_changed(self, event: Input.Changed) -> None:
        pane = self.console.filtering
        if pane and pane.filter != self.console.line.value:
            pane.set_filter(self.console.line.value)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        """Follow a focus that the mouse moved."""
        if event.widget is not self.focused:
            return
        if event.widget is self.console.line:
            if not self.typing:
                self.typist.begin_command()
            return
        within = event.widget.ancestors_with_self
        self.pane_name = next(
            (name for name, pane in self.deck.panes.items() if pane in within), self.pane_name
        )
        if self.typing:
            self.typist.end()
        self.redraw()

    def on_rows_moved(self) -> None:
        self.redraw()

    def on_rows_chosen(self, event: Rows.Chosen) -> None:
        if event.menu:
            self.perform("menu")
        elif not self.typing:
            self.take_key("enter")

    def on_deck_tab_chosen(self, event: Deck.TabChosen) -> None:
        self.focus_pane(event.name)

    def on_key_bar_pressed(self, event: KeyBar.Pressed) -> None:
        if self.typing and event.action in ("enter", "tab", "up", "escape"):
            self.typist.take_key(event.action)
        else:
            self.perform(event.action)
        self.redraw()
