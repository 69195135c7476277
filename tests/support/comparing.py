"""A project in git, and its comparisons."""

import json

from support.project import ARGS, Project

_GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
_IGNORED = ".ansible\n.state\n.config\nout\n*.playscope\nvault-pass\n"


class Repository(Project):
    def git(self, *words):
        done = self.run([*_GIT, *words])
        assert done.returncode == 0, done.stderr
        return done.stdout

    def commit(self, ignored=""):
        self.write({".gitignore": _IGNORED + ignored})
        for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "As it was"]):
            self.git(*words)

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new, 1))

    def record(self, name, args=ARGS):
        """From an empty `out`, so that both runs change the same."""
        for path in (self.root / "out").iterdir():
            path.unlink()
        done = self.playscope(f"run --no-stop --record {name}.playscope {args}")
        return self.outcome(done.returncode, done.stdout)

    def compare(self, args, code=1):
        done = self.playscope(f"compare --json {args}")
        assert done.returncode == code and done.stdout, done.stdout + done.stderr
        return json.loads(done.stdout)


def causes(answer):
    """By name: the hosts, the two values, and what is derived."""
    return {
        one["name"]: (
            one["hosts"],
            *(side and side["value"] for side in (one["old"], one["new"])),
            one["derived"],
        )
        for one in answer["variables"]
    }


def changes(answer):
    return [(one["task"], one["change"], one["hosts"], one["because"]) for one in answer["tasks"]]


def changed_lines(diff):
    return [line for line in diff.splitlines() if line[0] in "+-" and line[:4] not in ("--- ", "+++ ")]
