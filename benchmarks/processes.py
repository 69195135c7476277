"""A program under measurement: on a real terminal, or as a JSON script on pipes."""

from __future__ import annotations

import fcntl
import json
import os
import pty
import re
import select
import subprocess
import sys
import tempfile
import termios
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from benchmarks.projects import Project
from playscope_engine.api.protocol import Json

_SIZE = (40, 120)
_PATIENCE_SECONDS = 120
_SAMPLE_SECONDS = 0.05
_ESCAPE = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]")


class WorkNotDone(Exception):
    """A measured program did not do its job, so its time means nothing."""


@dataclass(frozen=True)
class Seconds:
    wall: float
    cpu: float


@dataclass(frozen=True)
class Cost(Seconds):
    """Of a whole run: the CPU time of the process tree, and peak resident bytes."""

    controller_memory: int
    ui_memory: int

    @property
    def memory(self) -> int:
        return self.controller_memory + self.ui_memory


class _Measured:
    def __init__(self, project: Project, command: Sequence[str], **streams: Any) -> None:
        self._name = " ".join(command)
        self._has_ui = command[0] == "playscope" and not {"attach", "--headless", "wrap"} & set(command)
        self._peaks: dict[int, int] = {}
        self._ended = threading.Event()
        self.began = time.perf_counter()
        self._process = subprocess.Popen(
            [Path(sys.executable).parent / command[0], *command[1:]],
            cwd=project.root,
            env=project.env,
            start_new_session=True,
            **streams,
        )
        threading.Thread(target=self._sample_memory, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._ended.set()
        with self._process:
            self._process.terminate()

    @property
    def output(self) -> str:
        raise NotImplementedError

    def cpu_so_far(self) -> float:
        """Of the UI, its host and the controller, without workers."""
        threads = (
            file for pid in list(self._peaks) for file in Path(f"/proc/{pid}").glob("task/*/schedstat")
        )
        return sum(int(file.read_text().split()[0]) for file in threads) / 1e9

    def require(self, condition: object, what: str) -> None:
        if not condition:
            raise WorkNotDone(f"`{self._name}`: expected {what}. Its output ends:\n{self.output[-2000:]}")

    def _reap(self, code: int) -> Cost:
        _, status, usage = os.wait4(self._process.pid, 0)
        wall = time.perf_counter() - self.began
        self._ended.set()
        found = self._process.returncode = os.waitstatus_to_exitcode(status)
        self.require(found == code, f"exit code {code}, not {found}")
        self.require(len(self._peaks) > self._has_ui, "to read the memory of each process")
        *ui, controller = self._peaks.values()
        return Cost(wall, usage.ru_utime + usage.ru_stime, controller, sum(ui))

    def _sample_memory(self) -> None:
        """The kernel keeps each peak, but only while the process lives. `wait4` has just the tree's."""
        while not self._ended.wait(_SAMPLE_SECONDS):
            with suppress(OSError):
                for pid in self._down_to_controller():
                    if peak := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()):
                        self._peaks[pid] = int(peak[1]) * 1024

    def _down_to_controller(self) -> Iterator[int]:
        """The UI, the session's host if that is a process of its own, and the controller."""
        yield (pid := self._process.pid)
        while self._has_ui and b"playscope_engine" not in Path(f"/proc/{pid}/cmdline").read_bytes():
            children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
            if not children:
                return
            yield (pid := int(children[0]))


class Terminal(_Measured):
    def __init__(self, project: Project, command: Sequence[str]) -> None:
        self._terminal, theirs = pty.openpty()
        self._printed = bytearray()
        self._seen = 0
        termios.tcsetwinsize(theirs, _SIZE)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        super().__init__(project, command, preexec_fn=_adopt_terminal, **streams)
        os.close(theirs)

    def __exit__(self, *error: object) -> None:
        os.close(self._terminal)
        super().__exit__(*error)

    @property
    def output(self) -> str:
        return _ESCAPE.sub(b"", self._printed).decode(errors="replace").replace("\r", "")

    def press(self, keys: str) -> float:
        """Returns the time. `see` then looks only at what is printed from now on."""
        self._seen = len(self._printed)
        now = time.perf_counter()
        os.write(self._terminal, keys.encode())
        return now

    def see(self, text: str, unless: str | None = None) -> float:
        """Wait until the text is printed, and return the time."""
        while text.encode() not in (fresh := _ESCAPE.sub(b"", self._printed[self._seen :])):
            self.require(unless is None or unless.encode() not in fresh, f"{text!r}, not {unless!r}")
            # The text may straddle two reads.
            self._seen = max(self._seen, len(self._printed) - 1024)
            self.require(self._read(_PATIENCE_SECONDS), f"to see {text!r}")
        return time.perf_counter()

    def settle(self, quiet: float) -> float:
        """Wait until nothing is printed for `quiet` seconds, and return the time of the last output."""
        last = time.perf_counter()
        while self._read(quiet):
            last = time.perf_counter()
        return last

    def finish(self, code: int = 0) -> Cost:
        last = self.settle(_PATIENCE_SECONDS)
        self.require(time.perf_counter() - last < _PATIENCE_SECONDS, "it to end")
        return self._reap(code)

    def _read(self, seconds: float) -> bool:
        # Reading a terminal that every process has closed is an error.
        with suppress(OSError):
            if select.select([self._terminal], [], [], seconds)[0]:
                self._printed += (chunk := os.read(self._terminal, 1 << 16))
                return bool(chunk)
        return False


class Script(_Measured):
    """playscope with `--json --script -`. It has reached its first stop when this returns."""

    def __init__(self, project: Project, arguments: Sequence[str]) -> None:
        self._errors = tempfile.TemporaryFile("a+", errors="replace")  # noqa: SIM115
        command = ["playscope", *arguments, "--json", "--script", "-"]
        super().__init__(project, command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._errors)
        self.require("stop" in self._read(), "a first stop")

    def __exit__(self, *error: object) -> None:
        super().__exit__(*error)
        self._errors.close()

    @property
    def output(self) -> str:
        self._errors.seek(0)
        return self._errors.read()

    def ask(self, line: str) -> Json:
        assert self._process.stdin
        os.write(self._process.stdin.fileno(), f"{line}\n".encode())
        answer = self._read()
        self.require(answer["ok"], f"an answer to `{line}`, not: {answer.get('error')}")
        return answer

    def finish(self, code: int = 0) -> Cost:
        assert self._process.stdin
        self._process.stdin.close()
        self.require("exit" in self._read(), "the exit object")
        return self._reap(code)

    def _read(self) -> Json:
        assert self._process.stdout
        self.require(line := self._process.stdout.readline(), "a line of JSON")
        answer: Json = json.loads(line)
        return answer


def _adopt_terminal() -> None:
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
