"""The config file: a theme, keys and secrets' names. A mistake is reported, and the rest still counts."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import platformdirs

from playscope.app.keys import ACTION_NAMED, MOVEMENT_KEYS, Keymap
from playscope_engine.api.errors import unknown

_MAX_BYTES = 100_000
_SETTINGS = ("theme", "keys", "secret_names")
_NAMED_KEY = r"f[1-9]|f1[0-9]|f2[0-4]|tab|insert|delete|up|down|left|right|home|end|pageup|pagedown"
_KEY = re.compile(rf"\S|ctrl\+[a-z]|(ctrl\+)?(shift\+)?({_NAMED_KEY})")


@dataclass
class Config:
    theme: str = "dark"
    keymap: Keymap = field(default_factory=Keymap)
    problems: list[str] = field(default_factory=list)


def config_path() -> Path:
    return platformdirs.user_config_path("playscope") / "config.toml"


def load_config(path: Path, themes: Collection[str]) -> Config:
    settings, problems = _read(path)
    _patterns(settings, problems)
    theme = str(settings.get("theme", Config.theme))
    if theme not in themes:
        problems.append(str(unknown("theme", theme, themes)))
        theme = Config.theme
    keymap = Keymap(_chosen_keys(settings.get("keys", {}), problems))
    return Config(theme, keymap, [f"{path}: {problem}" for problem in problems])


def secret_patterns(path: Path) -> tuple[list[str], list[str]]:
    """The globs in `secret_names`, and the mistakes that may have kept one from being read."""
    settings, problems = _read(path)
    patterns = _patterns(settings, problems)
    return patterns, [f"{path}: {problem}" for problem in problems]


def _patterns(settings: dict[str, Any], problems: list[str]) -> list[str]:
    written = settings.get("secret_names", [])
    written = written if isinstance(written, list) else [written]
    patterns = [one.strip() for one in written if isinstance(one, str) and one.strip()]
    if len(patterns) < len(written):
        problems.append('secret_names must be a list of patterns, such as ["*_password"]')
    if isinstance(settings.get("keys"), dict) and settings["keys"].pop("secret_names", None):
        problems.append("secret_names must stand above [keys]")
    return patterns


def _read(path: Path) -> tuple[dict[str, Any], list[str]]:
    try:
        if path.stat().st_size > _MAX_BYTES:
            return {}, [f"is larger than {_MAX_BYTES:,} bytes"]
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}, []
    except OSError as error:
        return {}, [str(error.strerror)]
    except UnicodeDecodeError:
        return {}, ["is not UTF-8 text"]
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        return {}, [f"is not TOML: {error}"]
    return settings, [str(unknown("setting", name, _SETTINGS)) for name in settings if name not in _SETTINGS]


def _chosen_keys(table: object, problems: list[str]) -> dict[str, tuple[str, ...]]:
    if not isinstance(table, dict):
        problems.append('keys must be a table: write [keys], then lines such as continue = "f5"')
        return {}
    chosen: dict[str, tuple[str, ...]] = {}
    for action, value in table.items():
        written = [str(key) for key in (value if isinstance(value, list) else [value])]
        keys = tuple(key if len(key) == 1 else key.lower().replace("-", "+") for key in written)
        if action not in ACTION_NAMED:
            problems.append(str(unknown("action", action, ACTION_NAMED)))
        elif faults := [fault for key in keys if (fault := _fault(key, chosen))]:
            problems.append(f"keys.{action}: {faults[0]}")
        else:
            chosen[action] = keys
    return chosen


def _fault(key: str, chosen: dict[str, tuple[str, ...]]) -> str | None:
    if key in MOVEMENT_KEYS:
        return f"{key!r} is kept for moving about"
    if not _KEY.fullmatch(key):
        return f'{key!r} is no key; write one character, or a name such as "f5" or "ctrl+r"'
    return next((f"{key!r} is given to {other} too" for other, keys in chosen.items() if key in keys), None)
