"""A template that an earlier worker has compiled gives what Ansible would have made of it."""

import re

import pytest

from support.project import ARGS, ansible_version

pytestmark = pytest.mark.versions

# One worker at a time, so that each has the code of all before it.
ONE_BY_ONE = f"{ARGS} --forks 1"
FILES = {
    "action_plugins/render.py": """
        from ansible.plugins.action import ActionBase

        class ActionModule(ActionBase):
            def run(self, tmp=None, task_vars=None):
                text = self._templar.template(task_vars["text"], **self._task.args)
                return {"msg": text, "_ansible_verbose_always": True}
    """,
}
PLAY = r"""
    - hosts: all
      gather_facts: false
      ignore_errors: true
      vars:
        text: "{% if true %}\n{{ inventory_hostname }} <% 1 + 1 %>\n{% endif %}"
      tasks:
        - render: {}
        - render: {overrides: {trim_blocks: false}}
        - render: {overrides: {variable_start_string: "<%", variable_end_string: "%>"}}
        - render: {}
        - render: {}
          vars: &backslash {text: '{{ "a\tb" }}'}
        - render: {escape_backslashes: false}
          vars: *backslash
        - debug: {msg: "{{ [inventory_hostname[1:], 2 * 3] }}"}
        - debug: {msg: "{{ item.name }}"}
          loop: [{name: 1}, {}, {name: [2]}]
        - debug: {msg: "{{ missing.key }}"}
        - debug: {msg: "{{ inventory_hostname "}
        - debug: {msg: "{{ 1 / groups.all.index(inventory_hostname) }}"}
"""


def test_the_same_text_under_other_settings(make_project):
    project = make_project({**FILES, "site.yml": PLAY})
    plain = project.ansible("playbook", ONE_BY_ONE)
    ours = project.playscope(f"run --no-stop --record run.playscope {ONE_BY_ONE}")

    def by_task(output):
        return [sorted(task.splitlines()) for task in output.split("\nTASK ")]

    assert "}} 2" in plain.stdout
    assert (ours.returncode, by_task(ours.stdout)) == (plain.returncode, by_task(plain.stdout))


COUNTING = {
    "vars_plugins/counting.py": """
        import jinja2.parser
        from ansible.plugins.vars import BaseVarsPlugin

        begin = jinja2.parser.Parser.__init__

        def counted(parser, environment, source, *args, **kwargs):
            with open("parsed.log", "a") as log:
                print(source, file=log)
            begin(parser, environment, source, *args, **kwargs)

        jinja2.parser.Parser.__init__ = counted

        class VarsModule(BaseVarsPlugin):
            def get_vars(self, loader, path, entities):
                return {}
    """,
    "site.yml": """
        - hosts: all
          gather_facts: false
          tasks:
            - debug: {msg: "SAY bare {{ inventory_hostname }}"}
            - debug: {msg: "SAY pipe {{ inventory_hostname | upper }}"}
            - debug: {msg: "SAY test {{ 1is odd }}"}
            - debug: {msg: "SAY block {% filter upper %}a{% endfilter %}"}
    """,
}


@pytest.mark.parametrize("extensions", [{}, {"ANSIBLE_JINJA2_EXTENSIONS": "jinja2.ext.do"}])
def test_only_a_template_without_plugins_is_compiled_once(make_project, extensions):
    project = make_project(COUNTING, extensions)
    said = project.debug("continue", args=ONE_BY_ONE).outcome.said
    assert said[:3] == ["bare db1", "bare web1", "bare web2"]
    parsed = re.findall(r"SAY (\w+)", (project.root / "parsed.log").read_text())
    is_shared = ansible_version() >= (2, 19) and not extensions
    assert parsed.count("bare") < 3 if is_shared else parsed.count("bare") >= 3
    assert min(map(parsed.count, ("pipe", "test", "block"))) >= 3
