"""The runner's private terminal, and its relay to the user's."""

from __future__ import annotations

import codecs
import os
import select
import termios
import threading
import tty
from collections.abc import Callable
from contextlib import suppress

from playscope.pacing import NAP_SECONDS, TRICKLE_BYTES
from playscope_engine.protocol import Json

_READ_BYTES = 65536
_READS_PER_DRAIN = 64


class PrivateTerminal:
    """A pty, read on a thread of its own. What the runner prints goes to `on_output`."""

    def __init__(self) -> None:
        self._master, self.runner_end = os.openpty()
        os.set_blocking(self._master, False)
        mode = termios.tcgetattr(self.runner_end)
        mode[tty.OFLAG] &= ~termios.ONLCR
        termios.tcsetattr(self.runner_end, termios.TCSANOW, mode)
        self.on_output: Callable[[str], None] = lambda text: None
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._lock = threading.RLock()
        self._wake_read, self._wake_write = os.pipe()
        self._closed = False
        self._thread = threading.Thread(target=self._pump, name="terminal", daemon=True)
        self.resize(80, 24)

    def start(self) -> None:
        self._thread.start()

    def type(self, keys: bytes) -> None:
        with self._lock, suppress(BlockingIOError):
            if not self._closed:
                os.write(self._master, keys)

    def resize(self, columns: int, rows: int) -> None:
        with self._lock:
            if not self._closed:
                termios.tcsetwinsize(self._master, (rows, columns))

    def before(self, event: Json) -> None:
        """Pass on what was printed before the engine sent this event."""
        self._drain()

    def close(self) -> None:
        self._drain()
        with self._lock:
            self._closed = True
        self._wake()
        if self._thread.ident:
            self._thread.join()
        for descriptor in (self._master, self.runner_end, self._wake_read, self._wake_write):
            os.close(descriptor)

    def _wake(self) -> None:
        os.write(self._wake_write, b".")

    def _pump(self) -> None:
        while not self._closed:
            self._wait()
            if self._drain() < TRICKLE_BYTES // 4:
                select.select([self._wake_read], [], [], NAP_SECONDS)

    def _wait(self, *others: int) -> list[int]:
        ready = select.select([self._master, self._wake_read, *others], [], [])[0]
        if self._wake_read in ready:
            os.read(self._wake_read, _READ_BYTES)
        return ready

    def _drain(self) -> int:
        with self._lock:
            chunks: list[bytes] = []
            with suppress(OSError):
                while len(chunks) < _READS_PER_DRAIN and (chunk := os.read(self._master, _READ_BYTES)):
                    chunks.append(chunk)
            if chunks:
                self._show(b"".join(chunks))
            return sum(map(len, chunks))

    def _show(self, output: bytes) -> None:
        self.on_output(self._decoder.decode(output))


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
                    keys = os.read(self._user, _READ_BYTES)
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
