"""Files that commands write for the user."""

from __future__ import annotations

import os

from playscope_engine.api.errors import CommandError


def write_new_file(file: str, text: str, overwrite: bool = False, hint: str = "") -> None:
    """Readable by its owner alone, since it may hold values that are not masked."""
    flags = os.O_WRONLY | os.O_CREAT | (os.O_TRUNC if overwrite else os.O_EXCL)
    try:
        with open(os.open(os.path.expanduser(file), flags, 0o600), "wb") as opened:
            opened.write(text.encode(errors="surrogateescape"))
    except FileExistsError:
        raise CommandError(f"{file} exists already, and was left as it is{hint}") from None
    except (OSError, ValueError) as error:
        raise CommandError(f"cannot write {file}: {getattr(error, 'strerror', error)}") from None
