"""What templates make of secrets is masked, and learning it evaluates nothing a second time."""

import base64
import gzip
import hashlib
import json
import random
import re
import textwrap

import pytest
import yaml
from jinja2 import Template

from playscope_engine.api.protocol import MASK
from playscope_engine.masking.secrets import Secrets
from support.console import Console

ARGS = "-i hosts.ini site.yml --vault-password-file vault-pass --diff"
TOKEN = "Tr0mbone-Hush"
PHRASE = " ".join(f"hush{index}'s<&>" for index in range(14))
FILES = {
    "filter_plugins/issue.py": """
        def issue(token, name):
            open("out/issued", "a").write(name + "\\n")
            return name
        class FilterModule:
            def filters(self):
                return {"issue": issue}
    """,
    "group_vars/all/vault.yml": yaml.safe_dump(
        {
            "key_prod": TOKEN,
            "pin_prod": "q7z",
            "phrase": PHRASE,
            "link": "{{ stage }}/path-hush",
            "id": 918273,
        }
    ),
    "group_vars/all/main.yml": """
        stage: prod
        port_prod: 5432
        lowered: "{{ vars['key_' ~ stage] | lower }}"
        issued: "{{ 1 | issue('variable') }}"
    """,
    "host_vars/web2.yml": 'theirs: "{{ key_prod | reverse }}"\n',
    "pin.j2": "{{ stage }}\n{{ vars['pin_' ~ stage] | upper }}\n",
    "hidden.yml": "- stat: path=case-hush follow=no\n",
    "app.j2": """
        port={{ port_prod }}
        key={{ key_prod }}
        sum={{ key_prod | hash('md5') }}
        pin={{ pin_prod }}
    """,
    "out/app": "port=80\nkey=earlier-hush\nsum=earlier-hush-sum\npin=w8y\n",
    "site.yml": """
        - hosts: web1
          gather_facts: false
          tasks:
            - debug: {msg: "{{ key_prod | issue('wanted') }}"}
            - {debug: {msg: "{{ key_prod | issue('skipped') }}"}, when: false}
            - set_fact: {joined: "{{ key_prod }} {{ issued }}"}
            - name: Use {{ key_prod | upper }}
              debug:
                msg:
                  - "{{ lowered }} {{ hostvars.web2.theirs }} {{ lookup('vars', 'key_' ~ stage).swapcase() }}"
                  - "{{ key_prod[1:] }} {{ key_prod | list | join('.') }} {{ link }} {{ id + 1 }}"
                  - "{{ phrase | e }} {{ {'a': {'b': phrase} } | to_nice_yaml(width=40) }}"
                  - "{{ ('u:' ~ pin_prod) | b64encode }}"
            - command: printenv AUTH
              environment: {AUTH: "{{ ('user:' ~ key_prod) | b64encode }}"}
            - name: Write
              template: {src: app.j2, dest: out/app}
            - slurp: {src: out/app}
              register: read
            - include_tasks: hidden.yml
    """,
}
HIDDEN = [
    *("hush", "hsuh", "h.u.s.h", "q7z", "w8y", "918274", hashlib.md5(TOKEN.encode()).hexdigest()),
    *(
        base64.b64encode(text.encode()).decode()[4:-4]
        for text in (f"user:{TOKEN}", f"port=5432\nkey={TOKEN}")
    ),
    base64.b64encode(b"u:q7z").decode(),
]


def leaks(text):
    found = (re.search(f".{{0,80}}{re.escape(word)}.{{0,20}}", text, re.IGNORECASE) for word in HIDDEN)
    return [one[0] for one in found if one]


