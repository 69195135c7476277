"""The causes other than precedence that bear on a variable, or on a task."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from playscope_engine.analysis import conditions, missing_values, suspects, written_mistakes
from playscope_engine.analysis.conditions import TruthTest, truth_tests
from playscope_engine.analysis.interpreter import missing_library
from playscope_engine.analysis.other_hosts import OtherHosts
from playscope_engine.analysis.suspects import Used
from playscope_engine.analysis.task_files import TaskFiles
from playscope_engine.analysis.why import Why
from playscope_engine.api.answers import WhyAnswer
from playscope_engine.api.errors import CommandError
from playscope_engine.api.findings import Finding
from playscope_engine.api.protocol import MASK, Mode
from playscope_engine.masking.encoder import Encoder
from playscope_engine.masking.masker import Masker
from playscope_engine.model import paths
from playscope_engine.model.edits import Inputs
from playscope_engine.model.layout import Layout
from playscope_engine.model.paths import Path
from playscope_engine.model.references import looks_templated
from playscope_engine.model.scope import Scope
from playscope_engine.model.sources import Source, shown_path
from playscope_engine.model.tasks import BAD, Status
from playscope_engine.model.values import scalars
from playscope_engine.model.yaml_mistakes import Mistake

MAX_FINDINGS = 20
# A definition at these levels holds for a few tasks, and says nothing of a condition in another.
_NARROW_LEVELS = ("block-vars", "task-vars", "role-params", "include-params", "magic")
_TEMPLATE_NAME = re.compile(r"\bsrc[:=] *['\"]?([\w./-]+\.j2)\b")


@dataclass
class Findings:
    why: Why
    encoder: Encoder
    masker: Callable[[Scope], Masker]
    mode: Mode

    @cached_property
    def _layout(self) -> Layout:
        return self.why.target.layout()

    def of_variable(
        self, scope: Scope, path: Path, answer: WhyAnswer, inputs: Inputs | None
    ) -> list[Finding]:
        """Also of the variables that its template uses. `inputs` are those of the host's task."""
        found: list[Finding] = []
        # With whether the answer needs it: the others may be undefined on purpose.
        chain = {path: True}
        for use, is_needed in _uses(answer):
            with contextlib.suppress(CommandError):
                chain.setdefault(paths.parse(use["name"]), is_needed)
        texts = [text for one in chain for text in suspects.templates_at(scope, one)]
        passes = suspects.MAX_PASSES_AFTER_A_FAILURE if "problem" in answer else suspects.MAX_PASSES
        for reference in suspects.named_in(scope, texts, passes):
            if reference.path[0] == "hostvars":
                chain[reference.path] = chain.get(reference.path) or not reference.guarded
        for one, is_needed in chain.items():
            found += self._about(scope, one, is_needed)
            found += self._as_a_condition(scope, one, inputs, texts)
        return self._finished(found)

    def of_task(
        self,
        inputs: Inputs,
        used: list[Used],
        files: TaskFiles,
        status: Status | None,
        data: Mapping[str, Any],
    ) -> list[Finding]:
        target, scope, details = self.why.target, inputs.before, inputs.details
        task, found = target.task(scope.host), list[Finding]()
        found += missing_library(target, scope, details, data) if status == "failed" else ()
        modes = {one.path for one in scope.references_in(details.args.get("mode"))}
        for one in used:
            is_needed = one.row["suspect"] == "undefined" and (status is None or status in BAD)
            found += self._about(one.scope, one.path, is_needed, only_certain=one.path in modes)
        texts = [text for one in used for text in suspects.templates_at(one.scope, one.path)]
        for test, place in self._tests_of_task(inputs, files, texts):
            found += self._string_boolean(scope, test, place)
        found += self._not_booleans(inputs, is_past=status is not None)
        found += self._printed_booleans(scope, files)
        found += files.findings()
        for mistake in written_mistakes.in_task(target.sources, task) if task else ():
            assert task
            found.append(self._shown(mistake, task.file, details.no_log))
        return self._finished(found)

    def _finished(self, found: list[Finding]) -> list[Finding]:
        once: dict[object, Finding] = {}
        for one in found:
            line = None if one["kind"] == "unread-file" else one["line"]
            about = (one.get("name"), one.get("host")) if one["kind"] != "unread-file" else None
            once.setdefault((one["kind"], one["file"], line, about), one)
        kept = [*list(once.values())[:MAX_FINDINGS], *self._layout.unread_configs]
        return [self._masked(one) for one in kept]

    def _masked(self, one: Finding) -> Finding:
        one = {**one, "message": self.encoder.text(one["message"])}
        for key in ("name", "host"):
            if key in one:
                one[key] = self.encoder.text(one[key])
        return one

    def _about(
        self, scope: Scope, path: Path, is_needed: bool, only_certain: bool = False
    ) -> Iterator[Finding]:
        target, hosts = self.why.target, OtherHosts(self.why.target, scope, self.mode)
        own, inner = self.why.follow_hostvars(scope, path)
        if inner[0] in ("hostvars", "vars"):
            is_unknown = len(inner) > 2 and inner[0] == "hostvars" and scope.look_up(inner).undefined
            yield from hosts.missing_there(inner, is_needed) if is_unknown else ()
            return
        name, is_defined = str(inner[0]), inner[0] in own.variables
        yield from written_mistakes.unread_files(self._layout, own, name, is_defined)
        yield from written_mistakes.dropped_with_a_key(target, own, name)
        for definition in own.stack.resolve(inner[:1]).survivors:
            for mistake in written_mistakes.in_definition(target.sources, definition, inner):
                if mistake.certain or not only_certain:
                    shown = self.masker(own).raw(definition.layer, definition.path, definition.raw)
                    yield self._shown(mistake, definition.layer.file, MASK in scalars(shown))
        if is_needed and self.mode != "static" and _lacks(own, inner):
            yield from missing_values.missing_in_result(own, inner)
            yield from missing_values.missing_fact(own, inner, target.task(own.host)) if own is scope else ()
        if own is not scope and own.look_up(inner).undefined:
            yield from hosts.missing_there(("hostvars", own.host, *inner), is_needed)
        elif not is_defined:
            yield from hosts.written_elsewhere(inner)
        else:
            yield from hosts.written_for_localhost(inner)

    def _shown(self, mistake: Mistake, file: str | None, is_secret: bool) -> Finding:
        assert file
        if self.encoder.masking:
            mistake = written_mistakes.without_value(
                mistake, is_secret, self.why.target.sources[file].vaulted
            )
        return mistake.finding(file)

    def _as_a_condition(
        self, scope: Scope, path: Path, inputs: Inputs | None, texts: list[str]
    ) -> list[Finding]:
        """In the task, or else in any file that has been read."""
        looked = scope.look_up(path)
        if looked.undefined or looked.deferred or looked.problem:
            return []
        value, name, found = looked.value, paths.spell(path), list[Finding]()
        tests = list(self._tests_in(texts))
        if inputs and (isinstance(value, bool) or conditions.is_boolean_text(value)):
            suspects.follow(inputs, files := suspects.files_for(self.why.target, scope.host), None, {})
            tests += self._tests_of_task(inputs, files, [])
            found += (one for one in self._printed_booleans(scope, files) if one.get("name") == name)
        if inputs:
            found += self._not_booleans(inputs, is_past=False, only=path)
        if conditions.is_boolean_text(value) or not (inputs or isinstance(value, bool)):
            for test, file in self._tests_in_files(scope, path, whole=not conditions.is_boolean_text(value)):
                tests.append((test, f"{file}:{test.line}"))
                if test.use == "result" and not inputs:
                    found += filter(None, [conditions.not_boolean(name, value, file, test.line)])
        strings = (self._string_boolean(scope, test, place) for test, place in tests if test.path == path)
        return [*next(filter(None, strings), []), *found]

    def _tests_in_files(self, scope: Scope, path: Path, whole: bool) -> Iterator[tuple[TruthTest, str]]:
        """With `whole`, it is enough to find those in which the variable is all of a condition."""
        winner, name = scope.stack.winners.get(path[0]), str(path[0])
        if winner is None or winner.level in _NARROW_LEVELS:
            return
        alone = re.compile(
            rf"(?:when:|until:|that:|-) +['\"]?{re.escape(name)}[\w.]*['\"]? *(?:$|[,}}#])", re.M
        )
        sources = dict(self.why.target.sources)
        for file, source in (sources if whole else sources | self._templates_beside(sources)).items():
            if name in source.text and not source.vaulted and (not whole or alone.search(source.text)):
                yield from (
                    (one, file) for one in conditions.truth_tests_in_file(source.text) if one.path == path
                )

    def _templates_beside(self, sources: Mapping[str, Source]) -> dict[str, Source]:
        """Those that the files name, and that lie where a playbook's or role's templates do."""
        found = {}
        for file, source in sources.items():
            for name in _TEMPLATE_NAME.findall(source.text):
                for below in ("templates", "", os.path.join(os.pardir, "templates")):
                    with contextlib.suppress(CommandError):
                        path = shown_path(os.path.join(os.path.dirname(file), below, name))
                        found[path] = self.why.target.source(path)
                        break
        return found

    def _tests_of_task(
        self, inputs: Inputs, files: TaskFiles, texts: list[str]
    ) -> Iterator[tuple[TruthTest, str]]:
        scope, details = inputs.before, inputs.details
        for one in details.conditions:
            place = f"{one.file}:{one.line}" if one.file else f"the task's {one.keyword}"
            yield from ((test, place) for test in truth_tests(one.text, is_condition=True))
        for text in (*scope.templates_in(details.args), *scalars(list(details.keywords.values()))):
            yield from ((test, "this task") for test in truth_tests(text))
        for template in files.templates:
            yield from ((test, f"{template.file}:{test.line}") for test in truth_tests(template.text))
        yield from self._tests_in(texts)

    @staticmethod
    def _tests_in(texts: Iterable[str]) -> Iterator[tuple[TruthTest, str]]:
        return ((test, "another variable's template") for text in texts for test in truth_tests(text))

    def _string_boolean(self, scope: Scope, test: TruthTest, place: str) -> list[Finding]:
        own, path = self.why.follow_hostvars(scope, test.path)
        found = conditions.string_boolean(own, test._replace(path=path), place)
        return [found] if found and self.masker(own).variable(path, own.look_up(path).value) != MASK else []

    def _not_booleans(self, inputs: Inputs, is_past: bool, only: Path | None = None) -> Iterator[Finding]:
        task, decided = self.why.target.task(inputs.before.host), set[str]()
        for one in inputs.details.conditions:
            is_early = one.keyword in ("when", "that")
            tests = truth_tests(one.text, is_condition=True)
            # Ansible evaluates what stands in braces a second time.
            if looks_templated(one.text) or not (is_early or is_past) or {one.keyword, "when"} & decided:
                continue
            if only and (only, "result") not in (test[:2] for test in tests):
                continue
            scope = inputs.before if is_early else inputs.after
            looked = scope.look_at(one.text)
            # In a replay, a secret of any type is a text.
            is_secret = (
                isinstance(looked.value, str)
                and self.masker(scope).expression(one.text, looked.value) == MASK
            )
            if not (looked.deferred or looked.problem or is_secret):
                file, line = (one.file, one.line) if one.file or not task else (task.file, task.line)
                yield from filter(None, [conditions.not_boolean(one.text, looked.value, file, line)])
                decided |= set() if looked.value else {one.keyword}

    def _printed_booleans(self, scope: Scope, files: TaskFiles) -> Iterator[Finding]:
        for template in files.templates:
            for path, line in written_mistakes.printed_paths(template):
                if not self.masker(scope).is_secret_name(path[0]):
                    place = f"{template.file}:{line}"
                    yield from written_mistakes.printed_boolean(self.why.target.sources, scope, path, place)


def _lacks(scope: Scope, path: Path) -> bool:
    """Without templating: facts and results hold no template."""
    return paths.find(scope.variables, path[:2]) is paths.MISSING


def _uses(answer: WhyAnswer) -> Iterator[tuple[WhyAnswer, bool]]:
    for use in answer["uses"]:
        yield use, "problem" in answer
        yield from _uses(use)
