"""Where the answer to a user's command shows: beside its echo, in the transcript, or in a view of its own."""

from __future__ import annotations

from rich.text import Text

from playscope.app.screens.ladder import Ladder
from playscope.app.widgets.document import MAX_LINES, Paragraph, paragraphs_of
from playscope.app.widgets.transcript import differences
from playscope.app.workspace import Workspace
from playscope.format import adhoc
from playscope.format.answers import describe
from playscope.format.echo import echo_of
from playscope.format.text import label
from playscope_engine.api import answers
from playscope_engine.api.commands import parse
from playscope_engine.api.events import ShellOutput
from playscope_engine.api.requests import Answer

_ECHO_ROWS = 3


def show_answer(screen: Workspace, line: str, name: str, answer: Answer) -> None:
    screen.state.advice.answered(name, answer, screen.state.stop)
    echo = echo_of(line, answer)
    if echo != line:
        screen.console.forget(line)
    asked = Text.assemble(("› ", "bold blue"), (label(echo[:1000]), "bold"))
    screen.console.say(asked)
    diff = answers.DIFF.read(answer) if name == answers.DIFF.name else None
    if answer["ok"] and _shown_in_its_own_view(screen, line, name, answer):
        screen.transcript.add([Paragraph(asked)])
    elif diff and diff["differences"] and not diff.get("warnings"):
        screen.transcript.add([Paragraph(asked), *differences(diff)])
        screen.show_pane("console")
    else:
        _show_text(screen, asked, describe(name, answer), bool(answer.get("cut")))


def show_shell_output(screen: Workspace, event: ShellOutput) -> None:
    screen.transcript.add_output(paragraphs_of(adhoc.output(event, MAX_LINES)) or [Paragraph()])
    screen.show_pane("console")


def _show_text(screen: Workspace, asked: Text, told: Text, cut: bool) -> None:
    """A short answer goes beside the echo, and leaves the panes as they are."""
    screen.transcript.add_answer(Paragraph(asked), paragraphs_of(told, cut) if told else [])
    gap = "\n" if "\n" in told.plain else "  "
    both, width = Text(gap).join([asked, told]), max(20, screen.app.size.width - 8)
    if sum(1 + len(line) // width for line in both.plain[:2000].split("\n")) <= _ECHO_ROWS:
        screen.console.say(both)
    else:
        screen.show_pane("console")


def _shown_in_its_own_view(screen: Workspace, line: str, name: str, answer: Answer) -> bool:
    if name == "why" and not parse(line).options:
        screen.why.follow(parse(line).text)
        screen.focus_pane("why")
    elif name == "explain":
        screen.why.show_task()
        screen.focus_pane("why")
    elif name in ("goto", "back") and "stop" in answer:
        screen.show_pane("why")
    elif name in ("result", "args"):
        screen.show_pane(name)
    elif name == "ladder" and (ladder := answers.LADDER.read(answer)):
        screen.app.push_screen(Ladder(ladder, screen.state.host, screen.app.size.width))
    else:
        return False
    return True
