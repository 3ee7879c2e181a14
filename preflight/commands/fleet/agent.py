"""The part of a fleet run that happens on a host, with nothing but Python's own library.

Its source arrives on standard input with each request. `start` leaves a worker in a session of its own, which installs
the harness and runs it, whatever becomes of the connection. Any request may be repeated after its reply was lost.
"""

import fcntl
import hashlib
import json
import os
import platform
import shutil
import subprocess
import sys
import time
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

Message = dict[str, Any]
REPLY = "preflight-reply "  # sets the reply apart from what a login script prints
_TICK_S = 0.1


class Stopped(Exception):
    pass


class Agent:
    """One visit's folder on the host, and the requests about it."""

    def __init__(self, request: Message) -> None:
        self.request = request
        self.env = {**os.environ, **request["env"]}
        cache = self.env.get("PREFLIGHT_CACHE") or Path(self.env.get("XDG_CACHE_HOME") or "~/.cache", "preflight")
        self.home = Path(cache).expanduser().absolute() / "fleet"
        self.folder = self.home / "runs" / request["visit"]
        # Hosts of several kinds may share a home folder.
        python = hashlib.sha256(f"{sys.executable} {sys.version} {platform.machine()}".encode()).hexdigest()[:8]
        self.venv = self.home / "environments" / f"{request['build']}-{python}"
        self.python = str(self.venv / "bin/python")
        self.held: list[IO[str]] = []

    def open(self) -> Message:
        self.venv.parent.mkdir(parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return {"folder": str(self.folder), "installed": (self.venv / "ready").exists()}

    def start(self) -> Message:
        if self._lock(self.folder / "alive") and not (self.folder / "stage").exists():
            self._write("stage", "starting")
            if os.fork() == 0:
                try:
                    self._detach()
                    self._write("end", json.dumps(self._work()))
                finally:
                    os._exit(0)
        return {}

    def watch(self) -> Message:
        """Replies when the worker has gone or has come to another stage, or else after `wait_s`."""
        if self.request["stop"]:
            (self.folder / "stop").touch()
        deadline = time.monotonic() + self.request["wait_s"]
        while not self._lock(self.folder / "alive"):
            stage = (self.folder / "stage").read_text()
            if stage != self.request["stage"] or time.monotonic() > deadline:
                return {"stage": stage}
            time.sleep(_TICK_S)
        end = self.folder / "end"
        return {"end": json.loads(end.read_text()) if end.exists() else {}}

    def pack(self) -> Message:
        runs = self.folder / "runs"
        with zipfile.ZipFile(self.folder / "results.zip", "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as packed:
            for path in runs.rglob("*"):
                if path.is_file() and not path.is_symlink():
                    packed.write(path, path.relative_to(runs))
            if (self.folder / "host.log").exists():
                packed.write(self.folder / "host.log", "host.log")
        return {}

    def close(self) -> Message:
        shutil.rmtree(self.folder, ignore_errors=True)
        return {}

    def _detach(self) -> None:
        os.setsid()
        os.chdir(self.folder)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        log = os.open("host.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        os.dup2(log, 1)
        os.dup2(log, 2)

    def _work(self) -> Message:
        step = "install"
        try:
            if not (self.venv / "ready").exists():
                self._install()
            step = "run"
            return {"step": step, "code": self._run()}
        except Stopped:
            return {"step": step}
        except subprocess.CalledProcessError as error:
            return {"step": step, "code": error.returncode}
        except (OSError, ValueError, zipfile.BadZipFile) as error:
            print(f"error: {error}", flush=True)
            return {"step": step, "code": 1}

    def _install(self) -> None:
        self._write("stage", "installing")
        self._await_lock(Path(f"{self.venv}.lock"))
        if not (self.venv / "ready").exists():
            self._unpack("software")
            self._check([sys.executable, "-m", "venv", "--clear", "--without-pip", str(self.venv)])
            pip = [self.python, "-m", "pip"]
            # Debian and Ubuntu keep ensurepip in a package that only root can install.
            if self._execute([self.python, "-m", "ensurepip"], self.env) and Path("software/spare").is_dir():
                pip = [self.python, "software/spare/pip"]
            source = ["--no-index", "--find-links", "software/wheels"] if Path("software/wheels").is_dir() else []
            harness = next(Path("software/harness").iterdir())
            quiet = ["--disable-pip-version-check", "--no-input", "--progress-bar=off"]
            self._check([*pip, "install", *quiet, "--no-user", *source, str(harness)])
            (self.venv / "ready").touch()
        self.held.pop().close()

    def _run(self) -> int:
        """One at a time on a machine, since two would compete for its cards."""
        self._unpack("inputs")
        turn = self.home / f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()}.lock"
        if not self._lock(turn):
            self._write("stage", "waiting for another fleet run on this machine")
            self._await_lock(turn)
        self._write("stage", "running")
        command = [self.python, "-m", "preflight", "run", "--out=runs", *self.request["arguments"]]
        return self._execute(command, self.request["variables"] | self.env, stdout=subprocess.DEVNULL)

    def _check(self, command: list[str]) -> None:
        if code := self._execute(command, self.env):
            raise subprocess.CalledProcessError(code, command)

    def _execute(self, command: list[str], env: dict[str, str], stdout: int | None = None) -> int:
        """The program shares the locks, so the run counts as alive for as long as either lives."""
        self._heed_stop()
        with subprocess.Popen(command, env=env, stdout=stdout, pass_fds=[lock.fileno() for lock in self.held]) as child:
            try:
                while child.poll() is None:
                    self._heed_stop()
                    time.sleep(_TICK_S)
            except Stopped:
                child.terminate()  # the harness then stops its engine and saves its report
                raise
        return child.returncode

    def _heed_stop(self) -> None:
        if (self.folder / "stop").exists():
            raise Stopped

    def _lock(self, path: Path) -> bool:
        file = path.open("a")
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self.held.append(file)
            return True
        file.close()
        return False

    def _await_lock(self, path: Path) -> None:
        while not self._lock(path):
            self._heed_stop()
            time.sleep(_TICK_S)

    def _unpack(self, name: str) -> None:
        shutil.unpack_archive(f"{name}.zip", name)

    def _write(self, name: str, text: str) -> None:
        (self.folder / "draft").write_text(text)
        (self.folder / "draft").replace(self.folder / name)


def answer(request: Message) -> None:
    try:
        reply = getattr(Agent(request), request["verb"])()
    except OSError as error:
        reply = {"error": str(error)}
    print(f"\n{REPLY}{json.dumps(reply)}")
