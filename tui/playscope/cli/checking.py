"""`playscope check`: its console line, and the playbooks that it takes when none is named."""

from __future__ import annotations

import re
from pathlib import Path

from playscope.cli.arguments import Arguments
from playscope.errors import UsageError
from playscope_engine.api.commands import quote

_PLAY = re.compile(r"(?m)^(- +|  )(hosts|(ansible\.builtin\.)?import_playbook):|^- *\{(.*, *)?hosts:")
_IMPORT = re.compile(r"""import_playbook: *['"]?([^\s'"},]+)""")


def check_line(arguments: Arguments) -> str:
    given = {flag: arguments.value(flag) for flag in ("--baseline", "--format")}
    given["--kind"] = ",".join(arguments.values("--kind"))
    return " ".join(["check", *(f"{flag} {quote(value)}" for flag, value in given.items() if value)])


def playbooks_here() -> list[str]:
    """Those in the working folder and in `playbooks`, unless another one imports them."""
    files = sorted(one for folder in (".", "playbooks") for one in Path(folder).glob("[!.]*.y*ml"))
    texts = {one: one.read_text("utf-8-sig", errors="replace") for one in files if one.is_file()}
    imported = {(one.parent / name).resolve() for one in texts for name in _IMPORT.findall(texts[one])}
    found = [str(one) for one in texts if _PLAY.search(texts[one]) and one.resolve() not in imported]
    if not found:
        raise UsageError("there is no playbook in this folder; name one, as in `playscope check site.yml`")
    return found
