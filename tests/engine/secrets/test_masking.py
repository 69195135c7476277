"""Nothing that reaches a screen holds a secret, and what is no secret stays readable."""

import base64
import hashlib
import json

import pytest

from playscope_engine.api.protocol import MASK
from playscope_engine.masking.secrets import Secrets
from support.console import Console

ARGS = "-i hosts.ini site.yml --vault-password-file vault-pass -k --become-password-file become"
DIGEST = hashlib.sha1(b"file-hush").hexdigest()
FILES = {
    "hosts.ini": "[web]\nweb1\nweb2 ansible_ssh_pass='ini hush words'\n",
    "become": "become-hush\n",
    "group_vars/all/vault.yml": """
        token: file-hush
        pin: q7z
        number: 918273
        pem: |
          first-hush-line
          second-hush-line
    """,
    "host_vars/web2.yml": "theirs: w8y\nshared: v9x\n",
    "loaded.yml": "loaded: loaded-hush\n",
    "inline": "inline-hush",
    "group_vars/all/vars.yml": """
        shared: open
        url: "db://app:{{ token }}@db"
        pointer: "{{ token }}"
        both: "{{ inline }} {{ token | upper }}"
        with_pin: "pin-{{ pin }}"
        base: /home
        users:
          - {name: alice, uid: 1001, home: "{{ base }}/alice", password: "{{ token }}", pin: "{{ pin }}"}
    """,
    "app.j2": "open={{ shared }}\nurl={{ url }}\npin={{ pin }}\ndigest={{ digest }}\n",
    "site.yml": """
        - hosts: web
          gather_facts: false
          vars_prompt: [{name: asked, prompt: Word}]
          vars: {ansible_winrm_password: play-hush}
          tasks:
            - include_vars: loaded.yml
            - set_fact: {digest: "{{ token | hash('sha1') }}"}
            - debug: {msg: "{{ [ansible_winrm_password, asked, loaded, inline, pem, number, digest, both] }}"}
            - set_fact: {quiet: "{{ 'fact-' ~ 'hsuh' | reverse }}"}
              no_log: "{{ true }}"
            - name: Quiet
              command: "echo {{ item | reverse }}"
              loop: [hsuh-meti]
              no_log: true
              register: told
            - name: Use {{ token }}
              fail:
                msg: "{{ item.name }} {{ item.password | upper }} {{ told.results[0].stdout }} {{ quiet }}"
              loop: "{{ users | map('combine', {'pin': ''}) }}"
    """,
}
NAMES = [
    "token",
    "pin",
    "number",
    "pem",
    "inline",
    "loaded",
    "asked",
    "url",
    "pointer",
    "both",
    "with_pin",
    "users",
    "digest",
    "quiet",
    "told",
    "item",
]
HIDDEN = ["hush", "HUSH", "q7z", "w8y", "v9x", "918273", DIGEST, base64.b64encode(b"file-hush").decode()]


@pytest.fixture
def project(make_project):
    project = make_project(FILES)
    project.encrypt("group_vars/all/vault.yml", "host_vars/web2.yml", "loaded.yml", "inline")
    inline = "".join(f"  {line}\n" for line in (project.root / "inline").read_text().splitlines())
    project.write({"group_vars/web.yml": f"inline: !vault |\n{inline}".encode()})
    return project


