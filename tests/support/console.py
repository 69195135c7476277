"""An engine driven as the TUI drives it, with everything that it sends kept."""

import json
import shlex

from playscope.launch import launch
from playscope_engine.protocol import Start
from support.project import ARGS, PYTHON


class Console:
    def __init__(self, project, args=ARGS, replies=(), **start):
        """`replies` are typed at the prompts, in order."""
        self.received = []
        self._replies = list(replies)
        begin = Start(
            args=shlex.split(args), screen=True, crash_folder=str(project.root / "crashes"), **start
        )
        self.client = launch(begin, python=PYTHON, cwd=project.root, env=project.env)

    def __enter__(self):
        self.first = self.wait()
        return self

    def __exit__(self, *error):
        self.client.close()

    @property
    def everything(self):
        return json.dumps([one for one in self.received if one.get("event") != "output"]) + self.output

    @property
    def output(self):
        return "".join(one["text"] for one in self.received if one.get("event") == "output")

    def wait(self):
        while True:
            self.received.append(event := self.client.events.get(timeout=120))
            if event["event"] == "prompt":
                self.client.type(self._replies.pop(0) + "\n")
            if event["event"] in ("stop", "exit"):
                return event

    def ask(self, line, limit=None):
        """The answer, with the next stop or the exit if the command resumed."""
        answer = self._kept(self.client.command(line, limit))
        return {**answer, **self.wait()} if answer.get("resumed") else answer

    def do(self, *lines):
        for line in lines:
            answer = self.ask(line)
            assert answer["ok"], (line, answer)
        return answer

    def value(self, expression):
        return self.do(f"eval {expression}")["value"]

    def view(self, name, /, **fields):
        return self._kept(self.client.view(name, **fields))

    def look_everywhere(self, names, limit=None):
        """Every look and view that takes no argument or a variable's name."""
        for line in ("layers", "args", "result", "explain", "where", "hosts", "edits", "diff web1 web2"):
            self.ask(line, limit)
        for name in names:
            for command in ("why", "ladder", "history"):
                self.ask(f"{command} {name}", limit)
            self.view("value", name=name, limit=limit)
            self.view("complete", text=f"eval {name}.")
        for layer in self.view("tree")["layers"]:
            self.view("variables", layer=layer["id"])
            if layer["file"]:
                self.view("source", file=layer["file"])
        self.view("tasks")
        self.view("leaving")

    def _kept(self, future):
        self.received.append(answer := future.result(timeout=120))
        assert "a bug in playscope" not in answer.get("error", ""), answer
        return answer
