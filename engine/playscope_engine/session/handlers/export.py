"""`export`. Its machinery is imported on use, so that a run does not pay for it."""

from __future__ import annotations

from collections import Counter

from playscope_engine.api import answers
from playscope_engine.api.commands import quote
from playscope_engine.api.errors import CommandError
from playscope_engine.api.wording import count, some
from playscope_engine.model.sources import real_path
from playscope_engine.session.registry import command
from playscope_engine.session.request import Request
from playscope_engine.session.user_files import write_new_file


@command(answers.EXPORT)
def _export(request: Request) -> answers.ExportAnswer:
    if not request.edits.log and ("--patch" in request.options or not request.edits.history.moves):
        raise CommandError("there is no edit to export")
    if real_path(request.text) in map(real_path, request.target.sources):
        raise CommandError(f"{request.text} is one of the project's files; give the export a name of its own")
    return _patch(request) if "--patch" in request.options else _script(request)


def _write(request: Request, text: str) -> None:
    write_new_file(request.text, text, overwrite="--force" in request.options, hint="; --force overwrites it")


def _script(request: Request) -> answers.ExportAnswer:
    from playscope_engine.exporting.script import script_of

    edits = request.edits
    script = script_of(edits, request.target, request.secrets)
    _write(request, "".join(f"{line}\n" for line in script.lines))
    edits.exported = list(edits.log)
    moves = Counter(move.command for move in edits.history.moves if move.index is not None)
    written = ", ".join(count(number, what) for what, number in {"edit": len(edits.log), **moves}.items())
    message = f"Wrote {written}. Repeat them with `--script {quote(request.text)}`."
    return {"message": message, "warnings": script.warnings}


def _patch(request: Request) -> answers.ExportAnswer:
    from playscope_engine.exporting.patch import Patch

    edits = request.edits
    patch = Patch(edits, request.target, request.secrets)
    files, unplaced = [one.file for one in patch.files.changed], patch.unplaced
    _write(request, patch.files.patch())
    edits.exported = list(dict.fromkeys([*edits.exported, *patch.placed]))
    left_out = [
        f"Not placed: {some(one['names'])} for {some(one['hosts'])}, because {one['reason']}."
        for one in unplaced
    ]
    return {
        "message": f"Wrote a patch to {some(files)}. Apply it here with `git apply {quote(request.text)}`."
        if files
        else f"{request.text} is empty, since no file would change.",
        "files": files,
        "unplaced": unplaced,
        "warnings": [*left_out, *dict.fromkeys(patch.warnings)],
    }
