"""An exported script gives a new run the outcome of the edited one."""

from support.console import Console
from support.project import ARGS

FILES = {
    "group_vars/all.yml": "port: 80\nword: old\n",
    "each.yml": """
        - name: Each
          debug: {msg: "SAY each {{ inventory_hostname }} {{ item }} {{ word }}"}
    """,
    "site.yml": """
        - hosts: web
          gather_facts: false
          serial: 1
          tasks:
            - debug: {msg: "SAY early {{ inventory_hostname }} {{ port }} {{ word }}"}
              debugger: always
            - block: [{fail: null}]
              rescue: [{set_fact: {written: 1}}]
            - name: Check
              assert: {that: port > 1024}
            - include_tasks: each.yml
              loop: [1, 2, 3]
            - name: Last
              debug: {msg: "SAY last {{ written | d('none') }} {{ own | d('none') }}"}
              vars: {own: 1}
    """,
}


def repeat(project, args=ARGS):
    lines = (project.root / "fix").read_text().splitlines()
    run = project.debug(*(line for line in lines if line and line[0] != "#"), "breakpoints", args=args)
    assert [answer for answer in run.answers if not answer["ok"]] == []
    assert run.answers[-1]["breakpoints"] == []
    return run


def test_each_edit_is_repeated_where_it_was_made(make_project):
    project = make_project(FILES)
    first = project.debug(
        *["continue"] * 3,
        *("set --hosts web port=8080", "redo"),
        *(
            "break Each",
            "continue",
            "continue",
            "after",
            "set word=new",
            "set word=undone",
            "undo",
            "delete 1",
        ),
        *("break --hosts web2 Last", "continue", "continue", "continue"),
        *("pop --var written", "pop task-vars", "arg msg=SAY edited {{ written | d(0) }} {{ own | d(0) }}"),
        *("export fix", "export fix", "export --force fix", "export --force site.yml"),
    )
    assert [answer["ok"] for answer in first.answers[-4:]] == [True, False, True, False]
    assert "--force" in first.answers[-3]["error"]
    assert {"early web1 80 old", "each web1 2 old", "each web1 3 new", "edited 0 0"} <= set(
        first.outcome.said
    )
    again = repeat(project)
    assert again.outcome == first.outcome
    assert "Assertion failed" not in again.output


def test_a_secret_is_left_to_fill_in_unless_shown(make_project):
    project = make_project(FILES)
    run = project.debug(
        *("export none", "set ansible_password=hunter2-x", "set port=2000", "export fix"),
        *("secrets --show", "export shown", "quit"),
    )
    assert run.answers[0]["error"] == "there is no edit to export"
    assert "filled in" in run.answers[3]["warnings"][0]
    assert (project.root / "fix").read_text().splitlines()[2:] == [
        "# set --hosts web1 ansible_password=********",
        "set --hosts web1 port=2000",
    ]
    assert "\nset --hosts web1 ansible_password=hunter2-x\n" in (project.root / "shown").read_text()
    assert not run.answers[-1]["warnings"]


def test_edits_without_a_run_are_exported_too(make_project):
    project = make_project(FILES)
    with Console(project, mode="static") as console:
        console.do("set --hosts all port=8080", "export fix", "export --patch fix.patch")
    assert (project.root / "fix").read_text().splitlines()[1:] == ["set --hosts all port=8080"]
    assert "\n-port: 80\n+port: 8080\n" in (project.root / "fix.patch").read_text()
