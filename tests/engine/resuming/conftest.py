import pytest

# Stands in for a module that does work: it costs no interpreter start, and leaves a line each time it runs.
WORK = """
    from ansible.plugins.action import ActionBase


    class ActionModule(ActionBase):
        def run(self, tmp=None, task_vars=None):
            args = self._task.args
            with open("work.log", "a") as log:
                print(task_vars["inventory_hostname"], args["name"], file=log)
            return {"changed": True, "failed": bool(args.get("fails")), "said": args.get("say")}
"""


@pytest.fixture
def working(make_project):
    """A project with the action `work`. `project.work()` gives what has run since it was last asked."""

    def make(files, env=None):
        project = make_project({"action_plugins/work.py": WORK, **files}, env)

        def work():
            log = project.root / "work.log"
            lines = log.read_text().splitlines() if log.exists() else []
            log.unlink(missing_ok=True)
            by_host = {}
            for host, name in map(str.split, lines):
                by_host.setdefault(host, []).append(name)
            return {host: " ".join(names) for host, names in by_host.items()}

        project.work = work
        return project

    return make
