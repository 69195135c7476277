"""The user's terminal, while a program of the run has it. It knows the run by events and the client alone."""

from __future__ import annotations

import os
import re
import select
import termios
import threading
import time
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from playscope.host.pseudoterminal import in_foreground
from playscope.host.terminal import LINE_ENDS
from playscope_engine.api.events import Event

if TYPE_CHECKING:
    from playscope.client.client import Client

_TICK_SECONDS = 0.05
# After a question has ended in the middle of its answer, keys are dropped until a pause this long.
_TYPING_SECONDS = 1.5
_ESCAPE_KEY = b"\x1d"
# Our terminal adds a carriage return to each line feed, but not to an index.
_BARE_LINE_FEED, _INDEX = re.compile(r"(?<!\r)\n"), "\x1bD"
_SECOND_SCREEN = re.compile(r"\x1b\[\?1049([hl])")
_LEAVE_SECOND_SCREEN = "\x1b[m\x1b[?1l\x1b>\x1b[?1049l\x1b[?25h"


class Relay:
    """Sends the run every key while it asks something, and only then.

    At other times typed-ahead commands and Ctrl-C must reach us. With `on_escape`, Ctrl-] calls that, from
    another thread.
    """

    def __init__(self, client: Client, terminal: int, on_escape: Callable[[], object] | None = None) -> None:
        self._client = client
        self._user = terminal
        self._on_escape = on_escape
        # Noted early, because a `pause` leaves Ansible's standard output in raw mode. In the background,
        # though, the mode that we would see is the shell's.
        self._usual_mode: list[Any] | None = termios.tcgetattr(terminal) if in_foreground(terminal) else None
        self._keys: threading.Thread | None = None
        self._released = threading.Event()
        self._on_second_screen = False

    @property
    def is_lent(self) -> bool:
        return self._keys is not None

    def follow(self, event: Event) -> None:
        match event["event"]:
            case "terminal_wanted":
                # A timed pause needs no key, so it must not suspend a background job.
                if not event["optional"] or in_foreground(self._user):
                    self._lend()
                self._show(event["text"])
            case "terminal_output":
                self._show(event["text"])
            case "terminal_released":
                self.take_back()

    @contextmanager
    def without_echo(self) -> Iterator[None]:
        """A question may show a moment before we hear that it is one, and may ask for a password."""
        usual = self._usual_mode
        if usual is None or not in_foreground(self._user):
            yield
            return
        self._usual_mode = [*usual[: tty.LFLAG], usual[tty.LFLAG] & ~termios.ECHO, *usual[tty.LFLAG + 1 :]]
        try:
            self._restore_mode()
            yield
        finally:
            self._usual_mode = usual
            self._restore_mode()

    def _restore_mode(self) -> None:
        if self._usual_mode and not self.is_lent:
            with suppress(termios.error):
                termios.tcsetattr(self._user, termios.TCSANOW, self._usual_mode)

    def take_back(self) -> None:
        if self._keys is None:
            return
        self._released.set()
        try:
            self._keys.join()
        finally:
            self._keys = None
            if self._on_second_screen:
                self._show(_LEAVE_SECOND_SCREEN)
            self._restore_mode()

    def close(self) -> None:
        self.take_back()
        os.close(self._user)

    def _lend(self) -> None:
        with suppress(termios.error):
            # This suspends a background job until it is brought forward.
            termios.tcdrain(self._user)
            self._usual_mode = self._usual_mode or termios.tcgetattr(self._user)
            self._released.clear()
            keys = threading.Thread(target=self._forward_keys, name="keys", daemon=True)
            # The private terminal does the echoing and the editing, as the program has set it.
            mode = termios.tcgetattr(self._user)
            mode[tty.LFLAG] &= ~(termios.ECHO | termios.ICANON | termios.ISIG | termios.IEXTEN)
            mode[tty.IFLAG] &= ~(termios.ICRNL | termios.IXON)
            mode[tty.CC][termios.VMIN], mode[tty.CC][termios.VTIME] = 1, 0
            keys.start()
            self._keys = keys
            termios.tcsetattr(self._user, termios.TCSANOW, mode)

    def _forward_keys(self) -> None:
        typing_until, size = 0.0, None
        # An error or no keys means that the user's terminal is gone.
        with suppress(OSError):
            while not self._released.is_set() or time.monotonic() < typing_until:
                if size != (size := os.get_terminal_size(self._user)):
                    self._client.resize(*size)
                if not select.select([self._user], [], [], _TICK_SECONDS)[0]:
                    continue
                if self._released.is_set() and time.monotonic() >= typing_until:
                    return
                if not (keys := os.read(self._user, 4096)):
                    return
                if self._on_escape and keys == _ESCAPE_KEY:
                    self._on_escape()
                    return
                typing_until = 0.0 if keys.endswith(LINE_ENDS) else time.monotonic() + _TYPING_SECONDS
                if not self._released.is_set():
                    self._client.type(keys.decode(errors="surrogateescape"))

    def _show(self, text: str) -> None:
        for switch in _SECOND_SCREEN.findall(text):
            self._on_second_screen = switch == "h"
        with suppress(OSError), open(self._user, "wb", closefd=False) as terminal:
            terminal.write(_BARE_LINE_FEED.sub(_INDEX, text).encode())
