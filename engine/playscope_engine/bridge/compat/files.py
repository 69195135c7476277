"""Loading files, and what loaded values know of their origin."""

from __future__ import annotations

from collections import UserDict
from typing import Any

from playscope_engine.bridge.compat.eras import TAGGED, imported

if TAGGED:
    _Origin = imported("ansible._internal._datatag._tags", "Origin")
    ENCRYPTED_TYPE = imported("ansible.parsing.vault", "EncryptedString")
else:
    ENCRYPTED_TYPE = imported("ansible.parsing.yaml.objects", "AnsibleVaultEncryptedUnicode")


def position(value: Any) -> tuple[str, int, int] | None:
    """The file, line and column that a loaded mapping or string came from."""
    if TAGGED:
        origin = _Origin.get_tag(value)
        path, line, column = (origin.path, origin.line_num, origin.col_num) if origin else (None, 0, 0)
    else:
        path, line, column = getattr(value, "ansible_pos", (None, 0, 0))
    return (path, line, column or 0) if path and line and not path.startswith("<") else None


def ini_line(parser: Any) -> int:
    return int(parser._origin.line_num if TAGGED else parser.lineno)


def load_file(loader: Any, path: str) -> Any:
    """From disk, and without a trace in the loader's cache."""
    if TAGGED:
        return loader.load_from_file(path, cache="none", unsafe=True, trusted_as_template=True)
    cache, loader._FILE_CACHE = loader._FILE_CACHE, UserDict[str, Any]()
    try:
        return loader.load_from_file(path, unsafe=True)
    finally:
        loader._FILE_CACHE = cache


def load_tasks(loader: Any, path: str) -> Any:
    return loader.load_from_file(path, **({"trusted_as_template": True} if TAGGED else {}))
