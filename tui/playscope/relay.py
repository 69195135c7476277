"""The private terminal's relay to the user's, for Ansible's questions where there is no screen."""

from __future__ import annotations

import os
import termios
import tty
from contextlib import suppress

from playscope.terminal import READ_BYTES, PrivateTerminal
from playscope_engine.protocol import Json


class RelayedTerminal(PrivateTerminal):
    """Lends the user's keyboard to the runner while it asks something, and only then.

    At other times typed-ahead commands and Ctrl-C must reach us. Ansible's prompts are announced by
    events. Those of ssh or a vault script show as an unfinished line on the private terminal.
    """

    def __init__(self, users_terminal: int) -> None:
        super().__init__()
        self._user = users_terminal
        # Noted early, because a `pause` leaves Ansible's standard output in raw mode. In the background,
        # though, the mode that we would see is the shell's.
        self._usual_mode = termios.tcgetattr(users_terminal) if self._in_foreground() else None
        self._announced = False
        self._lent = False
        self._unfinished = False
        rows, columns = termios.tcgetwinsize(users_terminal)
        self.resize(columns, rows)
        if self._usual_mode:
            mode = termios.tcgetattr(self.runner_end)
            mode[tty.CC], mode[tty.IFLAG] = self._usual_mode[tty.CC], self._usual_mode[tty.IFLAG]
            termios.tcsetattr(self.runner_end, termios.TCSANOW, mode)

    def before(self, event: Json) -> None:
        with self._lock:
            self._drain()
            # A timed pause needs no key, so it must not suspend a background job.
            self._announced = event["event"] == "prompt" and (
                not event.get("seconds") or self._in_foreground()
            )
            # The next question may be showing already, and its answer must not be echoed.
            self._lend(self._announced or (event["event"] == "answered" and self._unfinished))

    def close(self) -> None:
        self.before({"event": "closed"})
        super().close()
        os.close(self._user)

    def _in_foreground(self) -> bool:
        with suppress(OSError):
            return os.tcgetpgrp(self._user) == os.getpgrp()
        return False

    def _lend(self, lent: bool) -> None:
        if lent == self._lent:
            return
        self._lent = lent
        with suppress(termios.error):
            if self._usual_mode is None:
                # This suspends a background job until it is brought forward.
                termios.tcdrain(self._user)
                self._usual_mode = termios.tcgetattr(self._user)
            mode = self._usual_mode
            if lent:
                # The private terminal does the echoing and the editing, as the runner has set it.
                mode = termios.tcgetattr(self._user)
                mode[tty.LFLAG] &= ~(termios.ECHO | termios.ICANON | termios.ISIG | termios.IEXTEN)
                mode[tty.CC][termios.VMIN], mode[tty.CC][termios.VTIME] = 1, 0
            termios.tcsetattr(self._user, termios.TCSANOW, mode)
        self._wake()

    def _wait(self, *others: int) -> list[int]:
        ready = super()._wait(*([self._user] if self._lent else []))
        with self._lock:
            if self._lent and self._user in ready:
                try:
                    keys = os.read(self._user, READ_BYTES)
                except BlockingIOError:
                    return ready
                except OSError:
                    keys = b""
                self.type(keys)
                # No keys means that the user's terminal is gone.
                self._lend(bool(keys))
        return ready

    def _show(self, output: bytes) -> None:
        self._unfinished = not output.endswith(b"\n")
        self._lend(self._announced or self._unfinished)
        with suppress(OSError):
            os.write(self._user, output)


def relay_to_user() -> RelayedTerminal | None:
    """None if we have no terminal."""
    try:
        return RelayedTerminal(os.open("/dev/tty", os.O_RDWR | os.O_NONBLOCK))
    except OSError:
        return None
