"""How far two measurements of the same server may differ by chance. docs/upgrades.md explains the method."""

import math
from dataclasses import dataclass

from preflight.core.facts.probes import LatencyStats, LoadLevel

CLIENT_JITTER_MS = 5  # connection setup and the client's scheduling, which differ from run to run
# Student's t at 95%, two-sided, by degrees of freedom. Between two entries, the larger t is used.
_T = {2: 4.30, 4: 2.78, 6: 2.45, 10: 2.23, 20: 2.09, 60: 2.00}


@dataclass(frozen=True)
class Estimate:
    value: float
    requests: int
    error: float  # the standard error of `value`
    jitter: float  # what CLIENT_JITTER_MS comes to in `value`


def throughput(level: LoadLevel) -> Estimate | None:
    """In a closed loop, rate = concurrency * tokens / mean request time, so it has that mean's relative error."""
    rate, times = level.output_tokens_per_s, level.e2e_ms
    if rate <= 0 or not times or times.mean <= 0:
        return None
    per_ms = rate / times.mean
    return Estimate(rate, times.count, _error(times, level.concurrency) * per_ms, CLIENT_JITTER_MS * per_ms)


def first_token(level: LoadLevel) -> Estimate | None:
    """Each request is one sample: within a wave, TTFT varies with the queue position, equally in every run."""
    times = level.ttft_ms
    return Estimate(times.mean, times.count, _error(times, 1), CLIENT_JITTER_MS) if times and times.mean > 0 else None


def per_token(level: LoadLevel) -> Estimate | None:
    if not (times := level.tpot_ms) or times.mean <= 0:
        return None
    jitter = CLIENT_JITTER_MS / max(1, level.workload.output_tokens - 1)
    return Estimate(times.mean, times.count, _error(times, level.concurrency), jitter)


def _error(times: LatencyStats, wave_size: int) -> float:
    """The standard error of the mean. Concurrent requests are not independent, so each wave is one sample."""
    if times.count < 2:
        return 0.0
    deviation = times.std * math.sqrt(times.count / (times.count - 1))
    return deviation / math.sqrt(max(1.0, times.count / max(1, wave_size)))


def spread_percent(old: Estimate, new: Estimate) -> float | None:
    """In percent of the old value. None where a run has one request, which shows no spread."""
    if min(old.requests, new.requests) < 2:
        return None
    t = _T[max(row for row in _T if row <= old.requests + new.requests - 2)]
    return max(t * math.hypot(old.error, new.error), old.jitter) / old.value * 100
