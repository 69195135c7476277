"""Measures what playscope costs, and prints a Markdown table.

Exits with 1 if a limit does not hold, and with 2 if a measured program did not do its work.
"""

from __future__ import annotations

import argparse
import compileall
import os
import platform
import re
import sys
import sysconfig
import tempfile
import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import playscope
import playscope_engine
from benchmarks.parts import PARTS
from benchmarks.processes import WorkNotDone
from benchmarks.table import HEADER


def main(words: Sequence[str] | None = None) -> int:
    options = _parse(words)
    _compile_bytecode()
    print(f"{_describe_machine()}\n\n{HEADER}", flush=True)
    code = 0
    for name in options.parts or PARTS:
        part, began = PARTS[name], time.monotonic()
        with tempfile.TemporaryDirectory(prefix="playscope-benchmark-") as folder:
            try:
                for row in part.rows(Path(folder).resolve(), options.rounds or part.rounds):
                    print(row, flush=True)
                    code = max(code, int(not row.holds))
            except WorkNotDone as error:
                print(f"| {name}: the work was not done | | | | | | | **no** |", flush=True)
                print(error, file=sys.stderr)
                code = 2
        print(f"{name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    return code


def _parse(words: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--rounds", type=int, help="how often each side runs (default: each part's own)")
    options = parser.parse_args(words)
    if unknown := [name for name in options.parts if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]}; choose from {', '.join(PARTS)}")
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if sys.platform != "linux":
        parser.error("peak memory is read from /proc, so this needs Linux")
    return options


def _compile_bytecode() -> None:
    for folder in (sysconfig.get_path("purelib"), *playscope.__path__, *playscope_engine.__path__):
        compileall.compile_dir(folder, quiet=2)


def _describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    versions = ", ".join(f"{name} {version(name)}" for name in ("playscope", "ansible-core", "textual"))
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory:.0f} GiB, Linux, load {os.getloadavg()[0]:.1f} at the start.\n"
        f"Python {platform.python_version()}, {versions}."
    )


if __name__ == "__main__":
    sys.exit(main())
