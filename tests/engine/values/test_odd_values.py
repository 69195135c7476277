import json
import subprocess
import sys

from support.console import Console

BOMB = "b0: &b0 [x, x]\n" + "".join(f"b{n}: &b{n} [*b{n - 1}, *b{n - 1}]\n" for n in range(1, 41))
ODD = r"""
binary: !!binary /wD+
day: 2024-02-29
moment: 2024-02-29T10:00:00+01:00
keys: {1: a, "1": b, null: c, 2.5: d, 2024-01-01: e}
infinite: [.inf, .nan]
markup: "[bold]\e[31m[/x]"
inner: {"[red]\e]0;x\a": 1}
braces: !unsafe "{{ nothing }}"
"""
SITE = """
- hosts: web
  gather_facts: false
  tasks:
    - name: "[b]\\e[2J"
      command: printf '\\377\\000'
      register: raw
      # Newer versions refuse a module's output that is not UTF-8.
      ignore_errors: true
"""


def test_odd_values_pass_through_every_look(make_project):
    odd = f"{ODD}huge: 0x{'f' * 5000}\nlarge: {10**30}\ndeep: {'[' * 120}{']' * 120}\n"
    project = make_project({"host_vars/web1.yml": odd.encode(), "site.yml": SITE})
    with Console(project) as console:
        console.do("after")
        names = [
            "binary",
            "day",
            "moment",
            "keys",
            "infinite",
            "markup",
            "inner",
            "braces",
            "huge",
            "large",
            "deep",
            "raw",
        ]
        console.look_everywhere(names)
        assert {name: console.do(f"why {name}")["value"] for name in names[:-2]} == {
            "binary": "\\xff\x00\\xfe",
            "day": "2024-02-29",
            "moment": "2024-02-29T10:00:00+01:00",
            "keys": {"1": "a", "1 ": "b", "null": "c", "2.5": "d", "2024-01-01": "e"},
            "infinite": ["inf", "nan"],
            "markup": "[bold]\x1b[31m[/x]",
            "inner": {"[red]\x1b]0;x\a": 1},
            "braces": "{{ nothing }}",
            "huge": "(a number of 20000 bits)",
            "large": 10**30,
        }
        assert console.do("why deep")["cut"]
        for name in names:
            console.ask(f"eval {name}")
            console.do(f"p task_vars.get('{name}')")
        # What the editor offers reads back as the same value.
        for name in names[:8]:
            console.do(f"set copy={console.view('value', name=name)['yaml']}")
            assert console.do("why copy")["value"] == console.do(f"why {name}")["value"], name
        console.do("export out/script", "export --patch out/patch", "ring = [1]; ring.append(ring)")
        assert console.do("p ring")["value"] == [1, "(circular)"]
        assert "circular" in console.ask("task_vars['ring'] = ring")["error"]
        assert console.do("p range(10**12)")["value"] == "range(0, 1000000000000)"
        for text in (
            "2024-13-45",
            "9" * 5000,
            "!!int x",
            "!!python/name:os.system",
            "{[1]: 2}",
            "a\x01",
            "*a",
        ):
            assert not console.ask(f"set bad={text}")["ok"], text
        assert console.do("continue")["exit"]["code"] == 0


def test_an_alias_bomb_in_the_project_is_cut(make_project):
    project = make_project({"host_vars/web1.yml": BOMB + "pointer: '{{ b2 }}'\n", "site.yml": SITE})
    with Console(project) as console:
        console.look_everywhere(["b40"], limit=2000)
        assert console.do("p task_vars['b40']")["cut"]
        assert console.value("b2") == [[["x", "x"]] * 2] * 2
        assert "limit" in console.ask("push @host_vars/web1.yml")["error"]
        console.do("set b0=1", "set pointer=2", "export --patch out/patch")


def test_a_result_of_50_megabytes_is_cut_and_can_be_saved(make_project):
    site = """
        - hosts: web1
          gather_facts: false
          tasks:
            - large:
    """
    action = """
        from ansible.plugins.action import ActionBase

        class ActionModule(ActionBase):
            def run(self, tmp=None, task_vars=None):
                return {"text": "x" * 50_000_000}
    """
    project = make_project({"site.yml": site, "action_plugins/large.py": action})
    with Console(project) as console:
        console.do("after")
        answer = console.ask("result", limit=1000)
        assert answer["cut"] and len(json.dumps(answer)) < 2000
        assert "50,000,000 characters" in answer["value"]["text"] and "save" in answer["value"]["text"]
        console.do("save out/all")
        assert len(json.loads((project.root / "out/all").read_text())["text"]) == 50_000_000
        assert "exists" in console.ask("save out/all")["error"]


def test_yaml_past_a_limit_is_refused_under_a_cap():
    probe = """
import json, resource, sys
from playscope_engine.model import yaml_input
from playscope_engine.api.errors import CommandError
texts = json.load(sys.stdin)
resource.setrlimit(resource.RLIMIT_AS, (400_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
for text in texts:
    try:
        yaml_input.check(text, "it")
        print("taken")
    except CommandError as error:
        print(error)
"""
    chain = "a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 60))
    texts = {
        BOMB: "100,000 values",
        "[" * 900_000: "deeper than the limit of 50",
        chain: "deeper than the limit of 50",
        "&a [*a]": "contains itself",
        "x" * 1_000_001: "1,000,000 bytes",
        f"[&a {'x' * 500_000}{', *a' * 50}]": "100,000 values",
        "[" * 50 + "]" * 50: "taken",
    }
    done = subprocess.run(
        [sys.executable, "-c", probe], input=json.dumps([*texts]), text=True, capture_output=True, check=True
    )
    for said, expected in zip(done.stdout.splitlines(), texts.values(), strict=True):
        assert expected in said
