"""The wording of causes other than precedence."""

from __future__ import annotations

from collections.abc import Iterable

from playscope.format.wording import BAD, Lines, indented, location, paragraph, spaced, word
from playscope_engine.api.findings import Finding


def findings(found: Iterable[Finding]) -> Lines:
    for each in found:
        yield spaced(word(f"{each['kind']}:", BAD), location(each))
        yield from indented(paragraph(each["message"]))
