"""A running engine, started by Preflight or given with `--url`."""

from dataclasses import dataclass

from preflight.core.findings import Evidence
from preflight.probes.client.endpoint import Endpoint
from preflight.runtimes.base import Running
from preflight.runtimes.output import Output


@dataclass(frozen=True)
class Server:
    endpoint: Endpoint
    output: Output | None = None  # None for `--url` without a log
    running: Running | None = None  # None for `--url`

    def alive(self) -> bool:
        """False only where we know that it has exited."""
        return self.running is None or self.running.exit_code() is None

    def log_position(self) -> int:
        """The number of lines in its log so far."""
        return self.output.position() if self.output else 0

    def log_lines(self, count: int, *, after: int = 0) -> list[Evidence]:
        """The last `count` lines past a position."""
        return self.output.recent(count, after=after) if self.output else []
