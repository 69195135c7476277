"""The variables that a task is sure to read for a host that cannot have them.

The text of the project names the suspects. Only for the tasks that they reach is Ansible asked.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby

from playscope_engine.analysis.other_hosts import OtherHosts
from playscope_engine.analysis.usage.documents import Definition, Site
from playscope_engine.analysis.usage.expressions import WORD, is_fixed
from playscope_engine.analysis.usage.index import role_folder
from playscope_engine.api import wording
from playscope_engine.api.errors import near
from playscope_engine.api.findings import Finding, finding
from playscope_engine.bridge.project import prediction
from playscope_engine.bridge.project.templating import AnsibleScope
from playscope_engine.bridge.project.walk import Walk
from playscope_engine.bridge.static.checking.steps import Step, Steps
from playscope_engine.model import paths
from playscope_engine.model.paths import Path
from playscope_engine.model.tasks import short_name
from playscope_engine.model.values import scalars

MAX_HINTS = 100
# What Ansible adds for a task or a template, and the facts of its own modules that have no prefix.
_SUPPLIED = frozenset([
    "environment", "omit", "play_hosts", "role_name", "role_path", "role_uuid", "role_names", "vars",
    "template_destpath", "template_fullpath", "template_host", "template_mtime", "template_path",
    "template_run_date", "template_uid", "packages", "services", "mount_points", "aggregate_mounts",
])  # fmt: skip
# Ansible does without these, or works them out only now and then.
_FORGIVING = (
    "name", "vars", "label", "apply", "until", "failed_when", "changed_when", "break_when", "retries",
    "pause", "notify", "listen", "tags", "environment", "module_defaults", "become_user", "become_method",
    "become_flags", "become_exe", "remote_user", "port", "register", "delay",
)  # fmt: skip
_OWN_FACT_MODULES = ("gather_facts", "package_facts", "service_facts", "mount_facts")


class Undefined:
    def __init__(self, steps: Steps) -> None:
        self._steps, self._index = steps, steps.index
        self._reported: set[tuple[str, int, str]] = set()
        self._known = set(_SUPPLIED)
        # Of the play at hand: the names that all its hosts have, and the variables that lead to a suspect.
        self._everywhere: set[str] = set()
        self._leading: set[str] = set()
        # For each name, the variables whose values are sure to read it.
        self._readers: defaultdict[str, set[str]] = defaultdict(set)
        self._sites: defaultdict[tuple[str, str], list[Site]] = defaultdict(list)
        for file, source in self._index.files.items():
            document = self._index.document(file)
            self._known.update(WORD.findall(source.text) if document.is_opaque else ())
            for site in document.sites:
                # Who asks in a condition whether it is defined knows that it may not be.
                self._known.update(site.parsed.tested if site.holder and not site.definition else ())
                if site.definition:
                    self._sites[site.definition.name, site.value].append(site)
                    for name in _sure_names(site):
                        self._readers[name].add(site.definition.name)

    def findings(self) -> Iterator[Finding]:
        may_have_any = False
        for walk, group in groupby(self._steps.all, lambda step: step.walk):
            steps = list(group)
            if walk.unknown:
                # An include that only a run can name may bring in anything that the project has.
                self._known.update(one.name for one in self._steps.definitions)
            self._enter(walk, steps)
            for step in steps:
                may_have_any |= self._may_bring_any(step)
                if may_have_any or _ends_the_play(step):
                    break
                if not step.visit.task.ignore_errors:
                    yield from self._judge(step)

    def _may_bring_any(self, step: Step) -> bool:
        """Whether the task may define names that no file of the project shows."""
        action = short_name(step.info.action)
        if action.endswith("_facts"):
            return action not in _OWN_FACT_MODULES
        if action != "include_vars" or not step.holders or "name" in step.visit.task.args:
            return False
        folders = self._index.folders_of(step.files)
        return not all(
            self._index.find(one, step.holders, folders, "vars") for one in step.holders[0].vars_files
        )

    def _enter(self, walk: Walk, steps: list[Step]) -> None:
        first, target = steps[0], self._steps.target
        own = [self._steps.own_variables(first.play, host).keys() for host in first.hosts]
        everywhere = set(own[0]).intersection(*own[1:]) if own else set()
        with prediction.within(walk.play, target.loader):
            everywhere.update(prediction.quick_scope(target.manager, walk.play, None).variables)
        for file in dict.fromkeys(one.info.file for one in steps if one.info.role):
            everywhere.update(self._of_roles.get(role_folder(file or ""), ()))
        self._everywhere, self._leading = everywhere, set()
        pending = [name for name in self._readers if self._is_suspect(name, first.hosts)]
        while pending:
            new = self._readers.get(pending.pop(), set()) - self._leading
            self._leading |= new
            pending += new

    @cached_property
    def _of_roles(self) -> dict[str | None, set[str]]:
        found: defaultdict[str | None, set[str]] = defaultdict(set)
        for one in self._steps.definitions:
            if one.kind == "file" and one.file in self._index.loaded:
                found[role_folder(one.file)].add(one.name)
        return found

    def _is_suspect(self, name: str, hosts: list[str]) -> bool:
        if name in self._everywhere or name in self._known:
            return False
        if name in self._written_for:
            return not self._written_for[name].issuperset(hosts)
        return not self._steps.may_change(name)

    @cached_property
    def _written_for(self) -> dict[str, set[str]]:
        """The names that tasks set only for their plays' hosts, each with those hosts."""
        hosts_of: defaultdict[Definition, set[str]] = defaultdict(set)
        for step in self._steps.all:
            for writer in step.holders[0].writes if step.holders else ():
                hosts_of[writer].update(() if step.visit.task.delegate_facts else step.play.hosts)
        return {
            name: set().union(*(hosts_of[one] for one in writers))
            for name, writers in self._steps.written.items()
            if all(hosts_of[one] for one in writers)
        }

    def _judge(self, step: Step) -> Iterator[Finding]:
        local = {name for holder in step.holders for name in holder.variables}
        loops = step.loop_names
        reads = [
            (site, read.path, site.line + read.line - 1)
            for site, bound in self._evaluated(step)
            for read in site.parsed.reads
            if read.sure and (name := str(read.path[0])) not in bound and name not in loops
            if name in self._leading or (name not in local and self._is_suspect(name, step.hosts))
        ]
        for scope in self._steps.scopes(step, [site.text for site, _, _ in reads]) if reads else ():
            for site, path, line in reads:
                for name, file, at in self._missing(scope, loops, path, (site.file, line), set()):
                    if (file, at, name) not in self._reported and self._steps.comes_to(step, scope, site):
                        self._reported.add((file, at, name))
                        yield from self._describe(step, scope.host, name, file, at)

    def _evaluated(self, step: Step) -> Iterator[tuple[Site, set[str]]]:
        """Each template that the task needs, with the names that those which include it have set."""
        args = step.visit.task.args
        for site in step.sites:
            # `debug: var` shows that it is undefined, and `assert` stops at its first false condition.
            is_shown = site.keyword == "debug" and "var" in args
            is_later = site.keyword == "assert" and site.value != next(iter(scalars(args.get("that"))), None)
            if not (site.keyword in _FORGIVING or is_shown or is_later):
                yield site, set()
        own, folders = step.holders[:1], self._index.folders_of(step.files)
        pending = [
            (one, set[str]()) for holder in own if holder.action == "template" for one in holder.templates
        ]
        seen: set[str] = set()
        for pattern, bound in pending:
            for file in self._index.find(pattern, own, folders) if is_fixed(pattern) else ():
                document = self._index.document(file)
                for site in document.sites if file not in seen and not self._index.is_data(file) else ():
                    yield site, bound
                    inner = bound | site.parsed.bound
                    pending += ((one.pattern, inner) for one in site.parsed.templates if one.sure)
                seen.add(file)

    def _missing(
        self,
        scope: AnsibleScope,
        loops: set[str],
        path: Path,
        place: tuple[str, int],
        seen: set[Path],
    ) -> Iterator[tuple[str, str, int]]:
        """Through the values that win for this host."""
        name = str(path[0])
        if name in loops or path in seen:
            return
        seen.add(path)
        if name not in scope.variables:
            yield from [(name, *place)] if self._is_suspect(name, [scope.host]) else ()
        elif name in self._leading and not self._steps.may_change(name):
            raw = paths.descend(scope.variables, path)[1]
            is_template = isinstance(raw, str) and scope.is_template(raw)
            sites = self._sites.get((name, str.__str__(raw)), []) if is_template else []
            for site in [one for one in sites if one.file in self._index.loaded][:1]:
                for read in (one for one in site.parsed.reads if one.sure):
                    at = site.file, site.line + read.line - 1
                    yield from self._missing(scope, loops, read.path, at, seen)

    def _describe(self, step: Step, host: str, name: str, file: str, line: int) -> Iterator[Finding]:
        if name in self._written_for:
            scope = self._steps.whole_scope(step, host)
            yield from OtherHosts(self._steps.target, scope, "static").written_elsewhere((name,))
            return
        others = [f"{one.file}:{one.line}" for one in self._index.definitions_of(name)]
        remedy = "Define it, give it with -e, or add a `default`."
        if others:
            remedy = f"The definition at {wording.some(others, 3)} does not hold there. {remedy}"
        elif len(self._reported) <= MAX_HINTS and (close := near(name, self._names)):
            remedy = f"Did you mean {close[0]}? If not, define it, or give it with -e."
        message = f"{name} is undefined for {host} when the task {step.info.name!r} reads it. {remedy}"
        yield finding("undefined", message, file, line, name, host)

    @cached_property
    def _names(self) -> set[str]:
        return {one.name for one in self._steps.definitions}


def _sure_names(site: Site) -> Iterator[str]:
    return (str(read.path[0]) for read in site.parsed.reads if read.sure)


def _ends_the_play(step: Step) -> bool:
    asked = step.visit.task.args.get("_raw_params") if short_name(step.info.action) == "meta" else None
    return str(asked).startswith("end_")
