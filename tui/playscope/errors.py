"""The one error that users see."""


class UsageError(Exception):
    """What the user asked for cannot be done. The message is one line, and names the cause."""
