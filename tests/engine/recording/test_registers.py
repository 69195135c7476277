"""A result that is only registered is recorded without merging the host's variables again."""

from support.project import ARGS

SITE = """
    - hosts: web
      gather_facts: false
      tasks:
        - set_fact: {kept: 1}
        - {debug: {msg: "one {{ inventory_hostname }}"}, register: first}
        - {debug: {msg: two}, register: second, when: inventory_hostname == 'web2'}
        - {debug: {msg: "three {{ inventory_hostname }}"}, register: first}
"""
LOOKS = [
    "layers",
    "why first.msg",
    "history first",
    "eval [kept, second | default(0), hostvars.web2.first.msg]",
]


def test_its_replay_answers_as_a_live_run_does(make_project):
    project = make_project({"site.yml": SITE})
    project.playscope(f"run --no-stop --record run.playscope {ARGS}").check_returncode()
    script = "".join(
        f"{line}\n" for line in ["step", *["after", *LOOKS, "step", *LOOKS[:3]] * 2, "after", *LOOKS]
    )
    live = project.playscope(f"run --json --script - {ARGS}", script).stdout
    replayed = project.command("replay --json --script - run.playscope", script).stdout
    assert '"three web1"' in live
    assert replayed.splitlines() == live.splitlines()
