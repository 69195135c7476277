"""Cut and altered files open or are refused, and never cause a fault."""

import gzip
import json
import os
import random
import subprocess
import types
import zlib

import pytest

from playscope_engine.api.protocol import Refused, Start
from playscope_engine.recording import container
from playscope_engine.replay.main import main
from playscope_engine.server.server import Server
from support.project import PLAYSCOPE
from support.replaying import entries_of, write_recording

ROUNDS = 200
LOOKS = ["layers", "why port", "why database.name", "why no", "history address", "result", "hosts", "edits"]
VIEWS = [{"view": "tree"}, {"view": "tasks"}, {"view": "source", "file": "site.yml"}]
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    3,
    10**20,
    1.5,
    "",
    "x",
    [],
    [[]],
    [0],
    [None],
    {},
    {"ref": 0},
    {"map": [[], 1]},
]


def replay_in_this_process(path, requests):
    """Every message that the engine sends, as it answers the requests and then runs to the end."""
    sent = []
    channel = types.SimpleNamespace(send=lambda message: sent.append(json.loads(json.dumps(message))))
    server = Server(channel, Start(mode="replay", recording=str(path)))
    server.begin = lambda version: None
    server.session.report_bug = lambda error: pytest.fail(f"a fault: {error!r}")
    for request in requests:
        focus = {"host": None, "item": None, "reveal": False}
        server._requests.put({"id": 0, "focus": focus, "fields": request, **request})
    server._requests.put({"control": "run-on"})
    main(server)
    return sent


def stops(sent):
    return [message["stop"]["task"] for message in sent if message.get("event") == "stop"]


def test_a_cut_file_opens_up_to_its_last_whole_record(sample):
    whole, steps, rng = sample.read_bytes(), [{"line": "step"}] * 9, random.Random(6)
    every_task, reached = stops(replay_in_this_process(sample, steps)), []
    for size in sorted({0, 1, *rng.sample(range(len(whole)), 150), *range(len(whole) - 12, len(whole))}):
        sample.write_bytes(whole[:size])
        try:
            sent = replay_in_this_process(sample, steps)
        except Refused as refusal:
            assert not reached
            assert "cut off" in str(refusal) or "incomplete" in str(refusal)
        else:
            assert "incomplete" in sent[0]["text"]
            assert stops(sent) == every_task[: len(stops(sent))]
            reached.append(len(stops(sent)))
    assert reached == sorted(reached)
    assert set(reached) == set(range(1, len(every_task) + 1))


def test_an_altered_byte_never_gives_another_entry(sample):
    whole, lines, rng = sample.read_bytes(), container.read(str(sample)).lines, random.Random(7)
    refused = 0
    for _ in range(1500):
        altered = bytearray(whole[: rng.choice([len(whole), len(whole) - 20])])
        altered[rng.randrange(len(altered))] ^= 1 << rng.randrange(8)
        sample.write_bytes(altered)
        try:
            contents = container.read(str(sample))
        except Refused:
            refused += 1
        else:
            assert contents.lines == lines[: len(contents.lines)]
            assert contents.is_cut or contents.lines == lines
    assert refused > 1000


def test_altered_entries_with_good_checksums_cause_no_fault(sample):
    original, rng = json.dumps(entries_of(sample)), random.Random(8)
    looks = [*({"line": line} for line in LOOKS), *VIEWS]
    outcomes = {"refused": 0, "damaged": 0, "opened": 0}
    for _ in range(ROUNDS):
        header, entries = json.loads(original)
        holder = rng.choice([header, *entries])
        while True:
            key = rng.choice(
                list(holder) if isinstance(holder, dict) else [*range(len(holder)), len(holder) - 1]
            )
            if not (isinstance(holder[key], (list, dict)) and holder[key] and rng.random() < 0.85):
                break
            holder = holder[key]
        holder[key] = rng.choice(ODD_VALUES)
        if rng.random() < 0.1:
            del entries[rng.randrange(len(entries))]
        requests = [{"line": f"goto {rng.randint(1, 6)}"}, *looks, {"line": "after"}, *looks]
        requests += {"line": rng.choice(["args", "explain", "where", "diff web1 web2"])}, {"line": "continue"}
        try:
            sent = replay_in_this_process(write_recording(sample, header, entries), requests)
        except Refused as refusal:
            assert "\n" not in str(refusal)
            outcomes["refused"] += 1
        else:
            outcomes["damaged" if "is damaged" in str(sent) else "opened"] += 1
    assert min(outcomes.values()) > 10


def bomb(first_line, filler, megabytes):
    packer = zlib.compressobj(1, wbits=31)
    parts = [packer.compress(first_line), *(packer.compress(filler * 2**20) for _ in range(megabytes))]
    return b"".join([*parts, packer.flush()])


def test_what_is_no_recording_is_refused_in_one_line(sample, tmp_path):
    header, entries = entries_of(sample)
    first_line = json.dumps(header).encode() + b"\n"
    deep = b'["play",' + b"[" * 100_000 + b"]" * 100_000 + b"]"
    cases = [
        (b"", "is not a playscope recording"),
        (b"- hosts: all\n", "is not a playscope recording"),
        (gzip.compress(b"- hosts: all\n"), "is not a playscope recording"),
        (bomb(b"", b"[", 5), "is not a playscope recording"),
        (gzip.compress(b'{"playscope_recording": 2}\n'), "version 2, from a newer playscope"),
        (bomb(first_line, b" ", 257), "unpacks past the limit of 256 MiB"),
        (bomb(first_line, b"\n", 3), "2,000,000 lines"),
        (write_recording(tmp_path / "deep", header, [deep]).read_bytes(), "nested too deeply"),
        (write_recording(tmp_path / "none", header, entries[-1:]).read_bytes(), "holds no task"),
    ]
    for content, cause in cases:
        sample.write_bytes(content)
        with pytest.raises(Refused, match=cause):
            replay_in_this_process(sample, [])
    (tmp_path / "empty").mkdir()
    for path, cause in (
        (sample, "holds no task"),
        (os.devnull, "not a file"),
        (tmp_path / "empty", "holds no recording"),
        (tmp_path / "no", "No such file"),
    ):
        done = subprocess.run([*PLAYSCOPE, "replay", path, "--no-stop"], capture_output=True, text=True)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert cause in done.stderr
