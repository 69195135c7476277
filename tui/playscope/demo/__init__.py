"""A small project with a precedence bug, and an upgrade that has to go back, for `playscope demo`."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

ARGS = ("-i", "hosts.ini", "site.yml")
_UPGRADE = "upgrade.yml"


def demo_args(given: list[str]) -> list[str]:
    """The playbook about going back takes the usual one's place, and stands third as that does."""
    others = [word for word in given if word != _UPGRADE]
    return [*ARGS[:2], _UPGRADE if _UPGRADE in given else ARGS[2], *others]


def copy_demo(folder: Path) -> Path:
    """Copy the project into `folder`, and return that. Run it from there, with `ARGS`."""
    source = Path(__file__).with_name("project")
    # copytree would also copy the modes of a read-only installation.
    for file in filter(Path.is_file, source.rglob("*")):
        copy = folder / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    return folder


def demo_environment() -> dict[str, str]:
    """Our environment without the user's Ansible settings, which could ask for root or write elsewhere."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("ANSIBLE_") or "COLOR" in name
    }
