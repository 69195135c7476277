"""A rewind shows what will run again, and waits for a yes."""

from support.screen import open_screen

PLAY = """
- hosts: web
  gather_facts: false
  vars: {port: 80}
  tasks:
    - {name: "Configure [bold]", set_fact: {listen: "{{ port }}"}, changed_when: true}
    - {name: Migrate, raw: echo once >> out/log, when: inventory_hostname == 'web1'}
    - {name: Check, assert: {that: listen | int == 8080}}
"""


async def test_a_rewind_asks_first(make_project):
    project = make_project({"site.yml": PLAY})
    async with open_screen(project, stop_at_entry=False, size=(80, 24)) as user:
        await user.press("U")
        assert "name the task to go back to" in user.echo
        await user.type("set --hosts web port=8080")
        await user.press("U")
        text = " ".join(user.text.split())
        assert "3 tasks will run again on web1, web2" in text
        assert "Configure [bold] set_fact changed site.yml:5" in text
        assert "! Migrate raw changed site.yml:6" in text
        await user.press("enter", "n")
        assert "Rewind?" not in user.text and user.state.failing
        await user.press("B", "U")
        assert "2 tasks will run again" in user.text
        await user.press("escape", "N", "U")
        await user.run("y")
        assert "before this task (rewound)" in user.text and "PAST" not in user.text
        assert "These changed something and will run again" in user.text
        await user.run("c")
        assert not user.state.live and not user.state.failing
    assert (project.root / "out/log").read_text() == "once\nonce\n"
