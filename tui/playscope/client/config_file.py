"""Reading the config file, which every client does for the secrets' names."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import platformdirs

from playscope_engine.api.errors import unknown

_MAX_BYTES = 100_000
_SETTINGS = ("theme", "keys", "secret_names")


def config_path() -> Path:
    return platformdirs.user_config_path("playscope") / "config.toml"


def secret_patterns(path: Path) -> tuple[list[str], list[str]]:
    """The globs in `secret_names`, and the mistakes that may have kept one from being read."""
    settings, problems = read_settings(path)
    return settings["secret_names"], [f"{path}: {problem}" for problem in problems]


def read_settings(path: Path) -> tuple[dict[str, Any], list[str]]:
    """With its mistakes, but for those in the theme and the keys."""
    settings, problems = _read(path)
    written = settings.get("secret_names", [])
    written = written if isinstance(written, list) else [written]
    patterns = [one.strip() for one in written if isinstance(one, str) and one.strip()]
    if len(patterns) < len(written):
        problems.append('secret_names must be a list of patterns, such as ["*_password"]')
    if isinstance(settings.get("keys"), dict) and settings["keys"].pop("secret_names", None):
        problems.append("secret_names must stand above [keys]")
    return settings | {"secret_names": patterns}, problems


def _read(path: Path) -> tuple[dict[str, Any], list[str]]:
    try:
        if path.stat().st_size > _MAX_BYTES:
            return {}, [f"is larger than {_MAX_BYTES:,} bytes"]
        text = path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return {}, []
    except OSError as error:
        return {}, [str(error.strerror)]
    except UnicodeDecodeError:
        return {}, ["is not UTF-8 text"]
    # Every start asks for the secrets' names, and most people have no file.
    import tomllib

    try:
        settings = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        return {}, [f"is not TOML: {error}"]
    return settings, [str(unknown("setting", name, _SETTINGS)) for name in settings if name not in _SETTINGS]
