"""No secret reaches a recording."""

import base64
import gzip
import hashlib
import stat

from support.project import ARGS
from support.replaying import FILE, recording, replaying

MASK = "********"
SITE = """
- hosts: web1
  gather_facts: false
  vars_files: [vaulted.yml, inline.yml]
  vars: {url: "db://app:{{ vault_key }}@db1"}
  tasks:
    - name: print what later turns out to be secret
      debug: {msg: "token {{ 'late-' ~ 'Canary' }}, or so"}
      register: early
    - set_fact: {digest: "{{ vault_key | hash('sha1') }}", pin_again: "{{ vault_pin + 1 }}"}
    - debug: {msg: "{{ item }} {{ inline_key | b64encode }} {{ url }}"}
      loop: "{{ [vault_key] | map('upper') | list }}"
    - name: hidden
      debug: {msg: "{{ 'result-' ~ 'Canary' }}"}
      no_log: true
      register: quiet
    - set_fact: {kept: "{{ 'late-' ~ 'Canary' }}", literal: argument-Canary}
      no_log: true
    - {include_vars: loaded.yml, no_log: true}
    - name: never run
      command: login --password unreached-Canary
      no_log: true
      when: false
    - {name: last, debug: {msg: done}}
"""


def test_secrets_are_masked_even_with_show_secrets(make_project):
    project = make_project(
        {
            "hosts.ini": "web1 ansible_password=inventory-Canary\nidle ansible_become_password=idle-Canary\n",
            "site.yml": SITE,
            "vaulted.yml": "vault_key: vault-Canary\nvault_pin: 731\nvault_users: {key-Canary: {uid: 5}}\n",
            "loaded.yml": "loaded: loaded-Canary\n",
            FILE: "an older file",
        }
    )
    project.encrypt("vaulted.yml")
    inline = project.ansible(
        "vault", "encrypt_string --vault-password-file vault-pass -n inline_key inline-Canary"
    )
    project.write({"inline.yml": inline.stdout})
    args = f"{ARGS} --vault-password-file vault-pass"
    with recording(project, args, show_secrets=True, overwrite=True) as live:
        assert live("eval vault_key")["value"] == "vault-Canary"
        for line in (
            "set vault_key=edit-Canary",
            "undo",
            "push {ansible_ssh_pass: pushed-Canary}",
            "break last",
        ):
            assert live(line)["ok"]
        assert live("continue")["stop"]["task"] == "last"
        assert live("set vault_pin=917")["ok"]
        assert live("continue")["exit"]["code"] == 0
        assert live.notices == []

    path = project.root / FILE
    text = gzip.decompress(path.read_bytes()).decode()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert [one.name for one in project.root.glob(f"*{FILE}*")] == [FILE]
    assert "-canary" not in text.lower()
    assert hashlib.sha1(b"vault-Canary").hexdigest() not in text
    assert base64.b64encode(b"inline-Canary").decode() not in text
    assert inline.stdout.split()[-2] not in text
    assert not any(f"{around}{pin}" in text for pin in (731, 732, 917) for around in (",", "[", "=", ',"'))

    with replaying(path, show_secrets=True) as replay:
        assert replay("after")["ok"]
        assert replay("result")["value"]["msg"] == f"token {MASK}, or so"
        assert replay("goto 8")["stop"]["task"] == "last"
        for name in ("vault_key", "inline_key", "digest", "quiet", "kept", "loaded", "vault_users.x"):
            assert replay(f"eval {name}")["value"] == MASK
        why = replay("why url")
        assert why["value"] == f"db://app:{MASK}@db1"
        assert [(one["file"], one["line"]) for one in why["uses"][0]["definitions"]] == [("vaulted.yml", 1)]
        # None of these may be worked out from the mask.
        for expression in (
            "vault_key | length",
            "vault_key == 'x'",
            "vault_pin > 1",
            "url[12:]",
            "quiet is failed",
        ):
            assert "needs a secret" in replay(f"eval {expression}")["error"]
        assert "needs a secret" in replay("eval (vault_key | upper).x")["error"]
        assert replay("eval vault_key is defined")["value"] is True
        assert replay("edits")["edits"][1]["command"] == f"set --hosts web1 vault_pin={MASK}"
        assert "cannot be replayed" in replay("secrets --show")["error"]
        source = replay({"view": "source", "file": "site.yml"})["text"].split("\n")
        assert len(source) == SITE.count("\n")
        assert source[-6:-4] == ["    - name: never run", f"      command: {MASK}"]


def test_a_private_prompt_is_masked(make_project):
    site = """
    - hosts: web1
      gather_facts: false
      vars_prompt: [{name: asked, private: true, default: prompt-Canary}]
      tasks: [{debug: {msg: "it is {{ asked }}"}}]
    """
    project = make_project({"site.yml": site})
    done = project.playscope(f"run --no-stop --record {FILE} {ARGS}")
    assert done.returncode == 0
    text = gzip.decompress((project.root / FILE).read_bytes()).decode()
    assert "it is <<secret:" in text
    assert "prompt-Canary" not in text
