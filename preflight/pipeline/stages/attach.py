"""The stage of `--url`: a server that is already up, and its log."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from preflight.core.errors import Unavailable
from preflight.core.facts.serving import EngineFacts, LogTail
from preflight.engines import ENGINES
from preflight.pipeline.builder import ReportBuilder
from preflight.pipeline.server import Server
from preflight.pipeline.session import EngineSession
from preflight.pipeline.stages.engine import identify_server, log_writer
from preflight.probes.client import status
from preflight.probes.client.endpoint import Endpoint
from preflight.probes.log_origin import writes_log
from preflight.report.terminal.progress import Progress
from preflight.runtimes.logfile import LogFile


@contextmanager
def attach_to_server(
    builder: ReportBuilder, session: EngineSession, url: str, source: Path | None, progress: Progress
) -> Iterator[Server]:
    """Copies the server's log, with the lines added during the block, and checks it however the block ends."""
    progress.stage(f"asking {url}")
    tail = LogTail()
    with session.checking_log(builder, tail if source else None) as copy, ExitStack() as stack:
        output = None
        if source:
            file = stack.enter_context(closing(LogFile(source)))
            stack.callback(lambda: setattr(tail, "gap", file.gap))
            output = stack.enter_context(log_writer(builder, copy))
            output.follow_file(file.read)
            tail.lines_before = output.position()
        endpoint = Endpoint(url, session.api_key, request_timeout_s=builder.job.tests.request_timeout_s)
        answer = status.health(endpoint, ENGINES[builder.job.engine.name])
        if not answer.is_healthy:
            raise Unavailable("server-unreachable", f"{url}{answer}")
        builder.note(engine=EngineFacts(pinned=builder.job.engine.version, url=url))
        server = identify_server(builder, Server(endpoint, output))
        yield server
        if output:
            tail.gained = output.position() > tail.lines_before
            if tail.gained and not any(found.rule == "engine-died" for found in builder.findings):
                progress.stage("checking that the log is this server's")
                load = builder.facts.load
                api = load[-1].workload.api if load else "completions"  # an API that has worked
                tail.tied = writes_log(server.endpoint, api, output)
