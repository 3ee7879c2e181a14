"""A local engine while it runs, under its keeper."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from preflight.runtimes.base import STOP_GRACE_S, Running
from preflight.runtimes.output import Output
from preflight.runtimes.pidfiles import Entry, describe, is_alive

_KILL_WAIT_S = 30  # a process that is stuck in the driver outlasts SIGKILL
_CENSUS_S = 2


class RunningProcess(Running):
    def __init__(self, argv: list[str], env: dict[str, str], output: Output) -> None:
        self._keeper = subprocess.Popen(
            [sys.executable, str(Path(__file__).with_name("supervisor.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,  # Ctrl-C must reach the harness alone, which marks the log before it stops anything
        )
        assert self._keeper.stdin and self._keeper.stdout
        self._orders = self._keeper.stdin
        output.follow_pipe(self._keeper.stdout)
        self._orders.write(json.dumps({"argv": argv, "env": env, "grace_s": STOP_GRACE_S}).encode() + b"\n")
        self._entry = Entry(output.path.parent)
        self._seen: set[psutil.Process] = set()
        self._counted_at = 0.0

    def exit_code(self) -> int | None:
        code = self._keeper.poll()
        if code is None and (not self._seen or time.monotonic() - self._counted_at > _CENSUS_S):
            self._census()
        return code if code is None or code >= 0 else 128 - code

    def _census(self) -> None:
        """Notes the engine's processes, in case the keeper itself is killed."""
        self._counted_at = time.monotonic()
        with suppress(psutil.Error):
            family = set(psutil.Process(self._keeper.pid).children(recursive=True))
            if family - self._seen:
                self._seen = family | set(filter(is_alive, self._seen))
                self._entry.save(processes=self._seen)

    def stop(self) -> list[str]:
        if self._keeper.poll() is None:
            self._census()
        self._orders.close()
        with suppress(subprocess.TimeoutExpired):
            self._keeper.wait(STOP_GRACE_S + _KILL_WAIT_S)
        left = list(filter(is_alive, self._seen))
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(left, timeout=2)
        survivors = [describe(process) for process in left if is_alive(process)]
        if not survivors:
            self._entry.remove()
        return survivors
