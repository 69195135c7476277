"""The project's files as the patch would leave them. Nothing here writes to disk."""

from __future__ import annotations

import contextlib
import difflib
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from playscope_engine.exporting import Unplaced, yaml_values
from playscope_engine.exporting.yaml_file import YamlFile
from playscope_engine.masking.secrets import Secrets
from playscope_engine.model import paths, yaml_positions
from playscope_engine.model.paths import Path
from playscope_engine.model.sources import WORKING_FOLDER, Source, real_path
from playscope_engine.model.values import same

_CONTEXT = 3
_BOM = "\ufeff"


def _lines(text: str) -> list[str]:
    """As git counts them."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


@dataclass
class PatchedFile:
    # Relative to the working folder, with links followed, since git does not follow them.
    file: str
    # None for a file that is new.
    original: str | None
    text: str
    bom: str = ""
    # For INI files, by index into the original: the line now, or None if it is gone.
    lines: dict[int, str | None] = field(default_factory=dict)

    def mapping_path(self, source: Source, line: int, column: int | None) -> Path:
        """The way to the task, play or role entry that Ansible read at this place."""
        root = source.outline.root
        starts = [
            path
            for path, node in (root.mappings() if root else ())
            if column in (None, node.position[1])
            and line == node.position[0]
            and isinstance(path[-1] if path else None, int)
        ]
        if not starts:
            raise Unplaced(f"its place in {self.file} is not known")
        if source.text == self.original:
            return starts[0]
        was, now = paths.find(yaml_values.load(source.text), starts[0]), yaml_values.load(self.original or "")
        moved = yaml_positions.parse(self.original or "")
        for path in (starts[0], *(path for path, _ in (moved.mappings() if moved else ()))):
            if same(paths.find(now, path), was):
                return path
        raise Unplaced(f"{self.file} has been changed there since Ansible read it")

    def change_line(self, source: Source, number: int, change: Callable[[str], str | None]) -> None:
        original = _lines(self.original or "")
        wanted, index = source.text.splitlines(keepends=True)[number - 1], number - 1
        if source.text != self.original or original[index : index + 1] != [wanted]:
            if original.count(wanted) != 1:
                raise Unplaced(f"{self.file} has been changed there since Ansible read it")
            index = original.index(wanted)
        line = self.lines.get(index, wanted)
        self.lines = {**self.lines, index: line and change(line)}
        self.text = "".join(self.lines.get(at, line) or "" for at, line in enumerate(original))


class PatchedFiles:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._files: dict[str, PatchedFile] = {}
        self.warnings: list[str] = []

    @property
    def changed(self) -> list[PatchedFile]:
        return [
            patched for _, patched in sorted(self._files.items()) if patched.text != (patched.original or "")
        ]

    @contextlib.contextmanager
    def changing(self, file: str, may_be_new: bool = False) -> Iterator[PatchedFile]:
        """All of the change is kept, or none."""
        patched = self._opened(file, may_be_new)
        before = patched.text, patched.lines
        try:
            yield patched
            self._diff(patched)
        except BaseException:
            patched.text, patched.lines = before
            raise

    @contextlib.contextmanager
    def changing_yaml(self, file: str, may_be_new: bool = False) -> Iterator[tuple[PatchedFile, YamlFile]]:
        with self.changing(file, may_be_new) as patched:
            document = YamlFile(patched.text or ("---\n" if patched.original is None else ""))
            yield patched, document
            patched.text = document.text
        if document.changed_aliases:
            self.warnings.append(f"In {patched.file} the value has an anchor, so its aliases change with it.")

    def patch(self) -> str:
        return "".join(map(self._diff, self.changed))

    def _opened(self, file: str, may_be_new: bool) -> PatchedFile:
        path = real_path(file)
        below = os.path.relpath(path, WORKING_FOLDER)
        if below.split(os.sep)[0] == os.pardir:
            raise Unplaced(f"{file} is outside the working folder")
        if below not in self._files and may_be_new and not os.path.exists(path):
            self._files[below] = PatchedFile(below, None, "")
        if below not in self._files:
            try:
                with open(path, encoding="utf-8", errors="surrogateescape", newline="") as opened:
                    whole = opened.read()
            except OSError as error:
                raise Unplaced(f"{file} cannot be read: {error.strerror}") from None
            if whole.startswith("$ANSIBLE_VAULT"):
                raise Unplaced(f"{file} is vaulted; change it with `ansible-vault edit`")
            text = whole.removeprefix(_BOM)
            self._files[below] = PatchedFile(below, text, text, _BOM * whole.startswith(_BOM))
        return self._files[below]

    def _diff(self, patched: PatchedFile) -> str:
        """Without a `diff --git` line, so that git takes the names as relative to the working folder."""
        old, new = _lines(patched.bom + (patched.original or "")), _lines(patched.bom + patched.text)
        was = "/dev/null" if patched.original is None else _name(f"a/{patched.file}")
        parts = [f"--- {was}\n+++ {_name(f'b/{patched.file}')}\n"]
        for group in difflib.SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(_CONTEXT):
            rows: list[str] = []
            for tag, start, end, new_start, new_end in group:
                rows += (f"{' ' if tag == 'equal' else '-'}{line}" for line in old[start:end])
                rows += (f"+{line}" for line in new[new_start:new_end] if tag != "equal")
            parts += self._hunks(patched, rows, group[0][1], group[0][3])
        return "".join(parts)

    def _hunks(self, patched: PatchedFile, rows: list[str], old_at: int, new_at: int) -> Iterator[str]:
        """Cut apart where a line holds a secret. Git needs one line after a change, and none before it."""
        run: list[str] = []
        for row in [*rows, None]:
            if row is not None and self._secrets.mask_source(row[1:]) == row[1:]:
                run.append(row)
                continue
            if row is not None and (row[0] != " " or (run and run[-1][0] != " ")):
                raise Unplaced(
                    f"the patch would show a secret that stands on or below that line of {patched.file}"
                )
            old_count, new_count = (sum(one[0] != sign for one in run) for sign in "+-")
            if any(one[0] != " " for one in run):
                old_start, new_start = old_at + bool(old_count), new_at + bool(new_count)
                yield f"@@ -{old_start},{old_count} +{new_start},{new_count} @@\n"
                yield from (
                    one if one.endswith("\n") else f"{one}\n\\ No newline at end of file\n" for one in run
                )
            old_at, new_at, run = old_at + old_count + 1, new_at + new_count + 1, []


def _name(file: str) -> str:
    if file.isprintable() and not {'"', "\\"} & set(file):
        return f"{file}\t" if " " in file else file
    return '"' + "".join(f"\\{byte:03o}" for byte in os.fsencode(file)) + '"'