def test_secrets_are_masked_everywhere_until_revealed(project):
    with Console(project, ARGS, replies=["login-hush", "prompt-hush"]) as console:
        console.do("break Quiet", "continue", "after")
        assert console.do("result")["value"] == console.do("p result._result")["value"] == MASK
        assert console.do("args")["value"] == {"_raw_params": MASK}
        console.look_everywhere(["item", "told"])
        console.do("p task.args", "print(result._result)", "arg chdir=/usr")
        assert console.value("'/usr'") == "/usr"

        stop = console.do("continue")["stop"]
        assert stop["task"] == f"Use {MASK}"
        assert stop["failures"][0]["message"] == f"alice {MASK} {MASK} {MASK}"
        assert console.value("url") == f"db://app:{MASK}@db"
        user = {"name": "alice", "uid": 1001, "home": "/home/alice", "password": MASK, "pin": MASK}
        assert console.value("users") == [user]
        assert console.value("[item.name, item.home, item.password]") == ["alice", "/home/alice", MASK]
        assert console.value("users | map(attribute='name')") == ["alice"]
        assert console.value("token | length") == 9
        assert console.value("token is defined") is True
        assert console.do("why pointer")["definitions"][0]["raw"] == "{{ token }}"
        assert (
            console.do("render app.j2")["value"]
            == f"open=open\nurl=db://app:{MASK}@db\n{MASK}\ndigest={MASK}\n"
        )
        for expression in (
            *NAMES,
            *("token | b64encode", "token | upper", "number + 0", "pin ~ 'x'", "pem.splitlines()"),
            *("hostvars.web2.theirs", "hostvars.web2.shared", "hostvars[inventory_hostname].pin"),
            *("hostvars.web1", "hostvars.web2", "groups.web | map('extract', hostvars, 'pin')"),
            *("lookup('vars', 'pin')", "vars.pin", "lookup('file', 'loaded.yml')", "{token: 1}"),
            *("'login-' ~ 'hsuh' | reverse", "lookup('file', 'become')"),
        ):
            console.value(expression)
        console.do(
            "eval --hosts web shared", "eval --hosts web pin", "save out/saved users", "save out/result"
        )
        console.do("p task_vars", "p task_vars['digest']", "print(task_vars['pin'])", "p result._result")
        console.do("kept = task_vars['pin']", "p kept", "p host.vars", "p play_context.password")
        console.ask("p task_vars['hostvars']['web2']")
        console.ask("eval {}[token]")
        assert console.do("set inline=typed-hush")["echo"] == f"set --hosts web1 inline={MASK}"
        console.do("set pointer=other-hush", "push {pin: r6w-hush, open: 1}", "export out/script")
        console.do("export --patch out/patch")
        console.look_everywhere(NAMES)
        console.do("host web2")
        console.look_everywhere(["theirs", "shared", "ansible_ssh_pass"])
        assert console.view("source", file="hosts.ini")["text"].endswith(f"ansible_ssh_pass={MASK}\n")

        written = {path.name: path.read_text() for path in (project.root / "out").iterdir()}
        seen = [json.dumps(one) for one in (*console.received, written)]
        leaks = [text[: text.find(word) + 20][-300:] for word in HIDDEN for text in seen if word in text]
        assert not leaks, "\n".join(leaks)
        assert "PLAY [web]" in console.output and MASK in console.output

        console.do("secrets")
        assert console.value("[pin, number, inline, asked, digest, quiet]") == (
            ["q7z", 918273, "inline-hush", "prompt-hush", DIGEST, "fact-hush"]
        )
        assert "token: file-hush" in console.view("source", file="group_vars/all/vault.yml")["text"]


def test_a_merged_vault_and_the_default_of_a_prompt_are_masked(make_project):
    files = {
        "group_vars/all.yml": "db: {pin: q7z, port: 5}\n",
        "group_vars/web.yml": "db: {name: shop}\n",
        "site.yml": """
            - hosts: web
              gather_facts: false
              vars_prompt: [{name: asked, default: default-hush}]
              tasks: [debug: {msg: "it is {{ asked }}"}]
        """,
    }
    project = make_project(files, {"ANSIBLE_HASH_BEHAVIOUR": "merge"})
    project.encrypt("group_vars/all.yml")
    run = project.debug("eval db", "eval db.pin", "why db", "after", "result", args=ARGS.split(" -k")[0])
    assert run.answers[0]["value"] == {"pin": MASK, "port": MASK, "name": "shop"}
    assert run.answers[-1]["value"]["msg"] == f"it is {MASK}"
    assert "q7z" not in run.output


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("ansible_password: two words # note", f"ansible_password: {MASK} # note"),
        ('"ansible_become_pass": "a \\" b",', f'"ansible_become_pass": {MASK},'),
        ("web1 ansible_password=abc port=1", f"web1 ansible_password={MASK} port=1"),
        ("ansible_password = two words", f"ansible_password = {MASK}"),
        ('ansible_password:  "{{ vaulted }}"', None),
        ("ansible_ssh_private_key_file: id", None),
        ("ansible.builtin.debug: {var: ansible_host}", None),
        ("user: ansible", f"user: {MASK}"),
    ],
)
def test_passwords_in_a_source(line, shown):
    secrets = Secrets()
    secrets.add("ansible")
    assert secrets.mask_source(line) == (shown or line)
