"""The part of a fleet run that executes on a host. It uses only the standard library.

This file's source arrives on standard input with each request. `start` forks a detached worker, which installs and runs
the harness even if the connection drops. Every request is safe to repeat after a lost reply.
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
REPLY = "preflight-reply "  # marks the reply among whatever a login script prints
_TICK_S = 0.1


class Stopped(Exception):
    pass


class Agent:
    """Handles a request about one fleet run's folder on this host."""

    def __init__(self, request: Message) -> None:
        self.request = request
        self.env = {**os.environ, **request["env"]}
        cache = self.env.get("PREFLIGHT_CACHE") or Path(self.env.get("XDG_CACHE_HOME") or "~/.cache", "preflight")
        self.home = Path(cache).expanduser().absolute() / "fleet"
        self.folder = self.home / "runs" / request["run_id"]
        # Hosts with different Pythons or CPUs may share a home folder.
        python = hashlib.sha256(f"{sys.executable} {sys.version} {platform.machine()}".encode()).hexdigest()[:8]
        self.venv = self.home / "environments" / f"{request['build']}-{python}"
        self.python = str(self.venv / "bin/python")
        self.locks: list[IO[str]] = []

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
        """Replies when the worker exits or reaches another stage, or else after `wait_s`."""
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
            shutil.unpack_archive("software.zip", "software")
            self._execute_checked([sys.executable, "-m", "venv", "--clear", "--without-pip", str(self.venv)])
            pip = [self.python, "-m", "pip"]
            # Debian and Ubuntu keep ensurepip in a package that only root can install.
            if self._execute([self.python, "-m", "ensurepip"], self.env) and Path("software/spare").is_dir():
                pip = [self.python, "software/spare/pip"]
            source = ["--no-index", "--find-links", "software/wheels"] if Path("software/wheels").is_dir() else []
            harness = next(Path("software/harness").iterdir())
            quiet = ["--disable-pip-version-check", "--no-input", "--progress-bar=off"]
            self._execute_checked([*pip, "install", *quiet, "--no-user", *source, str(harness)])
            (self.venv / "ready").touch()
        self.locks.pop().close()

    def _run(self) -> int:
        """Only one run at a time on a machine, since two would compete for its GPUs."""
        shutil.unpack_archive("inputs.zip", "inputs")
        machine_lock = self.home / f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()}.lock"
        if not self._lock(machine_lock):
            self._write("stage", "waiting for another fleet run on this machine")
            self._await_lock(machine_lock)
        self._write("stage", "running")
        command = [self.python, "-m", "preflight", "run", "--out=runs", *self.request["arguments"]]
        return self._execute(command, self.request["variables"] | self.env, stdout=subprocess.DEVNULL)

    def _execute_checked(self, command: list[str]) -> None:
        if code := self._execute(command, self.env):
            raise subprocess.CalledProcessError(code, command)

    def _execute(self, command: list[str], env: dict[str, str], stdout: int | None = None) -> int:
        """The child inherits the locks, so the run counts as alive while either process lives."""
        self._raise_if_stopped()
        with subprocess.Popen(
            command, env=env, stdout=stdout, pass_fds=[lock.fileno() for lock in self.locks]
        ) as child:
            try:
                while child.poll() is None:
                    self._raise_if_stopped()
                    time.sleep(_TICK_S)
            except Stopped:
                child.terminate()  # the harness then stops its engine and saves its report
                raise
        return child.returncode

    def _raise_if_stopped(self) -> None:
        if (self.folder / "stop").exists():
            raise Stopped

    def _lock(self, path: Path) -> bool:
        file = path.open("a")
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self.locks.append(file)
            return True
        file.close()
        return False

    def _await_lock(self, path: Path) -> None:
        while not self._lock(path):
            self._raise_if_stopped()
            time.sleep(_TICK_S)

    def _write(self, name: str, text: str) -> None:
        (self.folder / "draft").write_text(text)
        (self.folder / "draft").replace(self.folder / name)


def handle(request: Message) -> None:
    try:
        reply = getattr(Agent(request), request["verb"])()
    except OSError as error:
        reply = {"error": str(error)}
    print(f"\n{REPLY}{json.dumps(reply)}")
