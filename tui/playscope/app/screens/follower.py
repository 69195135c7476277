"""How the debugger's screen follows the engine: what each event and answer makes it fetch and show."""

from __future__ import annotations

import asyncio
import time
from typing import TYPE_CHECKING

from rich.text import Text

from playscope.app.link import PROGRESS
from playscope.app.screens.dialogs import PromptDialog, QuitDialog
from playscope.app.screens.ladder import Ladder
from playscope.app.screens.overlay import Overlay
from playscope.app.widgets.document import Paragraph, paragraphs_of
from playscope.app.widgets.transcript import differences
from playscope.format.answers import describe, describe_stop
from playscope.format.echo import echo_of
from playscope.format.text import label
from playscope_engine.api.commands import BY_NAME, parse
from playscope_engine.api.protocol import Json

if TYPE_CHECKING:
    from playscope.app.screens.debugger import DebuggerScreen

# While tasks run, the layers are fetched this often at most, and take at most this share of the time.
_LIVE_SECONDS = 2.0
_LIVE_SHARE = 0.02
_STUCK_SECONDS = 1.5
_GIVE_UP_SECONDS = 3.0
_ECHO_ROWS = 3
_BREAKPOINT_COMMANDS = ("break", "delete", "watch")


class Follower:
    def __init__(self, screen: DebuggerScreen) -> None:
        self._screen = screen
        self._leaving = False
        self._left = False
        # The kinds of the events that the state has taken, and the panes have not.
        self._unshown: set[str] = set()
        self._progressed = False
        self._next_live_look = 0.0

    def begin(self) -> None:
        self._screen.set_interval(1, self._tick)

    def end_run(self) -> None:
        """Leave once the run is over, and the commands typed before `q` have been answered."""
        commands, self._leaving = self._screen.commands, True
        if commands.waited > _STUCK_SECONDS:
            commands.interrupt()
        if commands.unanswered:
            self._screen.set_timer(_GIVE_UP_SECONDS, self._leave_if_stuck)
        if self._screen.state.live:
            self._screen.link.client.ends_run = True
            commands.submit("quit")
        self.queue_changed()

    def _leave_if_stuck(self) -> None:
        """Closing the client kills an engine that cannot even hear `quit`."""
        if self._screen.commands.waited >= _GIVE_UP_SECONDS and not self._left:
            self._left = True
            self._screen.leave()

    def queue_changed(self) -> None:
        screen = self._screen
        waiting = screen.commands.unanswered or (screen.commands.typed_ahead and not screen.state.moving)
        if self._leaving and not (self._left or screen.state.live or waiting):
            self._left = True
            # The engine then exits while the screen closes.
            screen.link.client.hang_up()
            screen.leave()
        else:
            screen.redraw()

    def bug_found(self, error: BaseException) -> None:
        if isinstance(error, Exception):
            self._screen.app._handle_exception(error)

    def events_arrived(self, events: list[Json]) -> None:
        screen = self._screen
        for event in events:
            with screen.reporting_bugs():
                self._follow(event)
            with screen.reporting_bugs():
                screen.event_arrived(event)
        screen.commands.send_next()
        self._unshown.update(event["event"] for event in events)
        # Each frame takes CPU from the run, so mere progress waits for the next tick.
        if not (screen.state.moving and self._unshown <= PROGRESS):
            self._show_news()

    def _show_news(self) -> None:
        screen, kinds, self._unshown = self._screen, self._unshown, set()
        if kinds & {"output", "closed"}:
            screen.output.invalidate()
        if kinds & {"started", "finished", "progress", "play"}:
            screen.hosts.invalidate()
            self._progressed = self._progressed or bool(kinds & {"started", "finished"})
        self.queue_changed()

    def _follow(self, event: Json) -> None:
        screen = self._screen
        match event["event"]:
            case "stop":
                self._stopped(event["stop"])
            case "exit":
                self._ended()
            case "command" if event["client"] != screen.state.client:
                screen.tell(f"{event['client']}: {event['line']}", "cyan", keep=True)
                screen.why.show_task()
                screen.link.spawn(self._list_hosts_and_breakpoints())
            case "control" if screen.state.watching:
                self._close(PromptDialog)
            case "focus" | "edits":
                if not screen.state.secrets_shown:
                    screen.transcript.drop_revealed()
                self._refresh()
            case "prompt" if (
                event is screen.state.prompt and event["seconds"] is None and not screen.state.watching
            ):
                self._prompted()
            case "answered":
                self._close(PromptDialog)
            case "terminal_wanted" | "terminal_output" | "terminal_released":
                screen.handover.follow(event)
            case "notice" | "refused":
                screen.tell(event.get("text") or event["error"], "yellow", keep=True)

    def _prompted(self) -> None:
        screen = self._screen
        self._close(PromptDialog)
        screen.drop_typed_ahead("Ansible")
        # The rest of a half-typed command must not become the answer.
        if not screen.typing:
            screen.ask_prompt()

    def _close(self, kind: type[Overlay[None]]) -> bool:
        top = self._screen.app.screen
        if isinstance(top, kind):
            top.close()
        return isinstance(top, kind)

    def _stopped(self, stop: Json) -> None:
        screen = self._screen
        screen.transcript.add(paragraphs_of(describe_stop(stop)))
        screen.source.follow_task()
        screen.why.show_task()
        self._refresh()
        screen.link.spawn(self._list_hosts_and_breakpoints())
        if screen.state.failing:
            screen.focus_pane("why")
        elif stop["when"] == "after" and not screen.result.in_view:
            screen.show_pane("why")
        elif stop["when"] == "before" and screen.pane_name == "why" and not screen.source.in_view:
            screen.show_pane("source")
        if screen.state.failing:
            screen.link.spawn(self._reveal_suspect())

    def _ended(self) -> None:
        screen = self._screen
        self._close(PromptDialog)
        # The user wanted to leave, and there is no run left to ask about.
        self._leaving = self._close(QuitDialog) or self._leaving
        if self._leaving:
            return
        screen.why.show_task()
        if screen.state.mode == "run" or not screen.state.loaded:
            screen.show_pane("output")
        if screen.state.loaded:
            self._refresh()
            screen.link.spawn(self._list_hosts_and_breakpoints())
        else:
            screen.focus_pane("output")
            screen.deck.maximised = "output"

    def _refresh(self) -> None:
        screen = self._screen
        for pane in (screen.why, screen.layer_tree, screen.source, screen.tasks, screen.result, screen.args):
            pane.invalidate()
        screen.hosts.invalidate()

    async def _reveal_suspect(self) -> None:
        screen = self._screen
        if screen.why.fetching:
            await asyncio.wait([screen.why.fetching])
        if suspect := screen.why.suspect:
            screen.layer_tree.reveal(suspect)

    async def _list_hosts_and_breakpoints(self) -> None:
        screen = self._screen
        state = screen.state
        moves, answer = state.moves, await screen.link.look("hosts")
        if answer["ok"] and moves == state.moves and not state.moving:
            state.list_hosts(answer["hosts"])
            screen.hosts.invalidate()
        if state.mode in BY_NAME["breakpoints"].modes:
            state.breakpoints = (await screen.link.look("breakpoints")).get("breakpoints", [])
            screen.source.repaint()
            screen.tasks.repaint()

    def _tick(self) -> None:
        screen = self._screen
        screen.link.catch_up()
        if screen.state.moving:
            self._show_news()
            screen.hosts.repaint()
            screen.why.show_progress()
            if self._progressed and time.monotonic() >= self._next_live_look:
                self._progressed, self._next_live_look = False, float("inf")
                screen.link.spawn(self._look_while_running())
        elif screen.commands.unanswered:
            screen.redraw()

    async def _look_while_running(self) -> None:
        screen = self._screen
        began = time.monotonic()
        panes = (screen.layer_tree, screen.tasks, screen.source)
        try:
            for pane in panes:
                pane.invalidate()
            if fetching := [pane.fetching for pane in panes if pane.fetching]:
                await asyncio.wait(fetching)
        finally:
            took = time.monotonic() - began
            self._next_live_look = began + max(_LIVE_SECONDS, min(took / _LIVE_SHARE, took + 5))

    def command_answered(self, line: str, name: str, answer: Json) -> None:
        screen = self._screen
        echo = echo_of(line, answer)
        if echo != line:
            screen.console.forget(line)
        asked = Text.assemble(("› ", "bold blue"), (label(echo[:1000]), "bold"))
        screen.console.say(asked)
        if answer["ok"] and self._shown_in_its_own_view(line, name, answer):
            screen.transcript.add([Paragraph(asked)])
        elif answer.get("differences") and not answer.get("warnings"):
            screen.transcript.add([Paragraph(asked), *differences(answer)])
            screen.show_pane("console")
        else:
            self._show_answer(asked, describe(name, answer), bool(answer.get("cut")))
        if answer.get("resumed") and screen.state.moving:
            screen.why.show_task()
            screen.hosts.invalidate()
        elif name in (*_BREAKPOINT_COMMANDS, "try"):
            screen.link.spawn(self._list_hosts_and_breakpoints())
        screen.answered(line, name, answer)
        if "detached" in answer:
            screen.leave()

    def _show_answer(self, asked: Text, told: Text, cut: bool) -> None:
        """A short answer goes beside the echo, and leaves the panes as they are."""
        screen = self._screen
        screen.transcript.add([Paragraph(asked), *(paragraphs_of(told, cut) if told else [])])
        gap = "\n" if "\n" in told.plain else "  "
        both, width = Text(gap).join([asked, told]), max(20, screen.app.size.width - 8)
        if sum(1 + len(line) // width for line in both.plain[:2000].split("\n")) <= _ECHO_ROWS:
            screen.console.say(both)
        else:
            screen.show_pane("console")

    def _shown_in_its_own_view(self, line: str, name: str, answer: Json) -> bool:
        screen = self._screen
        if name == "why":
            screen.why.follow(parse(line).text)
            screen.focus_pane("why")
        elif name == "explain":
            screen.why.show_task()
            screen.focus_pane("why")
        elif name in ("result", "args"):
            screen.show_pane(name)
        elif name == "ladder":
            screen.app.push_screen(Ladder(answer, screen.state.host, screen.app.size.width))
        else:
            return False
        return True
