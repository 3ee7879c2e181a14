"""Starts an engine whose image and weights are present, tests it, stops it and checks its log."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from preflight.core.config.job import Job
from preflight.core.facts.probes import Pace
from preflight.core.facts.serving import LogTail
from preflight.pipeline import interrupts
from preflight.pipeline.builder import ReportBuilder
from preflight.pipeline.server import Server
from preflight.pipeline.stages.engine import check_survival, identify_server, running_engine
from preflight.pipeline.stages.key_file import keys_in_file
from preflight.pipeline.stages.log import check_log
from preflight.pipeline.stages.runtime import package_version
from preflight.pipeline.stages.tests import required_tests, run_tests
from preflight.pipeline.user_knowledge import UserKnowledge
from preflight.probes.runner import LoadHooks
from preflight.report.store.folder import ENGINE_LOG
from preflight.report.terminal.progress import Progress
from preflight.runtimes.base import Command, Runtime


def required_checks(job: Job, pace: Pace) -> list[str]:
    return ["version-pin", "native-kernels", *required_tests(job, pace)]


@dataclass(frozen=True)
class EngineSession:
    pace: Pace
    knowledge: UserKnowledge
    api_key: str | None = field(repr=False)

    @contextmanager
    def start(self, builder: ReportBuilder, runtime: Runtime, command: Command, progress: Progress) -> Iterator[Server]:
        with (
            self.checking_log(builder) as log,
            keys_in_file(builder.job, runtime, command) as keyless,
            running_engine(builder, runtime, keyless, log, self.api_key, progress) as server,
        ):
            yield identify_server(builder, server, package_version(builder.job))

    def test(self, builder: ReportBuilder, server: Server, progress: Progress, hooks: LoadHooks) -> None:
        run_tests(server, builder, progress, self.pace, hooks)
        check_survival(builder, server)

    @contextmanager
    def checking_log(self, builder: ReportBuilder, tail: LogTail | None = None) -> Iterator[Path]:
        """Yields the path for the engine's log, and checks the log however the block ends."""
        assert builder.folder
        try:
            yield builder.folder / ENGINE_LOG
        finally:
            with interrupts.deferred():
                check_log(builder, builder.folder / ENGINE_LOG, self.knowledge, tail)
