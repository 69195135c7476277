"""`--resume`: what is reused, what runs, and what the stop says."""

import gzip
import json
import re
import shutil
import zlib

import pytest

from playscope_engine.model.inputs import digest
from support.project import ARGS

RECORD = f"run --no-stop --record run.playscope {ARGS}"
RESUME = f"--resume run.playscope {ARGS}"
# Each host but `same` has one thing that is different by the time of the resume.
CAUSES = """
    - hosts: all
      gather_facts: false
      tasks:
        - {name: first, work: {name: first, say: "{{ '{{ 6 * 7 }}' }}"}, register: first, notify: reload}
        - {name: quiet, work: {name: quiet}, changed_when: false, register: quiet}
        - {name: tolerated, work: {name: tolerated, fails: true}, ignore_errors: true, retries: 1, delay: 0}
        - {name: optional, work: {name: optional}, when: wanted | default(false)}
        - {name: argument, work: {name: argument, say: "{{ word | default(1) }}"}}
        - name: loop
          work: {name: "loop-{{ item }}", say: "{{ last | default(1) if item == 'b' else 0 }}"}
          loop: "{{ things | default(['a', 'b']) }}"
          register: looped
        - {name: delegate, work: {name: delegate}, delegate_to: "{{ helper | default('same') }}"}
        - name: render
          template: {src: conf.j2, dest: "out/conf-{{ inventory_hostname }}"}
          when: inventory_hostname == 'template'
        - name: send
          copy: {src: "{{ playbook_dir }}/files/{{ inventory_hostname }}", dest: out/}
          when: inventory_hostname in ['file', 'same']
        - {name: last, work: {name: last, fails: "{{ broken | default(false) }}"}}
        - debug: {msg: "SAY {{ first.said }} {{ quiet.changed }} {{ said }}"}
          vars: {said: "{{ looped.results | map(attribute='said') | join }}"}
      handlers:
        - {name: reload, work: {name: reload}}
"""
NOW = {
    "when": "wanted: true",
    "argument": "word: 2",
    "items": "things: [a]",
    "item": "last: 2",
    "delegate": "helper: file",
    "address": "ansible_host: elsewhere.invalid",
    "failed": "broken: false",
}


@pytest.mark.versions
def test_each_host_runs_from_its_first_difference_also_in_another_folder(working):
    hosts = ["same", *NOW, "template", "file"]
    files = {"site.yml": CAUSES, "hosts.ini": "\n".join(hosts), "files/same": "1", "files/file": "1"}
    files |= {"conf.j2": "{% include 'part.j2' %}", "part.j2": "old", "host_vars/failed.yml": "broken: true"}
    earlier = working(files)
    assert earlier.playscope(RECORD).returncode == 2
    files |= {f"host_vars/{host}.yml": text for host, text in NOW.items()}
    files |= {"files/file": "2", "part.j2": "new", "site.yml": "    # A line above.\n" + CAUSES}
    project = working(files)
    shutil.copy(earlier.root / "run.playscope", project.root)

    resumed = project.debug(args=f"--record again.playscope {RESUME}")

    assert [resumed.first[key] for key in ("reason", "when", "task", "hosts")] == [
        "resume",
        "before",
        "first",
        ["address"],
    ]
    assert "the address is now local://elsewhere.invalid" in resumed.first["because"]
    assert re.search(
        r"recording is \d+ \w+ old: ansible-playbook -i hosts.ini site.yml", resumed.first["notes"][-1]
    )
    rest = "delegate last reload"
    assert project.work() == {
        "address": f"first quiet tolerated tolerated argument loop-a loop-b {rest}",
        "when": f"optional argument loop-a loop-b {rest}",
        "argument": f"argument loop-a loop-b {rest}",
        "items": f"loop-a {rest}",
        "item": f"loop-a loop-b {rest}",
        "delegate": rest,
        "template": "last reload",
        "file": "last reload",
        "failed": "last reload",
    }
    assert "render runs on template, because the content that it sends differs." in resumed.output
    assert resumed.output.count("reused: [same]") == 9
    assert resumed.outcome.files == {"conf-template": "new", "file": "2"}
    assert resumed.outcome.said == sorted(
        f"{{{{ 6 * 7 }}}} False {said}" for said in ["0", "02", *["01"] * 8]
    )
    assert resumed.outcome.recap["same"] == {
        **dict.fromkeys(["unreachable", "failed", "rescued"], 0),
        "ok": 10,
        "changed": 8,
        "skipped": 2,
        "ignored": 1,
    }
    # A resumed run's own recording has all of it.
    done = project.playscope(f"run --no-stop --resume again.playscope {ARGS}")
    assert (done.returncode, project.work()) == (0, {})
    assert "none had to run on a host" in done.stderr


