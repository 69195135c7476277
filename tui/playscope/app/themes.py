"""Themes. Text is styled with the 16 terminal colour names, and each theme says what those are."""

from __future__ import annotations

from rich.terminal_theme import TerminalTheme
from textual.color import Color
from textual.theme import Theme

DARK = Theme(
    name="dark",
    primary="#6cb2ff",
    secondary="#62d0d8",
    accent="#c9a2ff",
    warning="#f0c36a",
    error="#ff7b86",
    success="#86d48f",
    foreground="#dde3ee",
    background="#14171f",
    surface="#1b1f2a",
    panel="#252b39",
)
LIGHT = Theme(
    name="light",
    primary="#1558c0",
    secondary="#08707c",
    accent="#7a3bc4",
    warning="#8a5a00",
    error="#c01f33",
    success="#18722f",
    foreground="#1c2230",
    background="#fbfbfd",
    surface="#f1f3f7",
    panel="#e2e6ee",
    dark=False,
)
# It leaves the colours to the terminal, and so can do without them.
TERMINAL = "ansi-dark"


def opposite_of(theme: Theme) -> str:
    return (LIGHT if theme.dark else DARK).name


def palette_of(theme: Theme) -> TerminalTheme:
    fallback = DARK if theme.dark else LIGHT

    def colour(role: str) -> Color:
        return Color.parse((not theme.ansi and getattr(theme, role)) or getattr(fallback, role))

    paper, ink = colour("background"), colour("foreground")
    hues = [colour(role).rgb for role in ("error", "success", "warning", "primary", "accent", "secondary")]
    grey = paper.blend(ink, 0.55).rgb
    return TerminalTheme(paper.rgb, ink.rgb, [paper.rgb, *hues, ink.rgb], [grey, *hues, ink.rgb])
