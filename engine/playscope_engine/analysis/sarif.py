"""Findings as SARIF 2.1.0, which code hosts show beside the lines of a pull request."""

from __future__ import annotations

import os
from pathlib import Path
from urllib.parse import quote

from playscope_engine.api.protocol import Json
from playscope_engine.api.usage import CHECK_KINDS, CheckFinding
from playscope_engine.model.sources import WORKING_FOLDER

_ERRORS = ("syntax-error", "undefined")
_BASE = "%SRCROOT%"


def sarif(findings: list[CheckFinding], notes: list[str], playbook: str) -> Json:
    """A finding that has no file, as of a `-e`, stands at the playbook: code hosts refuse one without."""
    rules = [{"id": kind, "shortDescription": {"text": summary}} for kind, summary in CHECK_KINDS.items()]
    notifications = [{"level": "note", "message": {"text": note}} for note in notes]
    run = {
        "tool": {"driver": {"name": "playscope", "rules": rules}},
        "originalUriBaseIds": {_BASE: {"uri": Path(WORKING_FOLDER).as_uri().rstrip("/") + "/"}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "results": [_result(one, playbook) for one in findings],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(found: CheckFinding, playbook: str) -> Json:
    file = found["file"] or playbook
    relative = {"uri": quote(os.fsencode(file)), "uriBaseId": _BASE}
    artifact = {"uri": Path(file).as_uri()} if os.path.isabs(file) else relative
    place = {"artifactLocation": artifact, "region": {"startLine": found["line"] or 1}}
    return {
        "ruleId": found["kind"],
        "level": "error" if found["kind"] in _ERRORS else "warning",
        "message": {"text": found["message"]},
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"playscope/v1": found["fingerprint"]},
    }
