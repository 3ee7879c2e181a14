"""Runs jobs one after another. An error in one becomes a finding, and the next still runs."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from preflight.core.config.job import Job
from preflight.core.errors import Unavailable
from preflight.core.findings import Status
from preflight.core.runs import RunReport, Runs
from preflight.core.util.text import excerpt
from preflight.knowledge.catalogue import finding, unavailable
from preflight.pipeline import interrupts
from preflight.pipeline.builder import Halt, ReportBuilder
from preflight.report.store.folder import HARNESS_ERROR


def run_each(
    jobs: Sequence[Job], open_builder: Callable[[Job], ReportBuilder], work: Callable[[ReportBuilder], None]
) -> Runs:
    reports: list[RunReport] = []
    builder = None
    with interrupts.handled():
        try:
            for job in jobs:
                with interrupts.deferred():
                    builder = open_builder(job)
                with errors_as_findings(builder):
                    work(builder)
                with interrupts.deferred():
                    reports.append(builder.finish())
                    builder = None
        except KeyboardInterrupt:
            if builder:
                reports.append(builder.finish(interrupted=True))
            reports += [open_builder(job).finish(interrupted=True) for job in jobs[len(reports) :]]
            return Runs.model_construct(runs=tuple(reports), interrupted=True)
    return Runs.model_construct(runs=tuple(reports))


@contextmanager
def errors_as_findings(builder: ReportBuilder) -> Iterator[None]:
    """An exception ends the block and becomes a finding. `Halt` only ends it."""
    try:
        yield
    except Halt:
        pass
    except Unavailable as error:
        builder.add(unavailable(error))
    except Exception as error:
        message = f"Preflight itself failed: {type(error).__name__}: {excerpt(builder.redact(str(error)))}"
        builder.add(finding("harness-error", Status.UNKNOWN, message, required=True))
        if builder.folder:
            with suppress(OSError):
                (builder.folder / HARNESS_ERROR).write_text(builder.redact(traceback.format_exc()))
