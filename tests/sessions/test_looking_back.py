"""The task in view belongs to one client."""

from support.processes import Piped
from support.project import ARGS
from support.sessions import Attached


def test_a_watcher_looks_back_alone(project):
    project.write({"open": ""})
    driver = Piped(project, f"--session shared {ARGS}")
    driver.read()
    assert driver.ask("continue")["stop"]["task"] == "Check"
    watcher = Attached(project, "--watch")
    watcher.read()

    assert watcher.ask("back")["stop"]["reason"] == "past"
    assert [one.ask("result")["task"] for one in (watcher, driver)] == ["Gate", "Check"]
    assert driver.ask("set --hosts web port=8080")["ok"]
    assert watcher.ask("eval port")["value"] == 80
    assert driver.ask("redo")["stop"]["reason"] == "redo"
    assert watcher.ask("hosts")["ok"] and watcher.ask("eval port")["value"] == 8080
    assert driver.ask("continue")["exit"]["code"] == 0
