"""What the collection community.sops decrypts is secret, as what Ansible's vault does."""

from __future__ import annotations

import sys
from dataclasses import replace
from typing import Any

from playscope_engine.bridge import hooks
from playscope_engine.bridge.compat import internals
from playscope_engine.bridge.hooks import Function
from playscope_engine.bridge.origins import tracing
from playscope_engine.bridge.origins.loading import Files
from playscope_engine.model.layers import Layer

_PLUGINS = "ansible_collections.community.sops.plugins"


class Sops:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._is_hooked = False

    def install(self) -> None:
        hooks.wrap("DataLoader.load", self._load)
        hooks.wrap("PluginLoader._load_module_source", self._load_plugin)

    def _load(self, original: Function, loader: Any, data: Any, *args: Any, **kwargs: Any) -> Any:
        """The vars plugin has Ansible parse the plaintext, and does not say of which file."""
        parsed, caller = original(loader, data, *args, **kwargs), sys._getframe(2)
        if caller.f_globals.get("__name__") == f"{_PLUGINS}.vars.sops":
            for path in internals.frame_locals(caller, "found") or ():
                self._files.note_decrypted_file(path, data, parsed)
        return parsed

    def _load_plugin(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        module = original(*args, **kwargs)
        if module.__name__ == f"{_PLUGINS}.vars.sops" and hasattr(module, "_make_safe"):
            hooks.wrap("_make_safe", _trusted_copy, module)
        shared = None if self._is_hooked else sys.modules.get(f"{_PLUGINS}.module_utils.sops")
        if shared is not None:
            self._is_hooked = True
            hooks.wrap("Sops.decrypt", self._decrypt, getattr(shared, "SopsRunner", None) or shared.Sops)
        return module

    def _decrypt(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        plaintext = original(*args, **kwargs)
        content = plaintext.encode(errors="replace") if isinstance(plaintext, str) else plaintext
        self._files.note_plaintext(content)
        if b"\n" not in content.strip():
            # One line may be a password, or a file with a single variable.
            self._files.note_plaintext(b"---\n" + content)
        return plaintext


def _trusted_copy(original: Function, data: Any) -> Any:
    """The plugin merges a copy of the file's data, in which templates are trusted."""
    copied, trace = original(data), tracing.state.trace
    if trace is not None and isinstance(layer := trace.known(data), Layer):
        trace.note(copied, replace(layer, data=copied))
    return copied
