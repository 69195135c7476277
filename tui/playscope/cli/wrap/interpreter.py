"""The Python that an `ansible-playbook` would run on."""

from __future__ import annotations

import re
import shutil
import subprocess

_SHEBANG = re.compile(rb"#!\s*(?:\S*/env\s+)?(\S*\bpython[\d.]*)\s")
_IN_VERSION = re.compile(r"(?m)^ *python version = .* \((/.+)\)$")


def interpreter_of(program: str) -> str | None:
    """None if it cannot be told."""
    with open(program, "rb") as file:
        named = _SHEBANG.match(file.readline(4096))
    if named:
        return shutil.which(named[1].decode(errors="surrogateescape"))
    # A shell script, such as pyenv's or the one that pip writes for a long path.
    said = subprocess.run([program, "--version"], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    found = _IN_VERSION.search(said.stdout)
    return found[1] if found else None
