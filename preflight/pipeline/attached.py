"""The stage of `--url`: a server that is already up, and its log."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from preflight.core.errors import Unavailable
from preflight.core.serving import EngineFacts, Following
from preflight.engines import ENGINES
from preflight.pipeline import serving
from preflight.pipeline.record import Record
from preflight.pipeline.server import Server
from preflight.pipeline.trial import Trial
from preflight.probes import status
from preflight.probes.endpoint import Endpoint
from preflight.probes.log_origin import writes_log
from preflight.report.progress import Progress
from preflight.runtimes.logfile import LogFile


@contextmanager
def attached(record: Record, trial: Trial, url: str, source: Path | None, progress: Progress) -> Iterator[Server]:
    """The log is copied, with what it gains inside the block. It is judged however the block ends."""
    progress.stage(f"asking {url}")
    following = Following()
    with trial.judging(record, following if source else None) as copy, ExitStack() as stack:
        output = None
        if source:
            file = stack.enter_context(closing(LogFile(source)))
            stack.callback(lambda: setattr(following, "gap", file.gap))
            output = stack.enter_context(serving.log_writer(record, copy))
            output.follow_file(file.read)
            following.lines_before = output.position()
        endpoint = Endpoint(url, trial.api_key, request_timeout_s=record.job.tests.request_timeout_s)
        answer = status.health(endpoint, ENGINES[record.job.engine.name])
        if not answer.is_healthy:
            raise Unavailable("server-unreachable", f"{url}{answer}")
        record.note(engine=EngineFacts(pinned=record.job.engine.version, url=url))
        server = serving.identified(record, Server(endpoint, output))
        yield server
        if output:
            following.gained = output.position() > following.lines_before
            if following.gained and not any(found.rule == "engine-died" for found in record.findings):
                progress.stage("checking that the log is this server's")
                api = record.facts.load[-1].workload.api if record.facts.load else "completions"  # one that has worked
                following.tied = writes_log(server.endpoint, api, output)
