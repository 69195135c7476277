"""`export`. Its machinery is imported on use, so that a run does not pay for it."""

from __future__ import annotations

from playscope_engine.ask import Ask
from playscope_engine.commands import CommandError, quote
from playscope_engine.files import write_new_file
from playscope_engine.protocol import Json
from playscope_engine.reports import count, some
from playscope_engine.sources import real_path


def export(ask: Ask) -> Json:
    if not ask.session.edits.log:
        raise CommandError("there is no edit to export")
    if real_path(ask.text) in map(real_path, ask.target.sources):
        raise CommandError(f"{ask.text} is one of the project's files; give the export a name of its own")
    return _patch(ask) if "--patch" in ask.options else _script(ask)


def _write(ask: Ask, text: str) -> None:
    write_new_file(ask.text, text, overwrite="--force" in ask.options, hint="; --force overwrites it")


def _script(ask: Ask) -> Json:
    from playscope_engine.exporting.script import script_of

    edits = ask.session.edits
    script = script_of(edits, ask.target, ask.session.secrets)
    _write(ask, "".join(f"{line}\n" for line in script.lines))
    edits.exported = list(edits.log)
    message = f"Wrote {count(len(edits.log), 'edit')}. Repeat them with `--script {quote(ask.text)}`."
    return {"message": message, "warnings": script.warnings}


def _patch(ask: Ask) -> Json:
    from playscope_engine.exporting.patch import Patch

    edits = ask.session.edits
    patch = Patch(edits, ask.target, ask.session.secrets)
    files, unplaced = [draft.file for draft in patch.drafts.changed], patch.unplaced
    _write(ask, patch.drafts.patch())
    edits.exported = list(dict.fromkeys([*edits.exported, *patch.placed]))
    left_out = [
        f"Not placed: {some(one['names'])} for {some(one['hosts'])}, because {one['reason']}."
        for one in unplaced
    ]
    return {
        "message": f"Wrote a patch to {some(files)}. Apply it here with `git apply {quote(ask.text)}`."
        if files
        else f"{ask.text} is empty, since no file would change.",
        "files": files,
        "unplaced": unplaced,
        "warnings": [*left_out, *dict.fromkeys(patch.warnings)],
    }
