"""An engine driven as the TUI drives it, with everything that it sends kept."""

import json

from support.processes import PATIENCE


class Engine:
    def __init__(self, client, replies=()):
        """`replies` are typed at the prompts, in order."""
        self.client = client
        self.received = []
        self._replies = list(replies)

    def __enter__(self):
        try:
            self.first = self.wait()
        except BaseException:
            self.client.close()
            raise
        return self

    def __exit__(self, *error):
        self.client.close()

    def events(self, *names):
        return [one for one in self.received if one.get("event") in names]

    @property
    def output(self):
        return "".join(one["text"] for one in self.events("output"))

    @property
    def notices(self):
        return [one.get("text") or one["error"] for one in self.events("notice", "refused")]

    @property
    def everything(self):
        return json.dumps([one for one in self.received if one.get("event") != "output"]) + self.output

    def wait(self):
        """The next `{"stop": …}` or `{"exit": …}`."""
        while (name := (event := self._next_event())["event"]) not in ("stop", "exit"):
            pass
        return {name: event[name]}

    def wait_for(self, name, **fields):
        while True:
            event = self._next_event()
            if event["event"] == name and fields.items() <= event.items():
                return event.get(name, event)
            assert event["event"] != "exit", self.output

    def send(self, line, limit=None):
        """The answer alone, also if the command resumed."""
        return self._kept(self.client.command(line, limit))

    def ask(self, line, limit=None):
        """The answer, with the next stop or the exit if the command resumed."""
        answer = self.send(line, limit)
        return {**answer, **self.wait()} if answer.get("resumed") else answer

    def do(self, *lines):
        for line in lines:
            answer = self.ask(line)
            assert answer["ok"], (line, answer)
        return answer

    def view(self, name, /, **fields):
        return self._kept(self.client.view(name, **fields))

    def _next_event(self):
        self.received.append(event := self.client.events.get(timeout=PATIENCE))
        if event["event"] == "prompt" and self._replies:
            self.client.type(self._replies.pop(0) + "\n")
        return event

    def _kept(self, future):
        self.received.append(answer := future.result(PATIENCE))
        assert "a bug in playscope" not in answer.get("error", ""), answer
        return answer
