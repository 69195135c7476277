"""The fact cache, and hosts that a task adds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from playscope_engine.bridge.compat.eras import UNIFIED


class ScratchFactCache(dict[str, Any]):
    """Stands in for a cache plugin (from 2.19) or a FactCache (before)."""

    def get(self, key: str, *default: Any) -> Any:
        return super().get(key, *default) if default else self[key]

    def set(self, key: str, value: Any) -> None:
        self[key] = value


def cached_facts(variable_manager: Any, host: str) -> Mapping[str, Any]:
    try:
        facts: Mapping[str, Any] | None = variable_manager._fact_cache.get(host)
    except KeyError:
        return {}
    return facts or {}


def added_host(host_info: Any) -> tuple[str, Mapping[str, Any]]:
    if UNIFIED:
        return host_info.host_name, host_info.host_vars or {}
    return host_info.get("host_name"), host_info.get("host_vars") or {}
