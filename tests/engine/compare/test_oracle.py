"""For generated projects and edits, what `--rev` predicts is the difference between two real runs."""

import copy
import difflib
import random

import pytest
import yaml

from support.comparing import Repository, changed_lines
from support.plays import SEEDS
from support.project import ARGS

HOSTS = ("web1", "web2", "db1")
NAMES = ("a", "b", "c", "d")
PLACES = (
    "roles/app/defaults/main.yml",
    "group_vars/all.yml",
    "group_vars/web.yml",
    "group_vars/db.yml",
    "host_vars/web2.yml",
    "vars/more.yml",
)
LISTS = ("tasks", "roles/app/tasks/main.yml", "included.yml")


class Generated:
    """Each task says its name, host and message, so that a plain reading of the output is the oracle."""

    def __init__(self, seed):
        self.random, self.count = random.Random(seed), 0
        self.variables = {
            place: {name: self.number() for name in self.random.sample(NAMES, 1)} for place in PLACES
        }
        self.variables[PLACES[0]] = {name: self.number() for name in NAMES}
        self.variables[PLACES[0]] |= {"total": "{{ a + b }}", "big": "{{ c > 4 }}", "noted": "none"}
        self.template = [
            "host {{ inventory_hostname }}",
            "a {{ a }}",
            "{% if big %}",
            "d {{ d }}",
            "{% endif %}",
        ]
        self.tasks = {place: [self.task() for _ in range(3)] for place in LISTS}

    def number(self):
        return self.random.randrange(10)

    def task(self):
        self.count += 1
        name, pick = f"T{self.count}", self.random.choice
        used = pick([*NAMES, "total", "noted"])
        task = {"name": name, "debug": {"msg": f"SAY {name} {{{{ inventory_hostname }}}} {{{{ {used} }}}}"}}
        if self.random.random() < 0.3:
            task["loop"] = pick(["{{ [a, 7] }}", [1, 2]])
            task["debug"]["msg"] += " {{ item }}"
        if self.random.random() < 0.4:
            task["when"] = pick(["big | bool", f"{pick(NAMES)} > 4", "total | int > 8"])
        return task

    def edit(self):
        pick = self.random.choice
        variables, tasks = self.variables[pick(PLACES[1:])], self.tasks[pick(LISTS)]
        match pick(["define", "define", "define", "undefine", "add", "remove", "move", "reword", "template"]):
            case "define":
                variables[pick(NAMES)] = self.number()
            case "undefine" if variables:
                del variables[pick(sorted(variables))]
            case "add":
                tasks.insert(self.random.randrange(len(tasks)), self.task())
            case "remove" if len(tasks) > 1:
                tasks.remove(pick(tasks))
            case "move":
                tasks.append(tasks.pop(0))
            case "reword":
                pick(tasks)["debug"]["msg"] += " {{ d }}"
            case "template":
                self.template.append("b {{ b }}")

    def files(self):
        tasks = copy.deepcopy(self.tasks)
        own = [
            {"name": "Note", "set_fact": {"noted": "n{{ b }}"}, "when": "a > 2"},
            *tasks.pop("tasks"),
            {"name": "More", "include_vars": "more.yml", "when": "'web' in group_names"},
            {"name": "Include", "include_tasks": "included.yml", "when": "d < 7"},
            {"name": "Write", "template": {"src": "app.j2", "dest": "out/{{ inventory_hostname }}"}},
        ]
        play = {"hosts": "all", "gather_facts": False, "roles": ["app"], "tasks": own}
        data = {**self.variables, **tasks, "site.yml": [play]}
        texts = {name: yaml.safe_dump(content, sort_keys=False) for name, content in data.items()}
        return {**texts, "templates/app.j2": "\n".join(self.template) + "\n"}


def said_by_task(outcome):
    said = {}
    for message in outcome.said:
        said.setdefault(tuple(message.split()[:2]), []).append(message)
    return said


def by_host(answer):
    return {(one["task"], host): one for one in answer["tasks"] for host in one["hosts"]}


def diff_for(task, host):
    return next((one for one in task["variants"] if host in one["hosts"]), task)["diff"]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_plan_is_the_difference_between_two_runs(tmp_path, seed):
    generated = Generated(seed)
    project = Repository(tmp_path, generated.files())
    project.commit()
    old = project.record("old")
    for _ in range(6):
        generated.edit()
    project.write(generated.files())
    new = project.record("new")
    assert old.code == new.code == 0
    plan, runs = project.compare(f"--rev HEAD {ARGS}"), project.compare("old.playscope new.playscope")

    before, after = said_by_task(old), said_by_task(new)
    differing = {key for key in {*before, *after} if before.get(key) != after.get(key)}
    for answer in (plan, runs):
        found = by_host(answer)
        # A task that is added or removed is listed also where it is skipped.
        reported = {key for key, one in found.items() if key[0][0] == "T" and "status" not in one}
        assert reported == differing
        for key in differing:
            kinds = (
                ("added", "runs")
                if key not in before
                else ("removed", "skipped")
                if key not in after
                else ("args",)
            )
            assert found[key]["change"] in kinds
        for host in HOSTS:
            real = "\n".join(
                difflib.unified_diff(*(one.files[host].splitlines() for one in (old, new)), lineterm="")
            )
            predicted = diff_for(found["Write", host], host) if ("Write", host) in found else ""
            assert changed_lines(predicted) == changed_lines(real)
        assert answer["unknown"] == []

    def essence(answer):
        variables = [(one["name"], one["hosts"], one["old"], one["new"]) for one in answer["variables"]]
        return sorted(variables, key=str), {key: one["change"] for key, one in by_host(answer).items()}

    assert essence(plan) == essence(runs)
