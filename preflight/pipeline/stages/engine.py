"""The stages that start an engine, read its version and model, and stop it."""

import random
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from preflight.checks.serving import lifetime
from preflight.checks.serving.identity import check_unchanged, check_version, choose_served_name
from preflight.core.errors import Unavailable
from preflight.core.facts.serving import EngineFacts, Identity
from preflight.core.findings import Status
from preflight.core.util.text import excerpt
from preflight.engines import ENGINES
from preflight.knowledge.catalogue import finding
from preflight.logscan.scanner import strip_prefix
from preflight.pipeline import interrupts
from preflight.pipeline.builder import Halt, ReportBuilder
from preflight.pipeline.server import Server
from preflight.probes.client import status
from preflight.probes.client.endpoint import Endpoint
from preflight.report.store.artifacts import warm_up
from preflight.report.terminal.progress import Progress
from preflight.runtimes.base import Command, Running, Runtime
from preflight.runtimes.output import Output

# Below the kernel's ephemeral range, where another socket could take our port during a slow start.
_PORTS = range(20000, 30000)
_LAST_LINES = 6
_EXIT_WAIT_S = 3  # for an engine that has stopped answering to print why, and exit


def free_ports(count: int) -> list[int]:
    ports = []
    for port in random.sample(_PORTS, 200):
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            ports.append(port)
        if len(ports) == count:
            return ports
    raise Unavailable("harness-error", f"no port is free between {_PORTS.start} and {_PORTS.stop}")


@contextmanager
def running_engine(
    builder: ReportBuilder, runtime: Runtime, command: Command, log: Path, api_key: str | None, progress: Progress
) -> Iterator[Server]:
    """A ready engine, which is stopped however the block ends."""
    title = ENGINES[builder.job.engine.name].title
    progress.stage(f"starting {title}; its log is {log}")
    running = None
    with log_writer(builder, log) as output:
        try:
            with interrupts.deferred():
                running = runtime.launch(command, output)
            url, timeout_s = f"http://127.0.0.1:{command.port}", builder.job.tests.request_timeout_s
            server = Server(Endpoint(url, api_key, request_timeout_s=timeout_s), output, running)
            _await_ready(builder, server, running, output, progress)
            yield server
        finally:
            with interrupts.deferred():
                if running:
                    progress.stage(f"stopping {title}")
                    _stop(builder, running, output)


@contextmanager
def log_writer(builder: ReportBuilder, path: Path) -> Iterator[Output]:
    output = Output(path, builder.redact)
    try:
        with output:
            yield output
    finally:
        if output.write_error:
            message = f"{path} is not whole: {output.write_error.strerror}"
            builder.add(finding("harness-error", Status.UNKNOWN, message, required=True))


def identify_server(builder: ReportBuilder, server: Server, package_version: str | None = None) -> Server:
    """Checks the version pin, and returns the server with the model's name filled in."""
    job = builder.job
    identity, response = status.identify(server.endpoint, ENGINES[job.engine.name])
    if response.status in (401, 403):
        key = "refuses the API key" if server.endpoint.api_key else "wants an API key"
        raise Unavailable("server-unreachable", f"the server {key}: {response}")
    if response.status == 404 and server.running is None:
        raise Unavailable("server-unreachable", f"this is no OpenAI-style server: {server.endpoint.url}{response}")
    identity = identity.model_copy(update={"package_version": package_version})
    assert builder.facts.engine
    builder.note(engine=builder.facts.engine.model_copy(update=dict(_masked(builder, identity))))
    builder.add(check_version(job, identity))
    return replace(server, endpoint=replace(server.endpoint, model=choose_served_name(job, identity)))


def check_survival(builder: ReportBuilder, server: Server) -> None:
    """Checks that the engine did not turn unhealthy, exit or get replaced after its last request."""
    answer = status.health(server.endpoint, ENGINES[builder.job.engine.name])
    healthy = answer.is_healthy
    deadline = time.monotonic() + (0 if healthy or server.running is None else _EXIT_WAIT_S)
    while server.alive() and time.monotonic() < deadline:
        time.sleep(0.05)
    if server.running and (code := server.running.exit_code()) is not None:
        builder.add(lifetime.died(code, server.log_lines(_LAST_LINES)))
    elif not healthy:
        builder.add(lifetime.unhealthy(str(answer), server.log_lines(_LAST_LINES)))
    elif before := builder.facts.engine:
        after = _masked(builder, status.identify(server.endpoint, ENGINES[builder.job.engine.name])[0])
        changes = list(check_unchanged(before, after, builder.redact(server.endpoint.model)))
        rules = {found.rule for found in changes}
        builder.replace([old for old in builder.findings if old.rule in rules and old.status is Status.PASS], changes)


def _masked(builder: ReportBuilder, identity: Identity) -> Identity:
    shown = {
        "version": identity.version and builder.redact(identity.version),
        "model_path": identity.model_path and builder.redact(identity.model_path),
        "served_names": tuple(map(builder.redact, identity.served_names)),
        "settings": {key: excerpt(builder.redact(value)) for key, value in identity.settings.items()},
    }
    return identity.model_copy(update=shown)


def _await_ready(builder: ReportBuilder, server: Server, running: Running, output: Output, progress: Progress) -> None:
    entry, began = builder.job.engine, time.monotonic()

    def keep_waiting() -> bool:
        warm_up()  # only the first call does any work
        progress.detail(strip_prefix(output.latest))
        return server.alive() and time.monotonic() - began < entry.start_timeout_s

    answer = status.wait_until_ready(server.endpoint, ENGINES[entry.name], keep_waiting)
    seconds = time.monotonic() - began
    if (code := running.exit_code()) is not None:
        builder.add(lifetime.exited_at_start(code, seconds, server.log_lines(_LAST_LINES)))
        raise Halt
    if answer.status != 200:
        builder.add(lifetime.never_ready(entry.start_timeout_s, str(answer), server.log_lines(_LAST_LINES)))
        raise Halt
    builder.note(engine=EngineFacts(pinned=entry.version, url=server.endpoint.url, start_s=round(seconds, 2)))
    builder.add(finding("engine-start", Status.PASS, f"ready after {seconds:.1f} s", required=True))


def _stop(builder: ReportBuilder, running: Running, output: Output) -> None:
    if running.exit_code() is None:
        output.mark_stop()
    if survivors := running.stop():
        builder.add(finding("leftover", Status.FAIL, f"even SIGKILL did not end {', '.join(survivors)}"))
