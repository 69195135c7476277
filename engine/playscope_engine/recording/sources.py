"""The source files that a recording points to, without their secrets."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from playscope_engine.analysis.written_mistakes import without_value
from playscope_engine.api.protocol import MASK
from playscope_engine.masking.masker import masked_text
from playscope_engine.masking.secrets import is_pointer
from playscope_engine.model.sources import Source
from playscope_engine.model.yaml_positions import Node
from playscope_engine.recording import entries
from playscope_engine.recording.codec import MAX_CHARACTERS
from playscope_engine.recording.redaction import Redactor
from playscope_engine.recording.writer import Writer

# What a task says beside its arguments, and what holds further tasks.
_OPEN_KEYWORDS = re.compile(
    r"name|no_log|register|when|changed_when|failed_when|until|retries|delay|tags|notify|listen|become.*"
    r"|delegate_.*|run_once|ignore_.*|loop_control|hosts|gather_facts|vars_files|roles|strategy|serial"
    r"|vars|block|rescue|always|(pre_|post_)?tasks|handlers"
)
_FALSE = ("false", "no", "off", "n", "0")


class SourceFiles:
    def __init__(self, writer: Writer, redactor: Redactor) -> None:
        self._writer = writer
        self._redactor = redactor
        self._written: dict[str, Source] = {}
        self._secret: set[str] = set()

    def keep(self, file: str | None, source: Source | None, secret: bool = False) -> None:
        """With `secret`, only the names in it are kept, as of a vaulted file."""
        if file is None or source is None:
            return
        if secret:
            self._secret.add(file)
        if self._written.get(file) is not source:
            self._written[file] = source
            self._writer.add_masked("source", lambda: self._fields(file, source))

    def _fields(self, file: str, source: Source) -> entries.Source:
        if len(source.content) > MAX_CHARACTERS:
            text = f"# Not recorded: larger than {MAX_CHARACTERS:,} bytes."
            return {"file": file, "text": text, "vaulted": False, "mistakes": []}
        if source.vaulted or file in self._secret:
            shown = source if source.vaulted else Source(source.content, vaulted=True)
        else:
            shown = Source(_without_no_log_values(source).encode()) if "no_log" in source.text else source
        lines = masked_text(shown, self._redactor.secrets).split("\n")
        text = "\n".join(map(self._redactor.mask, lines))
        mistakes = self._mistakes(source, source.vaulted or file in self._secret)
        return {
            "file": file,
            "text": _without_ciphertext(text),
            "vaulted": source.vaulted,
            "mistakes": mistakes,
        }

    def _mistakes(self, source: Source, is_vaulted: bool) -> list[Any]:
        """A masked text is no longer the YAML in which they were found."""
        mask, has_no_log = self._redactor.mask, "no_log" in source.text
        return [
            {
                **vars(one),
                "message": mask(one.message),
                "keys": [{"name": mask(name), "line": line} for name, line in one.keys],
                "lost": list(map(mask, one.lost)),
            }
            for one in (without_value(each, has_no_log, is_vaulted) for each in source.mistakes)
        ]


def _without_ciphertext(text: str) -> str:
    """An inline vault could be attacked at leisure by whoever gets the recording."""
    return re.sub(
        r"(\$ANSIBLE_VAULT;[^\n]*)((?:\n[ \t]+[0-9a-f*]+\r?(?=\n|$))+)",
        lambda found: found[1] + re.sub(r"[0-9a-f*]+", MASK, found[2]),
        text,
    )


def _without_no_log_values(source: Source) -> str:
    """Also for the tasks that the run never reaches. Line numbers stay as they are."""
    text, done = source.text, 0
    pieces: list[str] = []
    for start, end in sorted({(one.start, one.end) for one in _hidden(source)}):
        pieces += text[done:start], re.sub(r"\S[^\r\n]*", MASK, text[start:end])
        done = end
    return "".join([*pieces, text[done:]])


def _hidden(source: Source) -> Iterator[Node]:
    # Each node with whether `no_log` is in force there, and whether it lies in a value of such a task.
    pending = [(source.outline.root, False, False)] if source.outline.root else []
    seen: set[tuple[Node, bool, bool]] = set()
    while pending:
        node, no_log, inside = state = pending.pop()
        if state in seen:
            continue
        seen.add(state)
        if node.kind == "scalar" and inside and not is_pointer(node.text):
            yield node
        elif node.kind == "sequence":
            pending += ((part.resolved, no_log, inside) for part in node.children)
        keys = node.merged()
        if "no_log" in keys and not inside:
            no_log = keys["no_log"][1].text.lower() not in _FALSE
        for key, (_, value) in keys.items():
            pending.append((value, no_log, inside or (no_log and not _OPEN_KEYWORDS.fullmatch(str(key)))))
