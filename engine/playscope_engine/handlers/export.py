"""`export`."""

from playscope_engine.ask import Ask
from playscope_engine.commands import CommandError
from playscope_engine.protocol import Json


def export(ask: Ask) -> Json:
    raise CommandError("export is not available yet")
