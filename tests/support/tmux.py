"""A terminal whose screen can be read."""

import shlex

from support.processes import until


class Tmux:
    def __init__(self, project):
        self._project = project
        self._command = ["tmux", "-u", "-f", "/dev/null", "-S", "tmux.socket"]

    def __call__(self, *arguments):
        done = self._project.run([*self._command, *arguments])
        assert done.returncode == 0, done.stderr
        return done.stdout

    def start(self, command):
        self("new", "-d", "-x", "80", "-y", "24", f"{shlex.join(command)}; echo CODE=$?; read line")

    def see(self, text):
        try:
            return until(lambda: text in (shown := self("capture-pane", "-p")) and shown)
        except AssertionError:
            raise AssertionError(f"{text!r} never came:\n{self('capture-pane', '-p')}") from None
