"""One pty, seen from its master, and our own terminal."""

from __future__ import annotations

import codecs
import os
import termios
import tty
from contextlib import suppress

READ_BYTES = 65536
_READS_AT_ONCE = 64


def users_terminal() -> int | None:
    """A new descriptor of our terminal, if we have one."""
    try:
        return os.open("/dev/tty", os.O_RDWR)
    except OSError:
        return None


def in_foreground(terminal: int) -> bool:
    with suppress(OSError):
        return os.tcgetpgrp(terminal) == os.getpgrp()
    return False


class Pty:
    def __init__(self) -> None:
        self.master, self.slave = os.openpty()
        os.set_blocking(self.master, False)
        self.name = os.ttyname(self.slave)
        self._probe = os.open(self.name, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def read(self) -> str:
        """What has been printed, without waiting."""
        chunks: list[bytes] = []
        with suppress(OSError):
            while len(chunks) < _READS_AT_ONCE and (chunk := os.read(self.master, READ_BYTES)):
                chunks.append(chunk)
        return self._decoder.decode(b"".join(chunks))

    def is_on(self, flag: int) -> bool:
        """Whether a local mode, such as `ECHO`, is set."""
        return bool(termios.tcgetattr(self.master)[tty.LFLAG] & flag)

    @property
    def has_reader(self) -> bool:
        """Whether a process waits in `read`. Linux then refuses a second reader, even of no bytes."""
        try:
            os.read(self._probe, 0)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def close(self) -> None:
        for descriptor in (self.master, self.slave, self._probe):
            os.close(descriptor)
