"""What `explain` would find at each task, where that can be told without a run."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from playscope_engine.analysis import conditions, task_files
from playscope_engine.analysis.usage.documents import CONDITIONS, Definition, Site, scalars_in
from playscope_engine.analysis.usage.uses import rendered
from playscope_engine.api.findings import Finding
from playscope_engine.bridge import compat
from playscope_engine.bridge.project import prediction
from playscope_engine.bridge.project.search_path import files_named
from playscope_engine.bridge.static.checking.steps import Step, Steps
from playscope_engine.model import paths
from playscope_engine.model.references import as_template, looks_templated
from playscope_engine.model.values import scalars

_ONE_WORD = re.compile(r"true|false|yes|no|on|off|[yn01]|\{[{%].*[%}]\}", re.IGNORECASE | re.DOTALL)
_TESTS_TRUTH = re.compile(r"\b(if|not|ternary|[tT]rue|[fF]alse)\b")
# Unless `and` or `or` joins it to something else, such a condition gives a boolean.
_COMPARES = re.compile(r"^\s*not\b|[=!]=|[<>]|\b(is|in)\b|\|\s*bool\b")


class TaskFindings:
    def __init__(self, steps: Steps) -> None:
        self._steps, self._index, self._target = steps, steps.index, steps.target
        self._done: set[tuple[object, ...]] = set()
        self._sound: set[tuple[object, ...]] = set()

    def findings(self) -> Iterator[Finding]:
        searches = [found for step in self._steps.all if (found := self._files_on_search_path(step))]
        sent = {found[0] for found in searches}
        for found in searches:
            # A file that another task sends is hidden from this one on purpose.
            yield from (one for one in task_files.hidden_files(found) if one["file"] not in sent)
        for step in self._steps.all:
            templates = rendered(self._index, step.files, step.holders, step.sites)
            for site in (
                *step.sites,
                *(one for file in templates for one in self._index.document(file).sites),
            ):
                # A block's condition or a shared template is judged once in each play.
                if (site, step.walk) not in self._done and not self._doubtful.isdisjoint(_names_in(site)):
                    self._done.add((site, step.walk))
                    yield from self._truth_values(step, site)

    @cached_property
    def _doubtful(self) -> set[str]:
        """The variables that have a value other than a plain boolean, which no task changes."""
        names = {one.name for one in self._steps.definitions if not _is_boolean(one) and one.kind != "loop"}
        return {
            name for name in (*names, *self._target.manager.extra_vars) if not self._steps.may_change(name)
        }

    @cached_property
    def _maybe_boolean_words(self) -> set[str]:
        """The variables that could hold a text such as `false`."""
        names = set(self._target.manager.extra_vars)
        for one in self._steps.definitions:
            if one.value is None or any(
                _ONE_WORD.fullmatch(part.text.strip()) for part in scalars_in(one.value)
            ):
                names.add(one.name)
        return names

    def _truth_values(self, step: Step, site: Site) -> Iterator[Finding]:
        is_condition = site.keyword in (*CONDITIONS, "assert") and not looks_templated(site.value)
        if not is_condition and not _TESTS_TRUTH.search(site.text):
            return
        tests = conditions.truth_tests(site.value if is_condition else site.text, is_condition)
        tests = tuple(
            one for one in tests if one.path[0] in self._doubtful and one.path[0] not in step.loop_names
        )
        may_be_other = is_condition and (
            not _COMPARES.search(site.value) or re.search(r"\b(and|or)\b", site.value)
        )
        tests = tuple(one for one in tests if one.path[0] in self._maybe_boolean_words)
        # Asking Ansible is slow, so what has proved sound in a play is not asked again at its other tasks.
        own_vars = tuple(one for one in step.holders if one.variables and one.kind != "play")
        question = step.walk, own_vars, *(one[:2] for one in tests), may_be_other and site.value
        if question in self._sound or not (tests or may_be_other):
            return
        self._sound.add(question)
        for scope in self._steps.scopes(step, [site.text]):
            found = []
            for test in tests:
                value = self._steps.decided(
                    step, scope, compat.trusted(as_template(paths.as_expression(test.path)))
                )
                place = f"{site.file}:{site.line + test.line - 1}"
                if value and conditions.string_boolean(scope, test, place):
                    found.append(
                        conditions.string_boolean(self._steps.whole_scope(step, scope.host), test, place)
                    )
            if may_be_other and not found and self._steps.decided(step, scope, compat.trusted(site.text)):
                looked = scope.look_at(site.value)
                if not (looked.problem or looked.deferred):
                    found.append(conditions.not_boolean(site.value, looked.value, site.file, site.line))
            if any(found):
                self._sound.discard(question)
                yield from filter(None, found if self._steps.comes_to(step, scope, site) else ())

    def _files_on_search_path(self, step: Step) -> list[str]:
        task = step.visit.task
        if not task_files.sends_a_file(task.action) or step.visit.guessed_at:
            return []
        words = (word for text in scalars(task.args) if isinstance(text, str) for word in text.split()[:1])
        if not any(self._file_names[os.path.basename(word)] > 1 for word in words):
            return []
        sent = task_files.sent_file(
            self._steps.scope(step, next(iter(step.hosts), None)), task.action, task.args
        )
        with prediction.within(step.visit.play, self._target.loader):
            return files_named(self._target.loader, task.get_search_path(), *sent) if sent else []

    @cached_property
    def _file_names(self) -> Counter[str]:
        return Counter(map(os.path.basename, self._index.files))


def _names_in(site: Site) -> Iterator[str]:
    return (str(read.path[0]) for read in site.parsed.reads)


def _is_boolean(definition: Definition) -> bool:
    value = definition.value
    return value is not None and value.kind == "scalar" and isinstance(value.name, bool)
