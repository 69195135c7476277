"""`uses`: the lines that read a variable, and the tasks that it reaches."""

from __future__ import annotations

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from playscope_engine.analysis.usage.documents import Definition, Holder, Site
from playscope_engine.analysis.usage.expressions import WORD, Computed, is_open, regex_of
from playscope_engine.analysis.usage.index import Index, is_for_inventory, role_folder
from playscope_engine.api import wording
from playscope_engine.api.errors import near
from playscope_engine.api.usage import Read, UsesAnswer, UsingTask
from playscope_engine.model.paths import Path
from playscope_engine.model.references import ANY, Pattern
from playscope_engine.model.target import ProjectFiles
from playscope_engine.model.tasks import TaskInfo

_COMPUTING_WORDS = ("vars", "hostvars", "varnames", "merge_variables")
# A play or an import reads these for itself. Its other keywords go to the tasks inside.
_NOT_INHERITED = (
    "name", "hosts", "serial", "strategy", "order", "gather_facts", "gather_subset", "gather_timeout",
    "fact_path", "max_fail_percentage", "force_handlers", "vars_files", "vars_prompt", "role", "vars",
    "import_tasks", "import_role",
)  # fmt: skip


def uses(project: ProjectFiles, path: Path) -> UsesAnswer:
    search, tasks = _Search(Index(project), path), project.tasks
    using = [found for task in tasks if (found := search.use_by(task))]
    reached = search.reached_files()
    reads: dict[tuple[str, int], Read] = {}
    for site, line, is_computed in search.direct:
        within = site.definition.name if site.definition and site.definition.kind != "loop" else site.keyword
        read: Read = {"file": site.file, "line": line, "within": within or None, "computed": is_computed}
        reads.setdefault((site.file, line), read)
    listed = [reads[place] for place in sorted(reads)]
    return {
        "name": search.name,
        "reads": [one for one in listed if not tasks or one["file"] in reached],
        "elsewhere": [one for one in listed if tasks and one["file"] not in reached],
        "tasks": using,
        "notes": [*project.notes, *search.notes(reached)],
    }


def rendered(
    index: Index, files: Sequence[str | None], holders: Sequence[Holder], sites: Sequence[Site]
) -> list[str]:
    """The templates that a task's own `src` and these sites could render, with those that they include."""
    folders = index.folders_of(files)
    own = [pattern for holder in holders[:1] if holder.kind == "task" for pattern in holder.templates]
    named = [
        *own,
        *(one.pattern for site in sites if "template" in site.text for one in site.parsed.templates),
    ]
    found = list(dict.fromkeys(file for one in named for file in index.find(one, holders, folders)))
    seen = set(found)
    for file in found:
        for site in index.document(file).sites:
            if re.search("include|import|extends|template", site.text):
                for one in site.parsed.templates:
                    inner = index.find(one.pattern, holders, (*folders, os.path.dirname(file)))
                    found += (new for new in inner if new not in seen)
                    seen.update(inner)
    return found


def is_inherited(site: Site) -> bool:
    """Whether the tasks inside a play, block or include work it out for themselves."""
    if site.holder and site.holder.action.startswith("include_"):
        return site.keyword == "apply"
    return site.keyword not in _NOT_INHERITED


