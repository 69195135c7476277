"""playscope as a live process, on pipes or on a real terminal, and what it leaves running."""

import contextlib
import io
import itertools
import json
import shlex
import subprocess
import termios
import time

import pexpect
import psutil

from support.project import ARGS, PLAYSCOPE, PYTHON

PATIENCE = 180
_NUMBERS = itertools.count()


def until(condition):
    """The condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {condition}"
        time.sleep(0.02)
    return value


def processes_of(project):
    """Every live process that inherited this project's environment, wherever it has moved since."""
    return [
        process
        for process in psutil.process_iter(["environ", "status", "cmdline"])
        if (process.info["environ"] or {}).get("ANSIBLE_HOME") == project.env["ANSIBLE_HOME"]
        and process.info["status"] != psutil.STATUS_ZOMBIE
    ]


def end_processes_of(project):
    for process in processes_of(project):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def runner_of(terminal):
    (child,) = psutil.Process(terminal.child.pid).children()
    return child.children()[0] if "playscope.host" in child.cmdline() else child


def command_line(args):
    return [*PLAYSCOPE, "--python", PYTHON, *shlex.split(args)]


class Piped:
    """`--json --script -`, one command at a time."""

    def __init__(self, project, args=ARGS, driven=True):
        self._errors = project.root / f"stderr{next(_NUMBERS)}.txt"
        with self._errors.open("w") as errors:
            self.process = subprocess.Popen(
                command_line(f"--json --script - {args}" if driven else args),
                cwd=project.root,
                env=project.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                start_new_session=True,
            )

    @property
    def runner(self):
        (runner,) = psutil.Process(self.process.pid).children()
        return runner

    @property
    def errors(self):
        return self._errors.read_text()

    def send(self, line):
        print(line, file=self.process.stdin, flush=True)

    def read(self):
        line = self.process.stdout.readline()
        assert line, self.errors
        return json.loads(line)

    def ask(self, line):
        self.send(line)
        return self.read()

    def wait(self):
        self.process.stdin.close()
        return self.process.wait(PATIENCE)


class Terminal:
    """A user at a pty. `command` is a list, or playscope's arguments."""

    def __init__(self, project, command, columns=100):
        program, *args = command_line(command) if isinstance(command, str) else command
        self.child = pexpect.spawn(
            program,
            args,
            cwd=project.root,
            env={**project.env, "TERM": "xterm", "INPUTRC": "/dev/null"},
            dimensions=(30, columns),
            encoding="utf-8",
            codec_errors="replace",
            timeout=PATIENCE,
        )
        self.child.delaybeforesend = None
        self._log = self.child.logfile_read = io.StringIO()

    @property
    def text(self):
        return self._log.getvalue()

    @property
    def is_cooked(self):
        """Whether the terminal is as a shell expects to get it back."""
        _, output, _, local, *_ = termios.tcgetattr(self.child.child_fd)
        usual = termios.ECHO | termios.ICANON | termios.ISIG
        return local & usual == usual and bool(output & termios.OPOST)

    def see(self, text):
        """Wait for the text, and return what came before it."""
        try:
            self.child.expect_exact(text)
        except (pexpect.EOF, pexpect.TIMEOUT):
            raise AssertionError(f"{text!r} never came:\n{self.text[-3000:]}") from None
        return self.child.before

    def listen(self):
        """Take what has been printed, so that a full terminal does not block the program."""
        self.child.expect([pexpect.TIMEOUT, pexpect.EOF], timeout=0.01)

    def type(self, keys):
        self.child.send(keys)

    def wait(self):
        self.child.expect(pexpect.EOF)
        return self.child.wait()
