"""One start of an engine whose image and weights are here: started, tested, stopped, and its log judged."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from preflight.core.job import Job
from preflight.core.probes import Pace
from preflight.core.serving import Following
from preflight.pipeline import interrupts, serving
from preflight.pipeline.extras import Extras
from preflight.pipeline.key_file import keys_in_a_file
from preflight.pipeline.observation import judge_log
from preflight.pipeline.probing import Cues, required_tests, run_tests
from preflight.pipeline.record import Record
from preflight.pipeline.runtime import package_version
from preflight.pipeline.server import Server
from preflight.report.folder import ENGINE_LOG
from preflight.report.progress import Progress
from preflight.runtimes.base import Command, Runtime


def required_checks(job: Job, pace: Pace) -> list[str]:
    return ["version-pin", "native-kernels", *required_tests(job, pace)]


@dataclass(frozen=True)
class Trial:
    pace: Pace
    extras: Extras
    api_key: str | None = field(repr=False)

    @contextmanager
    def started(self, record: Record, runtime: Runtime, command: Command, progress: Progress) -> Iterator[Server]:
        with (
            self.judging(record) as log,
            keys_in_a_file(record.job, runtime, command) as keyless,
            serving.started(record, runtime, keyless, log, self.api_key, progress) as server,
        ):
            yield serving.identified(record, server, package_version(record.job))

    def test(self, record: Record, server: Server, progress: Progress, cues: Cues) -> None:
        run_tests(server, record, progress, self.pace, cues)
        serving.check_survival(record, server)

    @contextmanager
    def judging(self, record: Record, following: Following | None = None) -> Iterator[Path]:
        """Where the engine's log goes. It is read however the block ends."""
        assert record.folder
        try:
            yield record.folder / ENGINE_LOG
        finally:
            with interrupts.held():
                judge_log(record, record.folder / ENGINE_LOG, self.extras, following)
