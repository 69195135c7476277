"""`diff` finds every difference, and templates only what could be one."""

import pytest

from support.explaining import ask, ask_live

PROJECT = {
    "site.yml": "- {hosts: web, gather_facts: false, vars_files: [more.yml], tasks: [debug: {}]}",
    "host_vars/web1.yml": "{port: 81, flag: 1, braces: '{{ shared }}', own: 1}",
    "host_vars/web2.yml": "{port: 82, flag: true, braces: !unsafe '{{ shared }}'}",
    "group_vars/all.yml": """
        shared: text
        url: "x:{{ port }}"
        nested: {links: ["{{ url }}/a"]}
        named: "{{ inventory_hostname }}"
        through_hostvars: "{{ hostvars[inventory_hostname].port }}"
        through_vars: "{{ vars['po' + 'rt'] }}"
        rebound: "{% if false %}{% set port = 1 %}{% endif %}p{{ port }}"
        guarded: "{{ own | default('none') }}"
        equal_anyway: "{{ port > 0 }}"
        circle: "{{ circle }}{{ port }}"
        alike: "{{ shared | noted }}"
    """,
    "more.yml": "also_alike: ['{{ alike | noted }}']",
    "filter_plugins/noted.py": """
        class FilterModule:
            def filters(self):
                return {"noted": lambda value: open("out/templated", "w").close() or value}
    """,
}


@pytest.mark.parametrize("asking", [ask, ask_live])
def test_differences_are_followed_through_templates(make_project, asking):
    project = make_project(PROJECT)
    answer = asking(project, "diff web1 web2")["diff web1 web2"]
    assert {one["name"]: [str(value) for value in one["values"]] for one in answer["differences"]} == {
        "port": ["81", "82"],
        "flag": ["1", "True"],
        "braces": ["text", "{{ shared }}"],
        "own": ["1", "None"],
        "url": ["x:81", "x:82"],
        "nested": ["{'links': ['x:81/a']}", "{'links': ['x:82/a']}"],
        "named": ["web1", "web2"],
        "through_hostvars": ["81", "82"],
        "through_vars": ["81", "82"],
        "rebound": ["p81", "p82"],
        "guarded": ["1", "none"],
    }
    assert not (project.root / "out/templated").exists()
    asking(project, "why also_alike")
    assert (project.root / "out/templated").exists()
