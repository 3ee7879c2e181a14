"""Tests one replica in a separate process, so that each replica's load client has a whole core."""

import os
import signal
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from preflight.core.config.job import Job
from preflight.core.findings import Finding
from preflight.core.report import Facts
from preflight.pipeline.batch import run_each
from preflight.pipeline.builder import ReportBuilder
from preflight.pipeline.secrets import redactor_for
from preflight.pipeline.session import EngineSession, required_checks
from preflight.pipeline.stages.runtime import runtime_for
from preflight.probes.runner import LoadHooks
from preflight.report.terminal.progress import Progress
from preflight.runtimes.base import Command

_DETAIL_S = 0.5


@dataclass(frozen=True)
class Assignment:
    """The first message to a worker. Each later one releases it from a barrier."""

    job: Job
    facts: Facts
    session: EngineSession
    command: Command
    folder: Path


@dataclass(frozen=True)
class WorkerState:
    """A worker's results so far. It also sends ("progress", text), ("loaded", bool) and ("waiting", True)."""

    findings: tuple[Finding, ...]
    facts: Facts
    pending: tuple[str, ...]
    finished: bool = False


class _ParentPipe:
    """The connection to the parent process. If the parent dies, the worker stops its engine."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._sending = connection, threading.Lock()
        self._released, self._waiting = threading.Event(), False
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, kind: str, value: object) -> None:
        with self._sending, suppress(OSError):
            self._connection.send((kind, value))

    def barrier_is_open(self) -> bool:
        if not self._waiting:
            self._released.clear()
            self.send("waiting", True)
        self._waiting = not self._released.is_set()
        return not self._waiting

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while self._connection.recv():
                self._released.set()
        os.kill(os.getpid(), signal.SIGTERM)


class _RelayedBuilder(ReportBuilder):
    def __init__(self, assignment: Assignment, parent: _ParentPipe) -> None:
        self._parent, job = parent, assignment.job
        redact = redactor_for(job, assignment.session.api_key)
        super().__init__(job, redact, required=required_checks(job, assignment.session.pace), folder=assignment.folder)
        self.facts = assignment.facts

    def _save(self) -> None:
        self._parent.send("state", WorkerState(self.findings, self.facts, self.pending, self._state == "finished"))

    def _save_final(self) -> None:
        """Writes no files: the parent saves one report for all replicas."""
        self._save()


class _RelayedProgress(Progress):
    def __init__(self, parent: _ParentPipe) -> None:
        super().__init__()
        self._parent, self._sent_at = parent, 0.0

    def stage(self, text: str) -> None:
        self._parent.send("progress", text)

    def detail(self, text: str) -> None:
        if text and time.monotonic() - self._sent_at > _DETAIL_S:
            self._sent_at = time.monotonic()
            self.stage(text)


def main(descriptor: int) -> None:
    connection = Connection(descriptor)
    assignment: Assignment = connection.recv()
    parent = _ParentPipe(connection)
    hooks = LoadHooks(lambda loaded: parent.send("loaded", loaded), parent.barrier_is_open)

    def work(builder: ReportBuilder) -> None:
        progress = _RelayedProgress(parent)
        with assignment.session.start(builder, runtime_for(builder), assignment.command, progress) as server:
            assignment.session.test(builder, server, progress, hooks)

    run_each([assignment.job], lambda _: _RelayedBuilder(assignment, parent), work)
