"""The answer of `whynot`."""

from __future__ import annotations

from playscope_engine.api.answers import AnswerType, Body, Location
from playscope_engine.api.findings import Finding


class WhyNotAnswer(Body, Location):
    task: str
    host: str
    # None where only a run knows.
    runs: bool | None
    # Whether the run has been there, so that this is what happened.
    past: bool
    # If the task stands in several places and runs in one, these are about the others.
    reasons: list[Finding]


WHYNOT = AnswerType[WhyNotAnswer]("whynot")
