"""A recording may come from anyone."""

import subprocess

from support.project import PLAYSCOPE
from support.replaying import entries_of, replaying, write_recording


def test_templates_reach_no_file_lookup_or_python(with_variables, tmp_path):
    private, trace = tmp_path / "private", tmp_path / "trace"
    private.write_text("for nobody")
    needs = {
        f"{{% include '{private}' %}}": "a file",
        f"{{{{ '{tmp_path}/*' | fileglob }}}}": "the filter fileglob",
        f"{{{{ ['{private}'] | map('ansible.builtin.realpath') | list }}}}": "realpath",
        f"{{{{ '{private}' is exists }}}}": "the test exists",
        "{{ '$HOME' | expandvars }}": "the filter expandvars",
        "{{ 10 | random }}": "the filter random",
        "{{ now() }}": "the time of the run",
        "{{ ''.__class__ }}": "the Python attribute __class__",
        "{{ cycler.__init__.__globals__ }}": "the Python attribute __init__",
        "{{ '{0.__class__}'.format(1) }}": "the Python attribute __class__",
        "{{ database._find | default('wrong') }}": "the Python attribute _find",
        "{{ database | attr('__class__') }}": "",
        f"{{{{ '!!python/object/apply:os.mkdir [{trace}]' | from_yaml }}}}": "",
    }
    variables = {f"v{number}": template for number, template in enumerate(needs)}
    looks_up = f"{{{{ lookup('pipe', 'touch {trace}') }}}}"
    with replaying(with_variables(**variables, looks_up=looks_up, output={"text": "{{ port }}"})) as replay:
        for name, template in variables.items():
            why = replay(f"why {name}")
            assert why["value"] is None, template
            assert needs[template] in why["problem"]
        assert replay("why looks_up")["deferred"] is True
        assert replay("eval looks_up")["error"] == "this needs a lookup, and a replay runs none"
        assert replay("eval output ~ '!'")["value"] == "{{ port }}!"
    assert not trace.exists()


def test_templates_are_stopped_at_the_limits(with_variables):
    slow = "{{ ('a' * 60) is match('(a+)+b') }}"
    many = {f"slow{number}": slow for number in range(50)}
    with replaying(
        with_variables(**many, huge="{{ 'a' * 2**31 }}", loop="{{ loop }}", fine="{{ 1 + 1 }}")
    ) as replay:
        assert "memory limit" in replay("eval huge")["error"]
        assert "circular" in replay("eval loop")["error"]
        rows = replay({"view": "variables", "layer": "roles/shop/defaults/main.yml", "filter": "slow"})[
            "variables"
        ]
        assert len(rows) == 50
        assert all("time limit" in row["problem"] for row in rows)
        assert replay("why fine")["value"] == 2


def test_no_text_reaches_the_terminal_as_an_escape(sample):
    def marked(value):
        if isinstance(value, list):
            return list(map(marked, value))
        if isinstance(value, dict):
            return {key: marked(part) for key, part in value.items()}
        is_theirs = isinstance(value, str) and any(
            word in value for word in ("web2", ".yml", "Check", "root")
        )
        return f"{value}\x1b]0;title\x07\x9b2J" if is_theirs else value

    write_recording(sample, *marked(list(entries_of(sample))))
    script = "c\nlayers\nwhy port\nexplain\nargs\nresult\nwhere\nhosts\nhistory address\nhost x\ns\nedits\n"
    done = subprocess.run(
        [*PLAYSCOPE, "replay", sample, "--script", "-"], input=script, capture_output=True, text=True
    )
    assert done.stdout.count("title") > 12
    assert not {"\x1b", "\x07", "\x9b"} & {*done.stdout, *done.stderr}
