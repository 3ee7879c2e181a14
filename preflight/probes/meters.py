"""Figures that are gathered in constant memory, however long the load lasts."""

import asyncio
import math
import time
from collections.abc import Iterable
from operator import sub

from preflight.core.facts.probes import ClientLoad, LatencyStats, ReplyLengths
from preflight.probes.client.stream import Reply

_STEPS_AN_E_FOLD = 500  # a percentile is off by at most 0.1%
_SHORTEST_S = 1e-6
_STEPS = 26 * _STEPS_AN_E_FOLD  # past a day, the longest time-out
_BATCH = 4096

_TICK_S = 0.02
_LATE_S = 0.05
_MOST_CPU, _MOST_LATE = 0.9, 0.1
_SHORTEST_JUDGED_S = 1.0  # opening the connections is always a burst


class Histogram:
    """A histogram with logarithmic steps."""

    def __init__(self) -> None:
        import numpy  # a fifth of a second, which a run spends while its engine starts

        self._counts = numpy.zeros(_STEPS, numpy.int64)
        self._sum = self._squares = self._max = 0.0
        self._waiting: list[float] = []

    def add(self, seconds: Iterable[float]) -> None:
        self._waiting += seconds
        if len(self._waiting) >= _BATCH:
            self._count_waiting()

    def _count_waiting(self) -> None:
        import numpy

        values, self._waiting = numpy.array(self._waiting), []
        steps = numpy.rint(numpy.log1p(values / _SHORTEST_S) * _STEPS_AN_E_FOLD).astype(int)
        self._counts += numpy.bincount(steps.clip(0, _STEPS - 1), minlength=_STEPS)
        self._sum += float(values.sum())
        self._squares += float((values * values).sum())
        self._max = float(values.max(initial=self._max))

    def spread(self) -> LatencyStats | None:
        """In milliseconds. Percentiles are interpolated between ranks, as NumPy's are."""
        self._count_waiting()
        ranks = self._counts.cumsum()
        if not (count := int(ranks[-1])):
            return None

        def at(rank: int) -> float:
            step = int(ranks.searchsorted(rank, side="right"))
            return min(self._max, math.expm1(step / _STEPS_AN_E_FOLD) * _SHORTEST_S)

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
    """Of the requests that went through."""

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
    """How long the replies were that should have had `planned` tokens."""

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
        saturated = elapsed >= _SHORTEST_JUDGED_S and (cpu > _MOST_CPU or late > _MOST_LATE)
        return ClientLoad(cpu_share=round(cpu, 3), late_share=round(late, 3), saturated=saturated)

    def _overdue(self) -> float:
        delay = time.perf_counter() - self._ticked - _TICK_S
        return delay if delay > _LATE_S else 0.0

    def _tick(self) -> None:
        self._late += self._overdue()
        self._ticked = time.perf_counter()
        self._timer = asyncio.get_running_loop().call_later(_TICK_S, self._tick)
