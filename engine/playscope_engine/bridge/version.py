"""Which ansible-core this is. Safe to import under any version."""

from __future__ import annotations

import re

from ansible.release import __version__

from playscope_engine.api.protocol import Refused

OLDEST, NEWEST = (2, 16), (2, 22)
TEXT = str(__version__)
VERSION = tuple(int(part) for part in re.findall(r"\d+", TEXT)[:2])
SUPPORTED = "{}.{} to {}.{}".format(*OLDEST, *NEWEST)


def refuse_if_too_old() -> None:
    if VERSION < OLDEST:
        raise Refused(f"ansible-core {TEXT} is too old: playscope works with {SUPPORTED}")


def lacking(what: object) -> Refused:
    return Refused(f"ansible-core {TEXT} lacks what playscope hooks into ({what}); it works with {SUPPORTED}")


def warning() -> str | None:
    if VERSION <= NEWEST:
        return None
    return f"ansible-core {TEXT} is newer than those that playscope is tested with ({SUPPORTED})."
