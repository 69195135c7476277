"""The scripts that `shell` runs on a host, and reading what they print.

Over `ssh -tt` a command has a terminal: it would start a pager, its two streams would be one, and its exit
code 255 would pass for a lost connection, which Ansible may retry. So it runs between pipes, and marked
lines bring its standard error and its exit code.
"""

from __future__ import annotations

import re
import secrets
import shlex
from collections.abc import Iterator

_LONGEST_LINE_BYTES = 1_000_000
# Cancelling hangs up the host's terminal, but `su` keeps that signal from what it runs.
_WATCH = (
    "watch=; if [ -t 0 ]; then "
    "{ { while read -r line; do :; done; kill 0; } <&4 >/dev/null 2>&1 & watch=$!; } 4<&0; fi"
)


class Script:
    def __init__(self) -> None:
        # `ps` shows the script, so there the mark is never followed by its colon.
        self.mark = f"playscope-{secrets.token_hex(8)}"
        self.start = re.compile(rf"{self.mark}:start(\r*\n)".encode())
        self.exit_code: int | None = None
        self._error_line = re.compile(rf"{self.mark}:err (.*)\n".encode())
        self._unread = self._unfinished = b""

    def running(self, command: str, environment: str, executable: str) -> str:
        run = f"{environment} {executable} -c {shlex.quote(command)} </dev/null 2>&1 >&3 3>&-"
        marking = """while IFS= read -r line; do printf '%s\\n' "$mark:err $line"; done"""
        pipeline = f'{{ ( ({run}); echo "$mark:rc $?" ) | {marking}; }} 3>&1 | cat'
        return f'{self._announce()}; {_WATCH}; {pipeline}; [ -z "$watch" ] || kill "$watch"'

    def interactive(self, environment: str, executable: str) -> str:
        """A service's account, which `become` may name, often has no shell of its own."""
        choose = f'case "$SHELL" in ""|*/nologin|*/false) SHELL={shlex.quote(executable)};; esac'
        return f'{self._announce()}; {choose}; {environment} "$SHELL" -i 2>&1; true'

    def _announce(self) -> str:
        return f'mark={self.mark}; echo "$mark:start"'

    def read(self, printed: bytes, newline: bytes) -> Iterator[tuple[str, bytes]]:
        """Whole lines of `stdout` and `stderr`, since a secret in two pieces would escape masking."""
        lines, end, self._unread = (self._unread + printed).replace(newline, b"\n").rpartition(b"\n")
        for index, piece in enumerate(self._error_line.split(lines + end)):
            if index % 2:
                text, is_last, code = piece.partition(f"{self.mark}:rc ".encode())
                self.exit_code = int(code) if is_last else self.exit_code
                yield "stderr", text if is_last else text + b"\n"
            else:
                whole, end, self._unfinished = (self._unfinished + piece).rpartition(b"\n")
                yield "stdout", whole + end
        if len(self._unread) > _LONGEST_LINE_BYTES:
            yield "stdout", self.rest()

    def rest(self) -> bytes:
        """A last line without its end."""
        rest, self._unread, self._unfinished = self._unfinished + self._unread, b"", b""
        return rest
