"""`api.serve`: starts an engine as a run would, for the caller's own requests instead of the tests."""

from collections.abc import Iterator
from contextlib import contextmanager

from preflight.core.config.job import Job
from preflight.core.errors import EngineFailed
from preflight.core.facts.serving import StartedEngine
from preflight.core.findings import Verdict
from preflight.pipeline import interrupts
from preflight.pipeline.batch import errors_as_findings
from preflight.pipeline.options import RunOptions
from preflight.pipeline.prestart import prestart
from preflight.pipeline.secrets import api_key_of
from preflight.pipeline.session import EngineSession
from preflight.pipeline.setup import begin_run, open_builder
from preflight.pipeline.stages.engine import check_survival
from preflight.report.store.folder import ENGINE_LOG
from preflight.report.terminal.progress import Progress


@contextmanager
def serve_job(job: Job, options: RunOptions, progress: Progress) -> Iterator[StartedEngine]:
    """None of the recipe's tests is run, so its report is `incomplete` at best."""
    builder = open_builder(job, options, {})
    assert builder.folder
    session = EngineSession(options.pace, options.knowledge, api_key_of(job))
    callers_error, was_ready, interrupted = None, False, True
    try:
        with interrupts.handled(), errors_as_findings(builder):
            begin_run(builder, progress)
            with (
                prestart(builder, options, progress, {}) as launch,
                session.start(builder, launch.runtime, launch.commands[0], progress) as server,
            ):
                was_ready, endpoint = True, server.endpoint
                try:
                    yield StartedEngine(endpoint.url, endpoint.model, endpoint.api_key, builder.folder / ENGINE_LOG)
                except Exception as error:  # not a `harness-error`, so it is raised again after the engine stops
                    callers_error = error
                check_survival(builder, server)
        interrupted = False
    finally:
        report = builder.finish(interrupted=interrupted)
    if callers_error:
        raise callers_error
    if not was_ready or report.verdict is Verdict.REJECTED:
        reasons = [found for found in report.findings if found.blocks and found.rule != "not-run"]
        lines = [f"{found.status.value}[{found.rule}]: {found.message}" for found in reasons]
        raise EngineFailed("\n".join([*lines, f"The run is in {builder.folder}"]))
