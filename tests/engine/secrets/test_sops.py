"""community.sops, with the real sops and age. `.ci/install-sops` brings the first two."""

import os
import shutil
from pathlib import Path

import pytest

from playscope_engine.api.protocol import MASK
from support.console import Console
from support.project import ARGS
from support.replaying import entries_of

INSTALLED = Path(__file__).parents[3] / ".venvs/sops"
PATH = f"{INSTALLED}/program/bin{os.pathsep}{os.environ['PATH']}"
pytestmark = pytest.mark.skipif(
    not (INSTALLED / "ansible_collections/community/sops").is_dir()
    or not all(shutil.which(name, path=PATH) for name in ("sops", "age-keygen")),
    reason="needs age, and what .ci/install-sops installs",
)

ENCRYPTED = {
    "group_vars/web.sops.yml": "user: tuba-player\ntoken: tr0mbone-s3cret\n",
    "host_vars/web1/keys.sops.yml": "key: cl4rinet-case\n",
    "host_vars/db1.sops.yml": "far: b4ssoon-reed\n",
    "loaded.sops.yml": "loaded: fl4geolet-tune\n",
    "task.sops.yml": "only: h4rp-string\n",
    "single.sops.yml": "single: ob0e-d-amore\n",
}
SECRETS = ["tr0mbone", "cl4rinet", "b4ssoon", "fl4geolet", "ob0e", "h4rp"]
FILES = {
    "group_vars/all.yml": """
        token: ordinary
        header: "Bearer {{ token }}"
        opened: "{{ blob | community.sops.decrypt(input_type='yaml', output_type='yaml') | from_yaml }}"
    """,
    "site.yml": """
        - hosts: web1
          gather_facts: false
          tasks:
            - {name: load, community.sops.load_vars: {file: loaded.sops.yml}}
            - {name: use, debug: {msg: "{{ header }} {{ key }} {{ loaded }}"}}
            - {name: look up, debug: {msg: "{{ lookup('community.sops.sops', 'task.sops.yml') }}"}}
            - {name: write, copy: {dest: out/token, content: "{{ token }}"}}
    """,
}


def test_what_sops_decrypts_is_secret_and_has_its_file(make_project):
    env = {
        "PATH": PATH,
        "SOPS_AGE_KEY_FILE": "age.key",
        "SOPS_DISABLE_VERSION_CHECK": "1",
        "ANSIBLE_COLLECTIONS_PATH": str(INSTALLED),
        "ANSIBLE_VARS_ENABLED": "host_group_vars,community.sops.sops",
    }
    project = make_project({**FILES, **ENCRYPTED}, env)
    project.run(["age-keygen", "-o", "age.key"]).check_returncode()
    recipient = project.run(["age-keygen", "-y", "age.key"]).stdout.strip()
    for file in ENCRYPTED:
        project.run(["sops", "--encrypt", "--age", recipient, "--in-place", file]).check_returncode()
    blob = (project.root / "single.sops.yml").read_text().replace("\n", "\n  ")
    project.write({"group_vars/web.yml": f"blob: |\n  {blob}"})

    with Console(project, ARGS, recording=str(project.root / "run.playscope")) as console:
        for _ in ("before the run has asked the plugin", "and after"):
            token, key = console.do("why token"), console.do("why key")
            assert (token["value"], key["value"]) == (MASK, MASK)
            places = [(one["file"], one["line"]) for one in token["definitions"]]
            assert places == [("group_vars/web.sops.yml", 2), ("group_vars/all.yml", 1)]
            assert key["definitions"][0]["file"] == "host_vars/web1/keys.sops.yml"
            console.do("why header", "why opened", "eval hostvars.db1.far", "diff web1 db1", "layers")
            console.do("eval lookup('community.sops.sops', 'loaded.sops.yml')")
            assert console.view("source", file="group_vars/web.sops.yml")["vaulted"]
            console.do("after", "result", "step")
        console.do("after", "result", "step", "why loaded", "pop web.sops.yml")
        assert console.do("continue")["exit"]["code"] == 0
    assert (project.root / "out/token").read_text() == "ordinary"
    shown = console.everything + str(entries_of(project.root / "run.playscope"))
    assert [secret for secret in SECRETS if secret in shown] == []