@pytest.mark.versions
def test_derived_secrets_are_masked_and_no_filter_runs_again(make_project):
    project = make_project(FILES)
    project.encrypt("group_vars/all/vault.yml", "hidden.yml")
    with Console(project, ARGS, recording="run.playscope") as console:
        console.do("break Write", "break hidden.yml:1", "continue")
        assert console.do("after", "result")["diff"].splitlines()[3:] == [
            *("-port=80", f"-{MASK}", f"-{MASK}", f"-{MASK}"),
            *("+port=5432", f"+key={MASK}", f"+sum={MASK}", f"+{MASK}", ""),
        ]
        console.do("continue")
        assert console.do("args")["value"] == {"path": MASK, "follow": MASK}
        assert (project.root / "out/issued").read_text().split() == ["wanted", "variable"]
        for expression in (
            *("lowered", "read.content", "hostvars.web2.theirs", "key_prod ~ (key_prod | upper)"),
            *("vars['pin_' ~ stage] | upper", "hostvars[inventory_hostname]['pin_' ~ stage] | upper"),
            *("lookup('vars', 'pin_' ~ stage) | upper", "vars.get('pin_' + stage) | upper"),
            "pin_prod ~ key_prod[:3]",
        ):
            assert set(console.value(expression)) == {"*"}, expression
        assert console.do("render pin.j2")["value"] == f"prod\n{MASK}\n"
        assert console.value("vars['port_' ~ stage] | string") == "5432"
        assert console.value("stage ~ port_prod ~ ':' ~ key_prod") == f"prod5432:{MASK}"
        assert console.do("continue")["exit"]["code"] == 0
        assert not leaks(json.dumps(console.received) + console.output)
    assert not leaks(gzip.decompress((project.root / "run.playscope").read_bytes()).decode())
    assert f"key={TOKEN}\n" in (project.root / "out/app").read_text()


def test_a_secret_is_found_however_it_is_encoded_quoted_or_folded():
    chance = random.Random(11)
    for _ in range(60):
        words = ["".join(chance.choices("QXZJ", k=5)) + chance.choice("'\"<&\\:é/") + "K" for _ in range(8)]
        secret, secrets = " ".join(words), Secrets()
        secrets.add(secret)
        folded = [yaml.dump({"a": secret}, width=20, allow_unicode=True, default_style=one) for one in "'\""]
        quoted = [
            Template("{{ s | " + name + " }}").render(s=secret) for name in ("e", "tojson", "urlencode")
        ]
        for text in (*folded, *quoted, *map(json.dumps, folded + quoted), *folded[0].splitlines()):
            assert not re.search("[QXZJ]{5}", secrets.mask(text)), text
        for before in range(3):
            encoded = base64.b64encode(b"-" * before + secret.encode() + b"end").decode()
            assert secrets.mask(f"is {encoded}.") == f"is {MASK}."
            assert len(secrets.mask(textwrap.fill(encoded, 30))) < 20


def test_watching_templates_changes_no_result(make_project):
    site = """
        - hosts: web1
          gather_facts: false
          vars: {ansible_password: long-secret, lazy: {good: [1, 2, 3], bad: "{{ missing }}"}}
          tasks:
            - debug: {msg: "{{ lookup('vars', 'all_of')[item] }}"}
              vars: {all_of: {a: "{{ ansible_password[::-2] * 2 }}", b: "{{ [1] + [2 - 3] }}"}}
              loop: [a, b]
            - {debug: {msg: "{{ lazy | dict2items | map(attribute='key') }}"}, ignore_errors: true}
            - {debug: {msg: "{{ missing[1:] | default(ansible_password.upper()) }}"}, ignore_errors: true}
            - {debug: {msg: "{{ ansible_password + 1 }}"}, ignore_errors: true}
            - {debug: {msg: "{{ (missing + 1) | default('none') }}"}, ignore_errors: true}
            - {debug: {msg: "{{ ansible_password | no_such_filter }}"}, ignore_errors: true}
    """
    project = make_project({"site.yml": site})
    plain = project.ansible("playbook", "-i hosts.ini site.yml")
    watched = project.playscope("run --no-stop --record run.playscope -i hosts.ini site.yml")
    assert "ok=6" in plain.stdout
    assert (watched.stdout, watched.stderr) == (plain.stdout, plain.stderr)
