"""Running `ansible-playbook` with the debugger in it."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
from typing import Any

from ansible.cli.playbook import PlaybookCLI
from ansible.executor.task_queue_manager import TaskQueueManager

from playscope_engine.api.protocol import QUIT_CODE, Json
from playscope_engine.bridge import compat, derivation, startup
from playscope_engine.bridge.live import prompts, strategy, workers
from playscope_engine.bridge.live.debugger import Debugger
from playscope_engine.bridge.live.progress import Progress
from playscope_engine.bridge.live.python_console import PythonConsole
from playscope_engine.bridge.live.reloading import Reloading
from playscope_engine.bridge.live.route import RouteKeeper
from playscope_engine.bridge.live.secret_forms import SecretForms
from playscope_engine.bridge.live.shutdown import Shutdown, spare_background_jobs
from playscope_engine.bridge.live.task_commands import TaskCommands
from playscope_engine.bridge.patching import Hook, around
from playscope_engine.bridge.project.hooks import Hooks
from playscope_engine.server.server import Server

_STAT_NAMES = {"failures": "failed"}


class Runner:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._session = session = server.session
        self._queue_manager: Any = None
        hooks, asking = Hooks(session), prompts.Prompts(session)
        self._progress = Progress(session)
        self._debugger = Debugger(server, hooks, [self._progress, RouteKeeper(session.edits)])
        self._task_commands = TaskCommands(self._debugger, asking)
        self._shutdown = Shutdown(server, self._workers_in_flight, self._finish_by_force)
        # With the script on standard input, nobody could answer the questions of `--step`.
        with contextlib.suppress(OSError):
            self._debugger.stands_in_for_step = os.path.samestat(os.fstat(0), os.stat(os.devnull))
        server.dispatcher.commands |= self._task_commands.commands | PythonConsole(self._debugger).commands
        server.dispatcher.commands["reload"] = Reloading(self._debugger).reload
        compat.check_hooks()
        asking.install()
        strategy.install(self._debugger)
        around(TaskQueueManager, "send_callback")(self._send_callback)
        if self._debugger.is_observed:
            hooks.install()
            workers.install()
            disguises = SecretForms(session.secrets, derivation.install(session.secrets, hooks.files))
            disguises.install()
            # First, so that the others mask what it finds.
            self._debugger.listeners.insert(0, disguises)
        if session.start.recording is not None:
            # Imported only now, so that other runs do not pay for it.
            from playscope_engine.bridge.live.recorder import Recorder

            self._debugger.listeners.append(Recorder(session, hooks))
        self._shutdown.install()
        if session.start.sends_progress:
            prompts.share_output(session)

    def run(self) -> int:
        try:
            try:
                PlaybookCLI.cli_executor(sys.argv)
                code = 0
            except SystemExit as stop:
                code = startup.exit_code(stop)
            finally:
                announce = self._shutdown.claim()
                signal.signal(signal.SIGINT, signal.SIG_IGN)
        except (KeyboardInterrupt, OSError):
            # Interrupted again while ending, or unable to say so because the terminal is gone.
            code, announce = QUIT_CODE, True
        if self._session.is_ending:
            self._shutdown.sweep()
        elif compat.WORKERS_SHARE_OUR_GROUP:
            spare_background_jobs()
        if announce:
            self._finish(code)
        return code

    def _finish(self, code: int) -> None:
        stats = self._stats()
        self._debugger.tell("ended", code, stats)
        self._server.finish({"code": code, "stats": stats})

    def _finish_by_force(self) -> None:
        self._session.send({"event": "exit", "exit": {"code": QUIT_CODE, "stats": self._stats()}})
        os._exit(QUIT_CODE)

    def _stats(self) -> Json:
        stats = self._queue_manager and self._queue_manager._stats
        return {
            host: {_STAT_NAMES.get(name, name): count for name, count in stats.summarize(host).items()}
            for host in sorted(stats.processed if stats else ())
        }

    def _workers_in_flight(self) -> list[int]:
        attempts = self._debugger.batch.running if self._session.target else []
        return [attempt.pid for attempt in attempts if attempt.pid]

    def _send_callback(
        self, original: Hook, queue_manager: Any, name: str, *args: Any, **kwargs: Any
    ) -> None:
        self._queue_manager = queue_manager
        if self._task_commands.trials and any(_task_id(one) in self._task_commands.trials for one in args):
            return
        original(queue_manager, name, *args, **kwargs)
        with self._debugger.guard():
            if name == "v2_playbook_on_start":
                self._debugger.plays.extend(args[0].get_plays())
            self._progress.on_callback(name, args)


def _task_id(task_or_result: Any) -> str | None:
    task = getattr(task_or_result, "task", None) or getattr(task_or_result, "_task", task_or_result)
    return getattr(task, "_uuid", None)
