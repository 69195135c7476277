"""The texts of `--help` and `--version`."""

from __future__ import annotations

import shutil
import textwrap
from collections.abc import Iterable
from importlib import metadata

from playscope.cli.options import SUBCOMMANDS, flags_of

_ABOUT = "A debugger for Ansible runs: see every variable layer, fix it, redo the task."
_ANSIBLE_ARGS = "ANSIBLE_ARGS are those of ansible-playbook. Our options may stand anywhere among them."
_WIDEST = 100


def version_text() -> str:
    return f"playscope {metadata.version('playscope')} (ansible-core {metadata.version('ansible-core')})"


def help_text(name: str | None) -> str:
    """The help for one subcommand, or for the whole program."""
    subcommand = SUBCOMMANDS[name or "run"]
    if name:
        sections = [f"Usage: playscope {subcommand.usage}", _wrapped(subcommand.summary)]
        examples = list(subcommand.examples)
    else:
        sections = [
            "Usage: playscope [COMMAND] [OPTIONS] ANSIBLE_ARGS...",
            _wrapped(_ABOUT),
            _columns("Commands", ((each.name, each.summary) for each in SUBCOMMANDS.values())),
        ]
        examples = [*subcommand.examples, *(SUBCOMMANDS[n].examples[0] for n in ("why", "replay", "demo"))]
    options = [(flag.usage, flag.summary) for flag in flags_of(subcommand.name)]
    if name:
        options.append(("-h, --help", "Show this help."))
    else:
        options.append(("-h, --help", "Show this help, or after a command, that command's."))
        options.append(("--version", "Show the versions of playscope and of its own ansible-core."))
    sections.append(_columns("Options", options))
    if subcommand.takes_ansible_args:
        sections.append(_wrapped(_ANSIBLE_ARGS))
    sections.append("\n  ".join(["Examples:", *examples]))
    return "\n\n".join(sections)


def _wrapped(text: str, first_indent: str = "") -> str:
    width = max(min(shutil.get_terminal_size().columns, _WIDEST), 60)
    return textwrap.fill(
        text,
        width,
        initial_indent=first_indent,
        subsequent_indent=" " * len(first_indent),
        break_on_hyphens=False,
    )


def _columns(title: str, rows: Iterable[tuple[str, str]]) -> str:
    return "\n".join([f"{title}:", *(_wrapped(text, f"  {name:<17}") for name, text in rows)])
