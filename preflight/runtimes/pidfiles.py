"""Pidfiles list each live run's processes and container, so that the next run can report what a killed one left."""

import json
import socket
import subprocess
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from preflight.core.util.paths import cache_home

_START_TOLERANCE_S = 2  # start times are derived from the boot time, which moves when the clock is set


@dataclass(frozen=True)
class Leftover:
    """A run whose harness died without stopping its engine."""

    folder: str
    alive: tuple[str, ...]
    ended: tuple[str, ...]
    stop_command: str | None


class Pidfile:
    def __init__(self, run_folder: Path) -> None:
        self._run_folder = run_folder
        self._path = _folder() / f"{uuid.uuid4().hex}.json"
        self.save()

    def save(self, *, processes: Iterable[psutil.Process] = (), container: tuple[str, str] | None = None) -> None:
        content = {
            "folder": str(self._run_folder.absolute()),
            "harness": _identity(psutil.Process()),
            "processes": [identity for process in processes if (identity := _identity(process))],
            "container": container,
        }
        with suppress(OSError):  # a home that cannot be written must not stop a run
            self._path.parent.mkdir(parents=True, exist_ok=True)
            draft = self._path.with_suffix(".tmp")
            draft.write_text(json.dumps(content))
            draft.replace(self._path)

    def remove(self) -> None:
        with suppress(OSError):
            self._path.unlink()


def leftovers() -> Iterator[Leftover]:
    """Reports without stopping anything. A pidfile is deleted once everything that it lists has exited."""
    for path in sorted(_folder().glob("*.json")):
        try:
            content = json.loads(path.read_bytes())
        except (OSError, ValueError):
            continue
        if _is_running(*content["harness"][:2]):
            continue
        alive, ended, ids = [], [], []
        for pid, started, name in content["processes"]:
            if _is_running(pid, started):
                alive.append(f"process {pid} ({name})")
                ids.append(str(pid))
            else:
                ended.append(f"process {pid} ({name})")
        stop_command = f"kill -9 {' '.join(ids)}" if ids else None
        if content["container"] and container_exists(*content["container"]):
            alive.append(f"container {content['container'][1]}")
            stop_command = "{} rm --force {}".format(*content["container"])
        if not alive:
            with suppress(OSError):
                path.unlink()
        yield Leftover(content["folder"], tuple(alive), tuple(ended), stop_command)


def container_exists(client: str, name: str) -> bool:
    try:
        return subprocess.run([client, "container", "inspect", name], capture_output=True, timeout=30).returncode == 0
    except subprocess.TimeoutExpired:
        return True  # nothing shows that it has gone
    except OSError:
        return False


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def describe(process: psutil.Process) -> str:
    identity = _identity(process)
    return f"process {process.pid}" + (f" ({identity[2]})" if identity else "")


def _folder() -> Path:
    return cache_home() / "running" / socket.gethostname()  # servers may share a home


def _identity(process: psutil.Process) -> tuple[int, float, str] | None:
    """PIDs are reused, so a process is identified by its PID and start time together."""
    try:
        return process.pid, process.create_time(), process.name()
    except psutil.Error:
        return None


def _is_running(pid: int, started: float) -> bool:
    try:
        process = psutil.Process(pid)
        return abs(process.create_time() - started) < _START_TOLERANCE_S and is_alive(process)
    except psutil.Error:
        return False
