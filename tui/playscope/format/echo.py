"""A typed line as the console may repeat it, which is without any secret in it."""

from __future__ import annotations

import re

from playscope_engine.api.protocol import MASK
from playscope_engine.api.requests import Answer

# The engine knows the real secrets. This catches a password in a line that it refused or took for harmless.
_SECRET_ASSIGNMENT = re.compile(
    r"(?is)((?:pass(?:w(?:or)?d|phrase)?|secret|token|[_-]key)['\"\]]{0,2}\s*[=:]\s*)\S.*"
)


def echo_of(line: str, answer: Answer) -> str:
    return mask_assignments(answer["echo"] if answer.get("echo") else line)


def mask_assignments(line: str) -> str:
    return _SECRET_ASSIGNMENT.sub(lambda found: found[1] + MASK, line)
