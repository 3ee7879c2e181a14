"""The parent of a local engine. This program exits only after every process that the engine started has exited.

As a child subreaper it inherits every process that the engine orphans, so one that left its process group, renamed
itself or cleared its environment is still found. It reads the command from standard input, and stops the engine when
that closes, which also happens if the harness is killed. Its exit code is the engine's.
"""

import ctypes
import json
import os
import select
import signal
import sys
import time
from contextlib import suppress

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_WORKER_GRACE_S = 1.0  # for workers to print their errors after the main process has gone
_TICK_S = 0.02


class ProcessTree:
    def __init__(self, engine: int) -> None:
        self.engine = engine
        self.exit_code: int | None = None

    def reap(self) -> bool:
        """Reaps exited processes. Returns False once none is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.engine:
                    code = os.waitstatus_to_exitcode(ended[1])
                    self.exit_code = code if code >= 0 else 128 - code
        except ChildProcessError:
            return False
        return True

    def send(self, number: int) -> None:
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                process.send_signal(number)

    def wait(self, grace_s: float) -> None:
        """Waits up to `grace_s` for all processes to exit, but only briefly once the main process has."""
        deadline = time.monotonic() + grace_s
        while self.reap() and time.monotonic() < deadline:
            if self.exit_code is not None:
                deadline = min(deadline, time.monotonic() + _WORKER_GRACE_S)
            time.sleep(_TICK_S)


def main() -> int:
    request = json.loads(sys.stdin.readline())
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signalled: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda number, _: signalled.append(number))
    argv = request["argv"]
    no_input = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)]
    try:
        engine = os.posix_spawn(
            argv[0],
            argv,
            request["env"],
            file_actions=no_input,
            setpgroup=0,  # not setsid, which conda-forge's Python lacks; this process has no terminal anyway
            setsigdef=[signal.SIGPIPE, signal.SIGXFSZ],
        )
    except OSError as error:
        print(f"[preflight] cannot execute {argv[0]}: {error.strerror}", flush=True)
        return 126
    tree = ProcessTree(engine)
    while tree.reap() and tree.exit_code is None:
        if signalled or select.select([sys.stdin], [], [], 0.1)[0]:
            tree.send(signal.SIGTERM)
            break
    tree.wait(request["grace_s"])
    while tree.reap():
        tree.send(signal.SIGKILL)
        time.sleep(_TICK_S)
    return tree.exit_code or 0


if __name__ == "__main__":
    sys.exit(main())