class _Search:
    def __init__(self, index: Index, path: Path) -> None:
        self._index, self._path, self.name = index, path, str(path[0])
        self.direct = list(self._reading(self.name))
        # For each site, the names read there that may lead to the variable.
        self._leads: defaultdict[Site, dict[str, None]] = defaultdict(dict)
        self._definitions: defaultdict[str, dict[Definition, None]] = defaultdict(dict)
        self._rendered: set[str] = set()
        names = [self.name]
        for name in names:
            sites = [site for site, _, _ in (self.direct if name == self.name else self._reading(name))]
            # A variable whose lookup renders a template reads what that template does.
            files = dict.fromkeys(site.file for site in sites)
            for site in (*sites, *(one for file in files for one in self._lookups.get(file, ()))):
                self._leads[site][name] = None
                if (made := site.definition) and made.name != self.name:
                    names += [made.name] if made.name not in self._definitions else []
                    self._definitions[made.name][made] = None
        self._routes: dict[tuple[Holder, ...], dict[str, list[str] | None]] = {}
        # Tasks in other files can be passed over without parsing those.
        self._files = {site.file for site in self._leads}
        self._files.update(index.files_with("template", "win_template") if self._leads else ())

    @cached_property
    def _lookups(self) -> dict[str, list[Site]]:
        """For each template, the values of variables that render it."""
        found = defaultdict(list)
        for site in self._index.sites_with("template"):
            for file in rendered(self._index, [site.file], [], [site]) if site.definition else ():
                found[file].append(site)
        return found

    def _reading(self, name: str) -> Iterator[tuple[Site, int, bool]]:
        for site in self._index.sites_with(name):
            for read in site.parsed.reads:
                keys = zip(read.path, self._path if name == self.name else (name,), strict=False)
                if all(str(one) == str(other) for one, other in keys):
                    yield site, site.line + read.line - 1, False
            if site.parsed.error:
                lines = enumerate(site.text.split("\n"), site.line)
                yield from ((site, number, True) for number, line in lines if name in WORD.findall(line))
        for fits, places in self._computed.items():
            if fits.search(name):
                yield from ((site, line, True) for site, line in places)

    @cached_property
    def _computing(self) -> list[Site]:
        return list(dict.fromkeys(site for word in _COMPUTING_WORDS for site in self._index.sites_with(word)))

    @cached_property
    def _computed(self) -> dict[re.Pattern[str], list[tuple[Site, int]]]:
        found = defaultdict(list)
        for site in self._computing:
            for fits, line in computed_names(self._index, site):
                found[fits].append((site, line))
        return found

    def use_by(self, task: TaskInfo) -> UsingTask | None:
        files = [task.file, *(frame.file for frame in task.frames)]
        if self._files.isdisjoint(files):
            return None
        holders = self._index.around(task)
        own = holders[0] if holders and holders[0].kind == "task" else None
        sites = [site for one in holders for site in one.sites if one is own or is_inherited(site)]
        templates = rendered(self._index, files, holders, sites)
        self._rendered.update(templates)
        sites += (site for file in templates for site in self._index.document(file).sites)
        scope = tuple(one for one in holders if not self._definitions.keys().isdisjoint(one.variables))
        routes = (
            [*([site.file] if site.file in templates else []), *route]
            for site in sites
            for name in self._leads.get(site, ())
            if (route := self._route(name, scope)) is not None
        )
        through = min(routes, key=len, default=None)
        if through is None:
            return None
        return {"task": task.name, "file": task.file, "line": task.line, "through": through}

    def _route(self, start: str, scope: tuple[Holder, ...]) -> list[str] | None:
        """The shortest chain of variables from this one to the one that was asked for."""
        known = self._routes.setdefault(scope, {self.name: []})
        if start not in known:
            known[start], chains = None, {start: [start]}
            for name in (pending := [start]):
                read = [new for one in self._in_scope(name, scope) for new in self._read_by(one)]
                if self.name in read:
                    known[start] = chains[name]
                    break
                for new in read:
                    if new not in chains:
                        chains[new] = [*chains[name], new]
                        pending.append(new)
        return known[start]

    def _read_by(self, definition: Definition) -> Iterator[str]:
        return (name for site in definition.sites for name in self._leads.get(site, ()))

    def _in_scope(self, name: str, scope: tuple[Holder, ...]) -> list[Definition]:
        own = [holder.variables[name] for holder in scope if name in holder.variables]
        shared = [one for one in self._definitions.get(name, ()) if one.holder is None]
        if own and own[0].holder and own[0].holder.kind != "play":
            return [own[0], *(one for one in shared if one.kind == "set_fact")]
        return [*own, *shared]

    def reached_files(self) -> set[str]:
        """Those that the playbook may read."""
        index = self._index
        roles = {role_folder(file) for file in index.loaded} | {None, ""}
        variables = (
            site.file
            for site, _, _ in self.direct
            if site.definition and site.definition.kind == "file"
            if role_folder(site.file) in roles or is_for_inventory(site.file)
        )
        return {*index.loaded, *self._rendered, *self._lookups, *variables}

    def notes(self, reached: set[str]) -> Iterator[str]:
        index = self._index
        unknown = [
            f"{site.file}:{site.line + one.line - 1}"
            for site in self._computing
            for one in (open_names(index, site) if site.file in reached else ())
        ]
        if unknown:
            yield f"Only a run knows which variable is read at {wording.some(dict.fromkeys(unknown))}."
        if self.name.startswith("ansible_"):
            yield "What Ansible and its plugins read for themselves is not listed."
        elif not index.files_with(self.name):
            close = near(self.name, index.words)
            yield f"No file has {self.name}" + (f"; did you mean {' or '.join(close)}?" if close else ".")


def computed_names(index: Index, site: Site) -> Iterator[tuple[re.Pattern[str], int]]:
    """What the names must look like that a site puts together or searches for, each with its line."""
    for one in site.parsed.names:
        for choice in _choices(index, site, one.pattern) if is_open(one.pattern) else [one.pattern]:
            if not is_open(choice):
                yield re.compile(f"^{regex_of(choice)}$"), site.line + one.line - 1
    for one in site.parsed.searches:
        for choice in _choices(index, site, one.pattern):
            if fits := _search_for(choice):
                yield fits, site.line + one.line - 1


def open_names(index: Index, site: Site) -> Iterator[Computed]:
    """Those of which the project's files tell nothing."""
    for one in site.parsed.names:
        if is_open(one.pattern) and any(map(is_open, _choices(index, site, one.pattern))):
            yield one
    for one in site.parsed.searches:
        for choice in _choices(index, site, one.pattern):
            if _search_for(choice) is None:
                yield Computed((ANY, ANY), one.line)


def _search_for(pattern: Pattern) -> re.Pattern[str] | None:
    """None for a regular expression that names nothing in particular."""
    search = "".join(part if isinstance(part, str) else ".*" for part in pattern)
    with contextlib.suppress(re.error):
        if re.search("[A-Za-z0-9]", re.sub(r"\\\w|\[.*?\]", "", search)):
            return re.compile(search)
    return None


def _choices(index: Index, site: Site, pattern: Pattern) -> list[Pattern]:
    holders, holder = [], site.holder
    while holder:
        holders.append(holder)
        holder = holder.parent
    return index.choices(pattern, holders)
