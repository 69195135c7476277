"""Asking about variables, and reading the answers."""

import json
import subprocess

from support.project import ARGS, PYTHON

# Prints what plain Ansible's `get_vars` gives for each host at each task of a playbook.
_GET_VARS = """
import json, sys
from ansible.cli.playbook import PlaybookCLI
from ansible.playbook import Playbook
from ansible.plugins.loader import init_plugin_loader
from ansible.utils.collection_loader import AnsibleCollectionConfig

cli = PlaybookCLI(["ansible-playbook", *sys.argv[2:]])
cli.parse()
init_plugin_loader()
loader, inventory, manager = cli._play_prereqs()
found = {}
for play in Playbook.load(sys.argv[-1], variable_manager=manager, loader=loader).get_plays():
    for task in (task for block in play.compile() for task in block.get_tasks() if task.name):
        for host in inventory.get_hosts(play.hosts):
            variables = manager.get_vars(play=play, host=host, task=task)
            wanted = {name: variables[name] for name in variables if name.startswith(sys.argv[1])}
            found.setdefault(task.name, {})[host.name] = wanted
print(json.dumps(found))
"""


def inspect(project, *commands, args=ARGS):
    """The answer to each command, without a run."""
    done = project.playscope(f"inspect --json --script - {args}", "".join(f"{line}\n" for line in commands))
    objects = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(objects) == len(commands) + 2, done.stdout + done.stderr
    return objects[1:-1]


def by_command(commands, answers):
    """Each answer under its command. Every command must have worked."""
    assert [(line, one) for line, one in zip(commands, answers, strict=True) if not one["ok"]] == []
    return dict(zip(commands, answers, strict=True))


def ask(project, *commands, args=ARGS):
    return by_command(commands, inspect(project, *commands, args=args))


def ask_live(project, *commands, args=ARGS):
    return by_command(commands, project.debug(*commands, args=args).answers)


def plain_variables(project, prefix, args):
    """By task name and host: the variables whose names have the prefix. The playbook comes last."""
    done = project.run([PYTHON, "-c", _GET_VARS, prefix, *args.split()])
    if done.returncode:
        raise subprocess.SubprocessError(done.stderr)
    return json.loads(done.stdout)


def place(entry):
    return f"{entry['file']}:{entry['line']}"


def places(entries):
    return [place(entry) for entry in entries]


def chain(answer):
    return [f"{one['level']} {place(one)}" for one in answer["definitions"]]


def assert_chain(answer, *rows):
    """Each row is `LEVEL FILE:LINE`, then for a loser ` | ` and words that its sentence must have."""
    assert chain(answer) == [row.partition(" | ")[0] for row in rows]
    for row, definition in zip(rows, answer["definitions"], strict=True):
        assert row.partition(" | ")[2] in definition.get("because", ""), (row, definition)


def notes(answer):
    return " ".join(answer.get("notes", ()))
