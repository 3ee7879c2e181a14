"""One replica's trial, in a process of its own, so that each replica has a whole core for its load client."""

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
from preflight.pipeline.stages.tests import LoadHooks
from preflight.report.terminal.progress import Progress
from preflight.runtimes.base import Command

_DETAIL_S = 0.5


@dataclass(frozen=True)
class Brief:
    """The first message to a worker. Each later one tells it to go on."""

    job: Job
    facts: Facts
    session: EngineSession
    command: Command
    folder: Path


@dataclass(frozen=True)
class State:
    """A worker's record so far. It also sends the pairs ("doing", text), ("loaded", bool) and ("waiting", True)."""

    findings: tuple[Finding, ...]
    facts: Facts
    pending: tuple[str, ...]
    finished: bool = False


class _Line:
    """To the run's own process. If that dies, the worker stops its engine."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._sending = connection, threading.Lock()
        self._go, self._waiting = threading.Event(), False
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, kind: str, value: object) -> None:
        with self._sending, suppress(OSError):
            self._connection.send((kind, value))

    def may_go_on(self) -> bool:
        if not self._waiting:
            self._go.clear()
            self.send("waiting", True)
        self._waiting = not self._go.is_set()
        return not self._waiting

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while self._connection.recv():
                self._go.set()
        os.kill(os.getpid(), signal.SIGTERM)


class _RelayedBuilder(ReportBuilder):
    def __init__(self, brief: Brief, line: _Line) -> None:
        self._line, job = line, brief.job
        redact = redactor_for(job, brief.session.api_key)
        super().__init__(job, redact, required=required_checks(job, brief.session.pace), folder=brief.folder)
        self.facts = brief.facts

    def _save(self) -> None:
        self._line.send("state", State(self.findings, self.facts, self.pending, self._state == "finished"))

    def _save_final(self) -> None:
        """The run has one report, for all its replicas."""
        self._save()


class _RelayedProgress(Progress):
    def __init__(self, line: _Line) -> None:
        super().__init__()
        self._relay, self._relayed = line, 0.0

    def stage(self, text: str) -> None:
        self._relay.send("doing", text)

    def detail(self, text: str) -> None:
        if text and time.monotonic() - self._relayed > _DETAIL_S:
            self._relayed = time.monotonic()
            self.stage(text)


def main(descriptor: int) -> None:
    connection = Connection(descriptor)
    brief: Brief = connection.recv()
    line = _Line(connection)
    hooks = LoadHooks(lambda loaded: line.send("loaded", loaded), line.may_go_on)

    def work(builder: ReportBuilder) -> None:
        progress = _RelayedProgress(line)
        with brief.session.start(builder, runtime_for(builder), brief.command, progress) as server:
            brief.session.test(builder, server, progress, hooks)

    run_each([brief.job], lambda _: _RelayedBuilder(brief, line), work)
