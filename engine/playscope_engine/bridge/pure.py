"""What a replay borrows from Ansible: code that only computes, and touches no file, host or process."""

from __future__ import annotations

import contextlib
import importlib
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from playscope_engine.api.errors import CommandError

_FILTERS = {
    "core": """b64decode b64encode basename bool checksum combine comment commonpath dict2items dirname
        extract flatten from_json from_yaml from_yaml_all hash items2dict md5 normpath path_join quote
        regex_escape regex_findall regex_replace regex_search sha1 split splitext subelements ternary
        to_datetime to_json to_nice_json to_nice_yaml to_uuid to_yaml win_basename
        win_dirname win_splitdrive""",
    "mathstuff": """combinations difference human_readable human_to_bytes intersect log permutations pow
        product rekey_on_member root symmetric_difference union unique zip zip_longest""",
    "urls": "urldecode",
    "urlsplit": "urlsplit",
}
_TESTS = {
    "core": """all any change changed failed failure falsy finished match reachable regex search skip skipped
        started succeeded success successful timedout truthy unreachable version version_compare""",
    "mathstuff": "contains isnan issubset issuperset nan subset superset",
    "uri": "uri url urn",
}
Functions = dict[str, Callable[..., Any]]


@dataclass(frozen=True)
class Borrowed:
    filters: Functions
    tests: Functions
    merge_hash: Callable[[Any, Any], Any]


@cache
def borrowed() -> Borrowed:
    """Ansible is imported with no settings, so that a replay answers the same in every folder."""
    with _no_settings():
        try:
            merge_hash = importlib.import_module("ansible.utils.vars").merge_hash
        except ImportError:
            raise CommandError("a replay needs ansible-core for this; leave out --python") from None
        return Borrowed(_allowed("filter", _FILTERS), _allowed("test", _TESTS), merge_hash)


@contextlib.contextmanager
def _no_settings() -> Iterator[None]:
    before = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="playscope-") as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name in [name for name in before if name.startswith(("ANSIBLE_", "_ANSIBLE_"))]:
            del os.environ[name]
        with open(os.path.join(folder, "empty.cfg"), "w") as settings:
            os.environ.update(ANSIBLE_CONFIG=settings.name, ANSIBLE_HOME=folder, ANSIBLE_LOCAL_TEMP=folder)
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


def _allowed(kind: str, listed: Mapping[str, str]) -> Functions:
    allowed: Functions = {}
    for module, names in listed.items():
        plugin = importlib.import_module(f"ansible.plugins.{kind}.{module}")
        offered = plugin.FilterModule().filters() if kind == "filter" else plugin.TestModule().tests()
        allowed |= {name: offered[name] for name in names.split() if name in offered}
    return allowed


def match(pattern: str, hosts: list[str], groups: Mapping[str, list[str]]) -> list[str]:
    """The hosts of a pattern, in inventory order."""
    borrowed()
    from ansible.errors import AnsibleError
    from ansible.inventory.manager import InventoryManager

    try:
        inventory = InventoryManager(None, parse=False)
        for group, members in {"all": hosts, **groups}.items():
            inventory.add_group(group)
            for host in members:
                inventory.add_host(host, group)
        found = dict.fromkeys(host.name for host in inventory.get_hosts(pattern))
    except AnsibleError as error:
        raise CommandError(str(error)) from None
    return [*(host for host in hosts if host in found), *(found.keys() - set(hosts))]
