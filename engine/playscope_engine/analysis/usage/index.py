"""A project's files, searched by name. A file is parsed only when a question needs it."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice, product

from playscope_engine.analysis.usage.documents import Definition, Document, Holder, Site, scalars_in
from playscope_engine.analysis.usage.expressions import WORD, Markers, is_fixed, pattern_of, regex_of
from playscope_engine.model.paths import Path
from playscope_engine.model.references import ANY, Pattern
from playscope_engine.model.sources import Source, shown_path
from playscope_engine.model.target import ProjectFiles
from playscope_engine.model.tasks import TaskInfo
from playscope_engine.model.yaml_positions import Node

MAX_CHOICES = 500
MAX_STEPS = 4
_ROLE_FOLDERS = ("tasks", "handlers", "defaults", "vars", "meta", "templates", "files")
_YAML = (".yml", ".yaml", ".json")


class Index:
    def __init__(self, project: ProjectFiles) -> None:
        self.files, self.loaded, self._inventories = project.sources, project.loaded, project.inventories
        self._documents: dict[str, Document] = {}
        self._definitions: dict[str, dict[str, list[Definition]]] = {}
        self._sites: dict[str, dict[str, list[Site]]] = {}
        self._found: dict[tuple[Pattern, tuple[str, ...]], list[str]] = {}

    @cached_property
    def _files_by_word(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for file, source in self.files.items():
            for word in set(WORD.findall(source.text)):
                found[word].append(file)
        return found

    @property
    def words(self) -> Collection[str]:
        return self._files_by_word.keys()

    def files_with(self, *words: str) -> list[str]:
        return list(dict.fromkeys(file for word in words for file in self._files_by_word.get(word, ())))

    def is_data(self, file: str) -> bool:
        """Whether Ansible would read it as YAML."""
        *folders, name = file.split(os.sep)
        extension = os.path.splitext(name)[1]
        if is_for_inventory(file):
            return extension in ("", *_YAML)
        kind = next((one for one in reversed(folders) if one in _ROLE_FOLDERS), None)
        if file in self.loaded and kind != "templates":
            return extension in ("", *_YAML)
        is_roles_own = name == "main" and folders[-1:] == [kind]
        return (extension in _YAML or is_roles_own) and kind not in ("templates", "files")

    def document(self, file: str) -> Document:
        if file not in self._documents:
            self._documents[file] = self._read(file)
        return self._documents[file]

    def _read(self, file: str) -> Document:
        source = self.files.get(file) or Source(b"")
        document, folders = Document(file, source.text), file.split(os.sep)[:-1]
        try:
            root = source.outline.root if self.is_data(file) or file in self._inventories else None
            if root and root.kind != "scalar":
                holds_variables = is_for_inventory(file) or (folders[-1:] in (["vars"], ["defaults"]))
                document.read_yaml(root, folders[-1:] == ["meta"], holds_variables)
                return document
        except RecursionError:
            document.is_opaque = True
        if file in self._inventories and not source.text.startswith("#!"):
            document.read_ini()
        elif self.is_data(file):
            document.is_opaque = bool(re.search(r"(?m)^\s*[^\s#.-]|^\s*- ", source.text))
            if document.is_opaque:
                document.read_template(())
        else:
            document.is_opaque = not (file.endswith((".j2", ".jinja2", ".jinja")) or "templates" in folders)
            document.read_template(self._markers.get(file, ()))
        return document

    @cached_property
    def _markers(self) -> dict[str, Markers]:
        """Of the templates that a task renders with other markers than Jinja's."""
        files = filter(self.is_data, self.files_with("variable_start_string", "block_start_string"))
        return {
            template: holder.markers
            for file in list(files)
            for holder in self.holders_in(file)
            for pattern in (holder.templates if holder.markers else ())
            for template in self.find(pattern, [holder], self.folders_of([file]))
        }

    def holders_in(self, file: str) -> Iterator[Holder]:
        return (holder for listed in self.document(file).holders.values() for holder in listed)

    def sites_with(self, word: str) -> Iterator[Site]:
        for file in self.files_with(word):
            if file not in self._sites:
                self._sites[file] = by_word = defaultdict[str, list[Site]](list)
                for site in self.document(file).sites:
                    for one in set(WORD.findall(site.text)):
                        by_word[one].append(site)
            yield from self._sites[file].get(word, ())

    def definitions_of(self, name: str) -> Iterator[Definition]:
        for file in self.files_with(name):
            if file not in self._definitions and (self.is_data(file) or file in self._inventories):
                self._definitions[file] = by_name = defaultdict[str, list[Definition]](list)
                for definition in self.document(file).definitions:
                    by_name[definition.name].append(definition)
            yield from self._definitions.get(file, {}).get(name, ())

    def around(self, task: TaskInfo) -> list[Holder]:
        """The task, and the blocks, includes, roles and play that it lies in."""
        places = [("task", task.file, task.line, task.column)]
        places += ((one.kind, one.file, one.line, None) for one in task.frames)
        found: dict[Holder, None] = {}
        for kind, file, line, column in places:
            if file:
                # A recording has no columns, and gives 1, where no task can stand.
                on_line = self.document(file).holders.get(line or 0, ())
                fitting = (one for one in on_line if _is_kind(one, kind) and column in (None, 1, one.column))
                holder = next(fitting, None)
                while holder:
                    found[holder], holder = None, holder.parent
        return list(found)

    def folders_of(self, files: Iterable[str | None]) -> tuple[str, ...]:
        """Where what is named in the first file is looked for, if the others lead to that one."""
        folders = (one for file in files if file for one in (role_folder(file), os.path.dirname(file)))
        return tuple(dict.fromkeys(one for one in folders if one is not None))

    def find(
        self, pattern: Pattern, holders: Sequence[Holder], folders: tuple[str, ...], kind: str = "templates"
    ) -> list[str]:
        """The files that a name could stand for."""
        if pattern[:1] in ((("role_path",),), (("playbook_dir",),)) and len(pattern) > 1:
            pattern = (".", *pattern[1:])
        found = []
        for choice in self.choices(pattern, holders):
            if (choice, (kind, *folders)) not in self._found:
                self._found[choice, (kind, *folders)] = self._matching(choice, folders, kind)
            found += self._found[choice, (kind, *folders)]
        return list(dict.fromkeys(found))

    def _matching(self, pattern: Pattern, folders: tuple[str, ...], kind: str) -> list[str]:
        places = [one for folder in (*folders, "") for one in (os.path.join(folder, kind), folder)]
        if is_fixed(pattern):
            paths = (shown_path(os.path.join(place, "".join(map(str, pattern)))) for place in places)
            return list(islice((path for path in paths if path in self.files), 1))
        whole = regex_of(pattern).removeprefix(r"\./").lstrip("/")
        # An unknown start may be any folder, and so may `..`. Then only the file's own name counts.
        name = whole.rpartition("/")[2] if whole.startswith((".*", r"\.\.")) else whole
        for place in places:
            # Beside a playbook lies the whole project, so a wildcard there stays within one folder.
            is_deep = os.path.basename(place) == kind or (name.endswith("/.*") and name != "/.*")
            fits = re.compile(f"(.*/)?{name}" if is_deep else name.replace(".*", "[^/]*")).fullmatch
            below = self._files_below.get(os.path.normpath(place), ())
            found = [one for one in below if fits(one.removeprefix(os.path.join(place, "")))]
            if found := [one for one in found if kind != "vars" or self.is_data(one)]:
                return [one for one in found if is_deep or kind == "vars" or not self.is_data(one)]
        return []

    @cached_property
    def _files_below(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for file in self.files:
            folder = file
            while folder not in ("", os.sep):
                folder = os.path.dirname(folder)
                found[folder or os.curdir].append(file)
        return found

    def choices(self, pattern: Pattern, holders: Sequence[Holder], steps: int = MAX_STEPS) -> list[Pattern]:
        """The pattern with each variable in it replaced by the values that the project gives it."""
        parts = [
            self._values(part, holders, steps - 1) if isinstance(part, tuple) else [(part,)]
            for part in pattern
        ]
        found = list(islice(product(*parts), MAX_CHOICES + 1))
        if len(found) > MAX_CHOICES:
            return [tuple(part if isinstance(part, str) else ANY for part in pattern)]
        return list(dict.fromkeys(tuple(part for piece in one for part in piece) for one in found))

    def _values(self, path: Path, holders: Sequence[Holder], steps: int) -> list[Pattern]:
        found = [
            choice
            for node in self._nodes(path, holders, steps)
            for scalar in (scalars_in(node) if node else [None])
            for choice in (self.choices(pattern_of(scalar.text), holders, steps) if scalar else [(ANY,)])
        ]
        return list(dict.fromkeys(found)) or [(ANY,)]

    def _nodes(self, path: Path, holders: Sequence[Holder], steps: int) -> Iterator[Node | None]:
        """What may stand at a path; None for what is not known. A list stands for its items."""
        name = str(path[0])
        own = next((one.variables[name] for one in holders if name in one.variables), None)
        if steps <= 0 or (name == "item" and not own):
            yield None
            return
        for definition in [own] if own else self.definitions_of(name):
            pending: list[tuple[Node | None, Path]] = [(definition.value, path[1:])]
            for node, keys in islice(pending, MAX_CHOICES):
                inner = pattern_of(node.text) if node and node.kind == "scalar" else ()
                if len(inner) == 1 and isinstance(inner[0], tuple):
                    yield from self._nodes((*inner[0], *keys), holders, steps - 1)
                elif node is None or not keys:
                    yield node
                elif node.kind == "sequence":
                    pending += ((one.resolved, keys) for one in node.children)
                else:
                    pending.append((node.merged().get(keys[0], (None, None))[1], keys[1:]))
            if len(pending) > MAX_CHOICES:
                yield None


def is_for_inventory(file: str) -> bool:
    return not {"group_vars", "host_vars"}.isdisjoint(file.split(os.sep))


def role_folder(file: str) -> str | None:
    parts = file.split(os.sep)
    at = next((index for index in range(len(parts) - 2, -1, -1) if parts[index] in _ROLE_FOLDERS), None)
    return None if at is None else os.sep.join(parts[:at])


def _is_kind(holder: Holder, kind: str) -> bool:
    if kind == "role":
        return holder.role is not None
    return holder.action.endswith("_tasks") if kind == "include" else holder.kind == kind
