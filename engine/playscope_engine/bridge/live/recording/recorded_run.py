"""What a recording keeps for a run that resumes from it: how it was started, and each task's inputs."""

from __future__ import annotations

import datetime
import os
import shlex
import subprocess
from typing import cast

from ansible import context

from playscope_engine.api.protocol import MASK
from playscope_engine.masking.secrets import mentions_password
from playscope_engine.model.inputs import Inputs
from playscope_engine.model.tasks import Outcome
from playscope_engine.recording import entries
from playscope_engine.recording.redaction import Redactor

# What a module returns in place of an argument that it takes for a secret.
_HIDDEN_ARGUMENT = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"
_GIT_SECONDS = 5


def playbook_names() -> list[str]:
    return [os.path.basename(path) for path in context.CLIARGS["args"]]


def git_commit() -> str | None:
    """Of the first playbook's repository."""
    folder = os.path.dirname(os.path.abspath(context.CLIARGS["args"][0]))
    try:
        done = subprocess.run(
            ["git", "rev-parse", "--verify", "--quiet", "HEAD"],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_GIT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout.strip() or None


def run_fields(args: list[str], redactor: Redactor) -> entries.Run:
    def masked(word: str) -> str:
        shown = redactor.secrets.mask_source(word)
        # A short password in JSON without spaces is found in no other way.
        return MASK if word.startswith("{") and MASK not in shown and mentions_password(word) else shown

    return {
        "time": datetime.datetime.now(datetime.timezone.utc).isoformat(timespec="seconds"),
        "command": shlex.join(["ansible-playbook", *map(masked, args)]),
        "playbooks": playbook_names(),
        "commit": git_commit(),
        "check": bool(context.CLIARGS.get("check")),
    }


def hides_an_argument(outcome: Outcome) -> bool:
    parts = (outcome.data, *(item.data for item in outcome.items))
    return any(_HIDDEN_ARGUMENT in str(part.get("invocation")) for part in parts)


def inputs_fields(inputs: list[Inputs], is_secret: bool, redactor: Redactor) -> entries.Inputs:
    """Asked again whenever a text has turned out to be a secret. A digest would let anyone test a guess."""
    calls = []
    for one in inputs:
        is_open = not (is_secret or one.texts is None or any(map(redactor.holds_secret, one.texts)))
        call = {
            "index": one.index,
            "address": redactor.mask(one.address),
            "delegate": one.delegate and redactor.mask(one.delegate),
            "controller": one.controller,
            "changed": one.changed,
            "failed": one.failed,
            **({"item": one.item, "args": one.args, "files": one.files} if is_open else {}),
        }
        calls.append({name: value for name, value in call.items() if value is not None})
    return cast(entries.Inputs, {"calls": calls})
