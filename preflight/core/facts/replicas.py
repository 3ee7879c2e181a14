"""One of the copies of an engine that `run --all-gpus` tests side by side."""

from preflight.core.facts.probes import LoadLevel
from preflight.core.findings import Verdict
from preflight.core.model import Fact


class Replica(Fact):
    number: int  # from 1
    gpus: tuple[str, ...]  # UUIDs
    folder: str  # within the run's, with the replica's own engine.log
    verdict: Verdict
    start_s: float | None = None
    load: tuple[LoadLevel, ...] = ()
    share_of_median: float | None = None  # of the output rate at the highest concurrency
