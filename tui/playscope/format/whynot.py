"""The wording of `whynot`."""

from __future__ import annotations

from playscope.format.wording import (
    BAD,
    GOOD,
    NAME,
    QUIET,
    WARNING,
    Lines,
    indented,
    location,
    paragraph,
    spaced,
    word,
)
from playscope_engine.api.whynot import WhyNotAnswer


def whynot(answer: WhyNotAnswer) -> Lines:
    past = answer["past"]
    verdict = {
        True: word("ran" if past else "runs", GOOD),
        False: word("did not run" if past else "does not run", BAD),
        None: word("may run", WARNING),
    }[answer["runs"]]
    yield spaced(word(answer["task"], NAME), verdict, word(f"on {answer['host']}"), location(answer))
    for reason in answer["reasons"]:
        yield from indented([spaced(word(reason["kind"], QUIET), location(reason), gap="  ")])
        yield from indented(paragraph(reason["message"]), "    ")
