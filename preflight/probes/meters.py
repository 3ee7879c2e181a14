"""Figures that are gathered in constant memory, however long the load lasts."""

import asyncio
import math
import struct
import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate
from operator import sub

from preflight.core.facts.probes import ClientLoad, LatencyStats, ReplyLengths
from preflight.probes.client.stream import Reply

_SHORTEST_S = 1e-6
_LONGEST_S = 65504.0  # the largest FP16 number, which is 18 hours
_BATCH = 4096

_TICK_S = 0.02
_LATE_S = 0.05
_MAX_CPU_SHARE, _MAX_LATE_SHARE = 0.9, 0.1
_MIN_DURATION_S = 1.0  # a shorter load is never called saturated, since opening the connections is always a burst


class Histogram:
    """Counts durations by their value in FP16, so a percentile is off by at most 0.05%."""

    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()  # by the bits of the FP16 number
        self._sum = self._squares = self._max = 0.0
        self._waiting: list[float] = []

    def add(self, seconds: Iterable[float]) -> None:
        self._waiting += seconds
        if len(self._waiting) >= _BATCH:
            self._count_waiting()

    def _count_waiting(self) -> None:
        values, self._waiting = self._waiting, []
        self._sum += sum(values)
        self._squares += math.hypot(*values) ** 2
        self._max = max([self._max, *values])
        if self._max > _LONGEST_S:
            values = [min(value, _LONGEST_S) for value in values]
        self._counts.update(memoryview(struct.pack(f"{len(values)}e", *values)).cast("H"))

    def spread(self) -> LatencyStats | None:
        """In milliseconds. Percentiles are interpolated between ranks, as NumPy's are."""
        self._count_waiting()
        if not (count := self._counts.total()):
            return None
        bins = sorted(self._counts)  # positive floats sort as their bits do
        ranks = list(accumulate(self._counts[bits] for bits in bins))

        def at(rank: int) -> float:
            value: float = struct.unpack("e", struct.pack("H", bins[bisect_right(ranks, rank)]))[0]
            return min(self._max, value)

        def percentile(share: float) -> float:
            rank = share * (count - 1)
            return at(math.floor(rank)) * (1 - rank % 1) + at(math.ceil(rank)) * (rank % 1)

        mean = self._sum / count
        seconds = {
            "mean": mean,
            "std": math.sqrt(max(0.0, self._squares / count - mean * mean)),
            **{f"p{percent}": percentile(percent / 100) for percent in (50, 90, 99)},
            "max": self._max,
        }
        return LatencyStats(count=count, **{name: round(value * 1000, 2) for name, value in seconds.items()})


class Totals:
    """Token counts and latencies of the requests that succeeded."""

    def __init__(self) -> None:
        self.requests = self.input_tokens = self.output_tokens = self.cached_tokens = 0
        self.ttft, self.tpot, self.itl, self.e2e = Histogram(), Histogram(), Histogram(), Histogram()

    def add(self, reply: Reply) -> None:
        self.requests += 1
        self.input_tokens += reply.input_tokens
        self.output_tokens += reply.backed_tokens
        self.cached_tokens += reply.cached_tokens
        # Special tokens may come in no chunk at all, so the reply lasts until its finish reason.
        arrivals = reply.arrivals or [reply.finished]
        end = max(reply.finished, arrivals[-1])
        self.ttft.add([arrivals[0] - reply.started])
        self.e2e.add([end - reply.started])
        self.itl.add(map(sub, arrivals[1:], arrivals))
        if (streamed := reply.backed_tokens - reply.hidden_tokens) > 1:
            self.tpot.add([(end - arrivals[0]) / (streamed - 1)])


class LengthMeter:
    """The actual length of replies that were asked for `planned` tokens."""

    def __init__(self, planned: int) -> None:
        self._planned = planned
        self._replies = self._backed = self._by_usage = self._silent = self._ended_early = 0

    def add(self, reply: Reply) -> None:
        self._replies += 1
        self._backed += reply.backed_tokens
        self._by_usage += reply.output_tokens
        self._silent += reply.silent_tokens
        self._ended_early += reply.output_tokens < self._planned

    def reading(self) -> ReplyLengths | None:
        if not self._replies:
            return None
        return ReplyLengths(
            planned=self._planned,
            mean=round(self._backed / self._replies, 2),
            mean_by_usage=round(self._by_usage / self._replies, 2),
            mean_silent=round(self._silent / self._replies, 2),
            ended_early=self._ended_early,
        )


class ClientMeter:
    """Whether the client kept up. It falls behind when it has too much to read, or when it is kept off the CPU."""

    def __enter__(self) -> "ClientMeter":
        self.started = self._ticked = time.perf_counter()
        self._cpu = time.thread_time()
        self._late = 0.0
        self._timer = asyncio.get_running_loop().call_later(_TICK_S, self._tick)
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()

    def reading(self) -> ClientLoad:
        elapsed = max(time.perf_counter() - self.started, _SHORTEST_S)
        cpu, late = (time.thread_time() - self._cpu) / elapsed, (self._late + self._overdue()) / elapsed
        saturated = elapsed >= _MIN_DURATION_S and (cpu > _MAX_CPU_SHARE or late > _MAX_LATE_SHARE)
        return ClientLoad(cpu_share=round(cpu, 3), late_share=round(late, 3), saturated=saturated)

    def _overdue(self) -> float:
        delay = time.perf_counter() - self._ticked - _TICK_S
        return delay if delay > _LATE_S else 0.0

    def _tick(self) -> None:
        self._late += self._overdue()
        self._ticked = time.perf_counter()
        self._timer = asyncio.get_running_loop().call_later(_TICK_S, self._tick)
