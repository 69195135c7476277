"""`explain` and `result` say what the task had, also after edits and through `hostvars`."""

from playscope.app.widgets.why_text import explanation
from playscope.format.answers import describe
from support.console import Console
from support.project import ansible_version
from support.replaying import FILE, recording, replaying

CHECK = {
    "group_vars/all.yml": "port: 80\nfloor: 1024\nurl: 'http://x:{{ port }}'\nansible_password: old-secret\n",
    "site.yml": """
        - hosts: web
          gather_facts: false
          vars: {dice: "{{ 1000000000 | random }}"}
          tasks:
            - name: Check
              assert: {that: port > floor, fail_msg: "{{ url }} {{ dice }} {{ ansible_password | length }}"}
            - {name: Last, debug: null}
    """,
}


def rows(console):
    return {row["name"]: row for row in console.do("explain")["variables"]}


def changes(console):
    return {name: (row["was"]["value"], row["value"]) for name, row in rows(console).items() if "was" in row}


def test_an_edited_value_is_no_suspect_of_the_old_failure(make_project):
    project = make_project(CHECK)
    with Console(project) as console:
        console.do("continue")
        order = list(rows(console))
        answer = console.do("set --hosts web port=8080", "explain")
        assert changes(console) == {"port": (80, 8080), "url": ("http://x:80", "http://x:8080")}
        assert [rows(console)[name]["suspect"] for name in ("port", "floor")] == [None, "in the condition"]
        assert list(rows(console))[:2] == order[:2]
        assert "port was 80, now 8080" in describe("explain", answer).plain
        assert "port was 80, now 8080" in explanation(answer)[0].text.plain
        assert console.value("port") == 8080

        # The other host still holds the result that it got without the edit.
        console.do("redo web1", "host web1")
        assert changes(console) == {}
        console.do("undo")
        assert changes(console)["port"] == (8080, 80)
        console.do("host web2")
        assert changes(console) == {}
        assert rows(console)["port"]["suspect"] == "in the condition"

        answer = console.do("pop --var floor", "explain")
        assert "floor was 1024, now undefined" in describe("explain", answer).plain
        assert rows(console)["floor"]["suspect"] is None
        console.do("undo", "set ansible_password=second-secret")
        assert changes(console) == {"ansible_password": ("********", "********")}

        project.write({"group_vars/all.yml": CHECK["group_vars/all.yml"].replace("80", "443")})
        console.do("undo", "reload", "reload")
        assert changes(console)["port"] == (80, 443)
        assert "old-secret" not in console.everything


def test_hostvars_is_read_only_where_asked_and_an_earlier_result_says_so(make_project):
    project = make_project(
        {
            "group_vars/all.yml": """
                stage: prod
                port_prod: 5432
                logs: "/var/log/{{ app }}"
                touch: "{{ lookup('pipe', 'touch out/ran') }}"
                db_port: "{{ hostvars[inventory_hostname]['port_' ~ stage] }}"
            """,
            "site.yml": """
                - hosts: web1
                  gather_facts: false
                  vars: {app: shop}
                  tasks:
                    - {name: Show, debug: {msg: "{{ db_port }}"}}
                    - name: Never
                      debug: {msg: "{{ hostvars.web2.touch }} {{ hostvars.web2.logs }} {{ hostvars.no.x }}"}
                      when: false
            """,
        }
    )

    def look(engine):
        assert rows(engine)["db_port"]["value"] == (5432 if ansible_version() >= (2, 19) else "5432")
        assert engine.do("why hostvars.web2")["value"] == "(all of web2's variables)"
        assert engine.do("why vars.hostvars.web2.stage")["value"] == "prod"
        assert not engine.do("after", "result")["earlier"]
        result = engine.do("step", "result")
        assert (result["earlier"], result["task"], result["line"]) == (True, "Show", 5)
        assert "The last one is from Show site.yml:5" in describe("result", result).plain
        assert rows(engine)["hostvars.web2.touch"]["deferred"]
        assert not rows(engine)["hostvars.no.x"]["defined"]
        for path in ("web2", "web2.logs", "web2.touch", "web2.none", "no", "no.x"):
            engine.do(*(f"{command} hostvars.{path}" for command in ("why", "ladder", "history", "watch")))
            engine.view("value", name=f"hostvars.{path}")
            engine.view("complete", text=f"eval hostvars.{path}.")
        assert "hostvars.web2.stage" in str(engine.view("complete", text="eval hostvars.web2.st"))
        assert "exit" in engine.do("continue")

    with recording(project) as live:
        look(live)
    with replaying(project.root / FILE) as replay:
        look(replay)
    assert not (project.root / "out/ran").exists()


def test_the_columns_of_why_stay_aligned_beside_a_long_path():
    files = ("a.yml", f"{'deep/' * 15}all.yml")
    definitions = [{"level": "extra-vars", "file": file, "line": 1, "raw": "here"} for file in files]
    answer = {"ok": True, "name": "x", "defined": True, "uses": [], "value": 1, "definitions": definitions}
    _, winner, loser = describe("why", answer).plain.splitlines()
    assert winner.index("here") == loser.index("here")
