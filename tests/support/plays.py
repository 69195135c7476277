"""Seeded plays with roles, includes, blocks and handlers, which fail at one task until they are mended."""

import os
import random
from dataclasses import dataclass

import yaml

HOSTS = ["web1", "web2", "db1"]
GATE = "gate"
# For a longer search: PLAYSCOPE_TEST_SEEDS=10:60
SEEDS = range(*map(int, os.environ.get("PLAYSCOPE_TEST_SEEDS", "0:2").split(":")))
# It changes a file only where that differs, as a module would, but costs no interpreter start.
WRITE = """
    from pathlib import Path

    from ansible.plugins.action import ActionBase


    class ActionModule(ActionBase):
        def run(self, tmp=None, task_vars=None):
            name = f"{self._task.args['name']}-{task_vars['inventory_hostname']}"
            path, text = Path("out", name), str(self._task.args["text"])
            with open("writes.log", "a") as log:
                print(name, file=log)
            changed = not path.exists() or path.read_text() != text
            path.write_text(text)
            return {"changed": changed, "text": text}
"""
# All that tasks have written, so that a variable that is lost or left over shows in the files.
STATE = (
    "{{ trail | default('') }} {{ loaded | default('') }} {{ ansible_facts.gathered | default('') }}"
    " {{ last.changed | default('') }} {{ exported | default('') }}"
    " {{ ansible_failed_task.name | default('') }}"
)
PASS = "{{ outer | default('') }}{{ inner | default('') }}"


@dataclass
class GeneratedPlay:
    """Each `write` task leaves a file in out/, and a line in writes.log every time that it runs."""

    files: dict
    # Laid over `files`, they let the task named `gate` pass. So does the variable `ready`.
    mended: dict
    # The hosts on which it fails.
    failing: list


def generate(seed, size=6, serial=None):
    """`size` is the number of top-level entries. With `serial`, the gate fails in the last batch."""
    rng = random.Random(seed)
    maker = _Maker(rng)
    failing = sorted(rng.sample(HOSTS, rng.choice([1, 1, 2, 3])), key=HOSTS.index)
    failing = HOSTS[-1:] if serial else failing
    roles = [maker.role(0)]
    tasks = [maker.entry(0, "") for _ in range(size)]
    tasks.insert(rng.randrange(size // 2, size + 1), maker.gate())
    play = {
        "hosts": "all",
        "gather_facts": False,
        **({"serial": serial} if serial else {}),
        "roles": roles,
        "tasks": tasks,
        "post_tasks": [maker.write()],
        "handlers": [
            {**_handler("first"), "notify": "second"},
            _handler("second"),
            {"name": "third", "include_tasks": maker.file("", [_handler("fourth"), _handler("fifth")])},
        ],
    }
    files = {name: yaml.safe_dump(data, sort_keys=False) for name, data in maker.files.items()}
    files |= {"site.yml": yaml.safe_dump([play], sort_keys=False), "action_plugins/write.py": WRITE}
    files |= {f"host_vars/{host}.yml": "ready: false\n" for host in failing}
    return GeneratedPlay(files, {f"host_vars/{host}.yml": "ready: true\n" for host in failing}, failing)


def _handler(name):
    # Named after the state, so that each flush has a file of its own.
    return {"name": name, "write": {"name": name + "{{ trail | default('') | length }}", "text": name}}


class _Maker:
    def __init__(self, rng):
        self.rng = rng
        self.files = {}
        self._count = 0

    def name(self, kind):
        self._count += 1
        return f"{kind}{self._count}"

    def file(self, folder, data):
        name = self.name("file") + ".yml"
        self.files[folder + name] = data
        return name

    def write(self, handlers=("first", "second", "third")):
        name = self.name("write")
        task = {"name": name, "write": {"name": name + PASS, "text": STATE}, "register": "last"}
        return task | ({"notify": self.rng.choice(handlers)} if self.rng.random() < 0.5 else {})

    def gate(self):
        """It lies in no block with a rescue, and every host comes to it."""
        gate = {"name": GATE, "assert": {"that": "ready | default(true)"}}
        around = [self.write(), gate, self.write()]
        return self.rng.choice(
            [
                gate,
                {"block": around[:2], "always": around[2:]},
                {"name": self.name("include"), "include_tasks": self.file("", around)},
            ]
        )

    def role(self, depth, has_dependency=True):
        name = self.name("role")
        folder = f"roles/{name}/"
        self.files[folder + "vars/main.yml"] = {"exported": name}
        self.files[folder + "handlers/main.yml"] = [_handler(f"{name}-handler")]
        self.files[folder + "tasks/main.yml"] = [
            self.write([f"{name}-handler"]),
            self.entry(depth + 1, folder + "tasks/"),
        ]
        if has_dependency and self.rng.random() < 0.5:
            self.files[folder + "meta/main.yml"] = {"dependencies": [self.role(2, False)] * 2}
        return name

    def entry(self, depth, folder):
        rng = self.rng
        kinds = ["write", "write", "count", "count", "load", "gather", "flush", "once", "ignored"]
        kind = rng.choice(kinds + (["include", "loop", "role", "rescue"] * 2 if depth < 2 else []))
        name, some = self.name(kind), f"inventory_hostname != '{rng.choice(HOSTS)}'"
        if kind == "write":
            return self.write() | rng.choice([{}, {"when": some}])
        if kind == "rescue":
            fails = {"name": name, "fail": None, "when": some}
            inner = [self.entry(depth + 1, folder) for _ in range(2)]
            return {"block": [inner[0], fails, self.write()], "rescue": [inner[1]], "always": [self.write()]}
        if kind in ("include", "loop"):
            included = self.file(folder, [self.entry(depth + 1, folder), self.write()])
            loop = {"loop": ["a", "b"], "loop_control": {"loop_var": "inner" if depth else "outer"}}
            task = {"include_tasks": included} | (
                loop if kind == "loop" else rng.choice([{}, {"when": some}])
            )
        elif kind == "role":
            task = {"include_role": {"name": self.role(depth), "public": rng.random() < 0.5}}
        elif kind == "load":
            task = {"include_vars": "{{ playbook_dir }}/" + self.file("", {"loaded": name})}
        else:
            trail = {"trail": "{{ trail | default('') }}" + name}
            task = {
                "count": {"set_fact": trail},
                "once": {"set_fact": trail, "run_once": True},
                "gather": {"set_fact": {"gathered": name, "cacheable": True}},
                "flush": {"meta": "flush_handlers"},
                "ignored": {"fail": None, "ignore_errors": True, "register": "last"},
            }[kind]
        return {"name": name, **task}
