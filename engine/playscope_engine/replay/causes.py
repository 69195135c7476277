"""The entries that findings rest on, as the model has them."""

from __future__ import annotations

from playscope_engine.api.findings import finding
from playscope_engine.model.layout import Layout, UnreadFile
from playscope_engine.model.yaml_mistakes import Mistake
from playscope_engine.recording import entries


def layout_in(entry: entries.Layout) -> Layout:
    unread = [
        UnreadFile(
            one["file"],
            one["because"],
            {key["name"]: key["line"] for key in one["names"]},
            one["meant_for"],
            one["certain"],
        )
        for one in entry["unread"]
    ]
    configs = [finding("unread-config", one["message"], one["file"], one["line"]) for one in entry["configs"]]
    return Layout(unread, configs, entry["interpreter"])


def mistakes_in(entry: entries.Source) -> list[Mistake]:
    return [
        Mistake(
            one["kind"],
            one["message"],
            one["line"],
            tuple((key["name"], key["line"]) for key in one["keys"]),
            one["certain"],
            tuple(one["lost"]),
        )
        for one in entry["mistakes"]
        if one["keys"]
    ]