SECRET = "correct-horse-battery"
WITH_SECRETS = """
    - hosts: web1
      gather_facts: false
      vars: {late: staple-of-the-day}
      tasks:
        - {name: open, work: {name: open}}
        - {name: uses, work: {name: uses, unused: "x{{ token }}"}}
        - {name: early, work: {name: early, unused: "{{ late }}"}}
        - {name: hidden, work: {name: hidden, say: "{{ late }}"}, no_log: true}
        - {name: after, work: {name: after}}
        - {name: gate, assert: {that: ready | default(false)}}
"""


def entries_of(project, kind):
    lines = gzip.decompress((project.root / "run.playscope").read_bytes()).splitlines()
    return [json.loads(line)[1] for line in lines if line.startswith(f'["{kind}",'.encode())]


def test_no_digest_is_of_a_secret_and_masked_tasks_run_again(working):
    project = working({"site.yml": WITH_SECRETS})
    project.playscope(f"{RECORD} --secret token -e token={SECRET}")
    project.work()
    assert (
        entries_of(project, "run")[0]["command"]
        == "ansible-playbook -i hosts.ini site.yml -e 'token=********'"
    )
    digests = [one["calls"][0].get("args") for one in entries_of(project, "inputs")]
    # `early` was written before `hidden` showed its argument to be a secret.
    assert digests == [digest(["work", {"name": "open"}, [], False]), None, None, None, digests[-1]]
    resumed = project.debug(args=f"{RESUME} -e token={SECRET} -e '{{ready: true}}'")
    assert resumed.first["because"] == (
        "Reused 1 task. uses runs on web1, because its recorded arguments or result are masked."
    )
    assert (resumed.exit["code"], project.work()) == (0, {"web1": "uses early hidden"})


def test_a_file_with_a_secret_is_sent_again_and_its_handler_still_runs(working):
    site = """
        - hosts: web1
          gather_facts: false
          tasks:
            - {name: configure, copy: {content: "{{ token }}", dest: out/conf}, notify: reload}
            - {name: gate, assert: {that: ready | default(false)}}
          handlers: [{name: reload, work: {name: reload}}]
    """
    project, plain = working({"site.yml": site}), working({"site.yml": site})
    assert project.playscope(f"{RECORD} --secret token -e token={SECRET}").returncode == 2
    mended = f"-e token={SECRET} -e '{{ready: true}}'"
    resumed = project.debug(args=f"{RESUME} {mended}")
    assert "masked" in resumed.first["because"]
    assert (resumed.outcome, project.work()) == (plain.plain(f"{ARGS} {mended}"), {"web1": "reload"})


THREE = """
    - hosts: web1
      gather_facts: false
      vars: {word: "{{ other }}", other: 1}
      tasks:
        - {name: one, work: {name: "one-{{ item }}", say: "{{ word }}"}, loop: [a, b], register: one}
        - {name: two, work: {name: two, say: "{{ one.results[1].said }}{{ more | default('') }}"}}
        - {name: three, work: {name: three, say: "{{ lookup('env', 'HOME') }}"}}
"""


def rewrite(project, change):
    """`change` gets the recording's lines, and gives those to keep."""
    path = project.root / "run.playscope"
    lines = [line for line in gzip.decompress(path.read_bytes()).splitlines() if not line.startswith(b'"')]
    text = b"".join(line + b"\n" for line in change(lines))
    path.write_bytes(gzip.compress(text + b'"%08x"\n' % zlib.crc32(text)))


def first_stop(project, args=RESUME):
    stop = project.debug("quit", args=args).first
    return stop["task"], stop["because"].partition("because ")[2]


def test_a_recording_without_inputs_or_without_its_end_resumes_as_far_as_it_tells(working):
    project = working({"site.yml": THREE})
    project.playscope(RECORD)
    rewrite(
        project,
        lambda lines: (
            re.sub(rb',"inputs":\d+', b"", line)
            for line in lines
            if not line.startswith((b'["run"', b'["inputs"'))
        ),
    )
    task, because = first_stop(project)
    assert task == "three" and "from an earlier playscope" in because
    assert first_stop(project, f"{RESUME} -e other=2") == ("one", "the variable other differs.")
    rewrite(project, lambda lines: lines[: [n for n, line in enumerate(lines) if b'["result"' in line][1]])
    assert first_stop(project) == ("two", "the earlier run did not finish it.")


def test_what_is_no_work_done_says_why(working):
    project = working({"site.yml": THREE, "other.yml": THREE, "broken": "no recording"})
    project.playscope(RECORD)
    assert first_stop(project, "--resume run.playscope -i hosts.ini other.yml") == (
        "one",
        "the recording is of another project, whose playbook is site.yml.",
    )
    project.playscope(f"{RECORD} --overwrite --check")
    assert first_stop(project) == ("one", "the recording is of a --check run, which did no work.")
    project.work()
    refused = project.playscope(f"run --no-stop --resume broken {ARGS}")
    assert (refused.returncode, project.work()) == (1, {})
    assert "broken is not a playscope recording" in refused.stderr
