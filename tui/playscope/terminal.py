"""The runner's private terminal."""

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

READ_BYTES = 65536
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
            os.read(self._wake_read, READ_BYTES)
        return ready

    def _drain(self) -> int:
        with self._lock:
            chunks: list[bytes] = []
            with suppress(OSError):
                while len(chunks) < _READS_PER_DRAIN and (chunk := os.read(self._master, READ_BYTES)):
                    chunks.append(chunk)
            if chunks:
                self._show(b"".join(chunks))
            return sum(map(len, chunks))

    def _show(self, output: bytes) -> None:
        self.on_output(self._decoder.decode(output))
