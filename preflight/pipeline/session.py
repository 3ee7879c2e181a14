"""One start of an engine whose image and weights are here: started, tested, stopped, and its log judged."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from preflight.core.config.job import Job
from preflight.core.facts.probes import Pace
from preflight.core.facts.serving import Following
from preflight.pipeline import interrupts
from preflight.pipeline.builder import ReportBuilder
from preflight.pipeline.server import Server
from preflight.pipeline.stages import engine as serving
from preflight.pipeline.stages.key_file import keys_in_a_file
from preflight.pipeline.stages.log import judge_log
from preflight.pipeline.stages.runtime import package_version
from preflight.pipeline.stages.tests import LoadHooks, required_tests, run_tests
from preflight.pipeline.user_knowledge import UserKnowledge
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
    def started(
        self, builder: ReportBuilder, runtime: Runtime, command: Command, progress: Progress
    ) -> Iterator[Server]:
        with (
            self.judging(builder) as log,
            keys_in_a_file(builder.job, runtime, command) as keyless,
            serving.started(builder, runtime, keyless, log, self.api_key, progress) as server,
        ):
            yield serving.identified(builder, server, package_version(builder.job))

    def test(self, builder: ReportBuilder, server: Server, progress: Progress, hooks: LoadHooks) -> None:
        run_tests(server, builder, progress, self.pace, hooks)
        serving.check_survival(builder, server)

    @contextmanager
    def judging(self, builder: ReportBuilder, following: Following | None = None) -> Iterator[Path]:
        """Where the engine's log goes. It is read however the block ends."""
        assert builder.folder
        try:
            yield builder.folder / ENGINE_LOG
        finally:
            with interrupts.held():
                judge_log(builder, builder.folder / ENGINE_LOG, self.knowledge, following)
