"""The lines that the UI and the engine exchange. docs/protocol.md lists the messages."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any, Literal

VERSION = 1
MAX_LINE_BYTES = 512 * 1024 * 1024
MASK = "********"
QUIT_CODE = 99

Json = dict[str, Any]
Mode = Literal["run", "static", "replay"]

_ENCODER = json.JSONEncoder(separators=(",", ":"))


class ProtocolError(Exception):
    """The other side sent something that is no message."""


class Refused(Exception):
    """The engine cannot start. The message is one line for the user."""


@dataclass
class Start:
    """What the engine is to do. It travels over the channel, so that no argument shows in `ps`."""

    mode: Mode = "run"
    args: list[str] = field(default_factory=list)
    stop_at_entry: bool = True
    no_stop: bool = False
    breaks: list[str] = field(default_factory=list)
    show_secrets: bool = False
    # Globs for the names of further variables and keys whose values are secret.
    secret_names: list[str] = field(default_factory=list)
    # A screen is attached: send progress, mask Ansible's output, and keep answering after the end.
    screen: bool = False
    # A descriptor of the terminal that the screen is on, to put right if the UI is killed.
    users_terminal: int | None = None
    # The file to write in a run, or to read in a replay.
    recording: str | None = None
    overwrite: bool = False
    crash_folder: str | None = None
    protocol: int = VERSION


def encode(message: Json) -> bytes:
    return _ENCODER.encode(message).encode() + b"\n"


def read_messages(stream: IO[bytes], limit: int = MAX_LINE_BYTES) -> Iterator[Json]:
    """Each message until the stream ends. A last line cut short by a dying sender is dropped."""
    while line := stream.readline(limit):
        if not line.endswith(b"\n"):
            if len(line) >= limit:
                raise ProtocolError(f"a message is longer than {limit} bytes")
            return
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            raise ProtocolError("a message is not JSON") from None
        if not isinstance(message, dict):
            raise ProtocolError("a message is not a JSON object")
        yield message
