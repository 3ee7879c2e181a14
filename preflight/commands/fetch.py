"""`preflight fetch`: the downloads of a run, ahead of time."""

from collections.abc import Sequence

from preflight.core.config.job import Job
from preflight.core.errors import Unavailable
from preflight.core.runs import Runs
from preflight.knowledge.catalogue import unavailable
from preflight.pipeline.batch import run_each
from preflight.pipeline.builder import ReportBuilder
from preflight.pipeline.secrets import redactor_for
from preflight.pipeline.stages.checkpoint import fetch_weights, find_weights
from preflight.pipeline.stages.runtime import fetch_image
from preflight.report.terminal.progress import Progress


def fetch_jobs(jobs: Sequence[Job], progress: Progress, *, offline: bool) -> Runs:
    def fetch(builder: ReportBuilder) -> None:
        entry = builder.job.engine
        progress.heading(f"{builder.job.name} on {entry.name} {entry.version}")
        if entry.image:
            try:
                fetch_image(builder, entry.image, progress, offline=offline)
            except Unavailable as error:  # the weights are still worth having
                builder.add(unavailable(error))
        fetch_weights(builder, find_weights(builder, offline=offline), progress)

    return run_each(jobs, lambda job: ReportBuilder(job, redactor_for(job)), fetch)
