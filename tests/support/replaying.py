"""Driving an engine as a screen does, and reading and making recordings."""

import contextlib
import gzip
import json
import shlex

from playscope.launch import launch
from playscope_engine.protocol import Start
from playscope_engine.recording.container import Output
from support.project import ARGS, PYTHON

FILE = "run.playscope"


class Driver:
    def __init__(self, client):
        self.client = client
        self.notices = []
        self.first = self.wait()

    def wait(self):
        while True:
            event = self.client.events.get(timeout=200)
            if event["event"] in ("notice", "refused"):
                self.notices.append(event.get("text") or event["error"])
            if event["event"] in ("stop", "exit"):
                return {event["event"]: event[event["event"]]}

    def __call__(self, request):
        """A command's answer, with the stop that it leads to. A dict asks for a view."""
        if isinstance(request, dict):
            fields = dict(request)
            future = self.client.view(fields.pop("view"), **fields)
        else:
            future = self.client.command(request)
        answer = {key: value for key, value in future.result(200).items() if key not in ("id", "echo")}
        return answer | self.wait() if answer.get("resumed") else answer


@contextlib.contextmanager
def _driven(start, **options):
    client = launch(start, **options)
    try:
        yield Driver(client)
    finally:
        client.close()


def recording(project, args=ARGS, **options):
    start = Start(args=shlex.split(args), screen=True, recording=str(project.root / FILE), **options)
    return _driven(start, python=PYTHON, cwd=project.root, env=project.env)


def replaying(path, **options):
    """In an empty folder, so with no project."""
    folder = path.parent / "elsewhere"
    folder.mkdir(exist_ok=True)
    crashes = str(folder.parent / "crashes")
    start = Start(mode="replay", screen=True, recording=str(path), crash_folder=crashes, **options)
    return _driven(start, cwd=folder)


def entries_of(path):
    """The header, and each entry as a pair of kind and fields."""
    header, *lines = map(json.loads, gzip.decompress(path.read_bytes()).splitlines())
    return header, [line for line in lines if isinstance(line, list)]


def write_recording(path, header, entries):
    """With checksums that match. An entry may be given as the bytes of its line."""
    output = Output.create(str(path), overwrite=True)
    for line in (header, *entries):
        output.write([line if isinstance(line, bytes) else json.dumps(line, separators=(",", ":")).encode()])
    output.close()
    return path
