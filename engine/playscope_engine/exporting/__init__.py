"""Taking edits home: as a script that repeats them, or as a patch to the project's files."""


class Unplaced(Exception):
    """An edit cannot go into a file. The message says why, as a clause."""
