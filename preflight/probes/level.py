"""One level of the load: so many requests at one concurrency or arrival rate, and their figures."""

import asyncio
import time
from collections.abc import Iterator
from itertools import repeat

from preflight.checks.serving.load import prompts_too_short, replies_unfit
from preflight.core.facts.probes import (
    MAX_FAULTS,
    MAX_STREAMS,
    ClientLoad,
    Fault,
    FaultKind,
    LoadLevel,
    Workload,
    load_words,
)
from preflight.host.cpu_wait import CpuWait
from preflight.probes.client.stream import Reply
from preflight.probes.meters import ClientMeter, LengthMeter, Totals
from preflight.probes.traffic import Mixer, Traffic, arrival_times

_SKEWING_SHARE = 0.01  # if so many requests were sent twice, the level is measured once more
_PLAIN_MEASUREMENTS = 3


class Level:
    """A warm-up, the measured requests, and a round with questions. `facts` also works after `run` has raised."""

    def __init__(
        self,
        traffic: Traffic,
        concurrency: int,
        requests: int,
        *,
        rate: float | None = None,
        engine_pid: int | None = None,
        overload: bool = False,
    ) -> None:
        """With `rate`, the measured requests arrive that often, however many are in flight.

        Under `overload`, the level asks more than is promised: a refusal or a long pause is then no fault.
        """
        self._rate, self._engine_pid, self._overload = rate, engine_pid, overload
        self._traffic, self._concurrency, self._planned = traffic, concurrency, requests
        self._prober = traffic.question_runner.prober
        self._faults_before, self._failures_before = self._prober.faults, self._prober.failures
        self._too_long = self._counted = False
        self._reset()
        self._mixer = Mixer(traffic.question_runner, traffic.questions)
        self._duration_s = 0.0
        self._cpu_wait: float | None = None
        self._client = ClientLoad(cpu_share=0, late_share=0, saturated=False)

    def _reset(self) -> None:
        self._sent = self._ended = self._refused = 0
        self._totals, self._lengths = Totals(), LengthMeter(self._traffic.output_tokens)

    @property
    def given_up(self) -> bool:
        return self._too_long or self._prober.faults - self._faults_before >= MAX_FAULTS

    async def run(self, *, mix: bool) -> None:
        self._prober.begin(f"the warm-up at concurrency {self._concurrency}")
        await self._traffic.run_workers(self._concurrency, lambda _: self._send(warm=False))
        await self.measure()
        if mix and self._traffic.questions:
            self._prober.begin(f"the questions at concurrency {self._concurrency}")
            await self._traffic.run_workers(self._concurrency, self._mix)

    async def measure(self) -> None:
        """A request that was sent twice skews the figures, so they are measured again.

        The last measurement rules stray bytes out from the start, once the plain ones have shown that they are rare.
        """
        prober = self._prober
        for attempt in range(_PLAIN_MEASUREMENTS + 1):
            if attempt:
                self._reset()
            ignored_eos, before = prober.client.ignores_eos, prober.repeats
            await self._measure_once(in_utf8=attempt == _PLAIN_MEASUREMENTS)
            repeats = prober.repeats - before
            if self.given_up or (repeats < self._planned * _SKEWING_SHARE and prober.client.ignores_eos == ignored_eos):
                return
        detail = f"bytes that are not UTF-8 in {repeats} of {self._planned} replies, in the last of {attempt + 1} tries"
        prober.report(Fault(FaultKind.BROKEN, detail))

    async def _measure_once(self, *, in_utf8: bool) -> None:
        self._prober.begin(f"the load {load_words(self._concurrency, self._rate)}")
        workers = min(self._planned, MAX_STREAMS) if self._rate else self._concurrency
        offsets = arrival_times(self._rate, self._planned) if self._rate else repeat(0.0)
        waits = CpuWait(self._engine_pid)
        with ClientMeter() as meter:
            arrivals = (meter.started + offset for offset in offsets)
            try:
                await self._traffic.run_workers(workers, lambda _: self._work(arrivals, in_utf8))
            finally:
                self._duration_s, self._client = time.perf_counter() - meter.started, meter.reading()
        self._cpu_wait = waits.share()

    async def _send(self, *, warm: bool = True, in_utf8: bool = False) -> Reply:
        reply = await self._traffic.send(warm=warm and not self._overload, excused=self._is_excused, in_utf8=in_utf8)
        self._refused += self._is_excused(reply)
        self._too_long |= reply.fault is not None and reply.fault.kind is FaultKind.CONTEXT
        return reply

    def _is_excused(self, reply: Reply) -> bool:
        return self._overload and reply.fault is not None and reply.fault.is_refusal

    async def _work(self, arrivals: Iterator[float], in_utf8: bool) -> None:
        while self._sent < self._planned and not self.given_up:
            self._sent += 1
            if (early_s := next(arrivals) - time.perf_counter()) > 0:
                await asyncio.sleep(early_s)
                if self.given_up:
                    return
            reply = await self._send(in_utf8=in_utf8)
            self._ended += 1
            if not reply.fault:
                self._totals.add(reply)
                self._lengths.add(reply)
            self._prober.progress(f"concurrency {self._concurrency}: {self._ended} of {self._planned} requests")

    async def _mix(self, worker: int) -> None:
        """The last quarter of the workers asks, while the rest keep the batch full until the last answer is in."""
        asking = max(1, self._concurrency // 4)
        total = max(len(self._traffic.questions), asking)
        if worker == self._concurrency - 1 and not self.given_up:
            await self._traffic.question_runner.ask_to_count()
            self._counted = True
        while not (self._counted and self._mixer.finished >= total) and not self.given_up:
            if worker >= self._concurrency - asking and self._mixer.started < total:
                await self._mixer.ask_next()
            else:
                await self._send()

    def facts(self) -> LoadLevel:
        totals, traffic = self._totals, self._traffic
        seconds, good = self._duration_s or 1.0, totals.requests or 1
        failed = self._prober.failures - self._failures_before + self._refused
        faultless = totals.requests == self._planned and self._prober.faults == self._faults_before
        short = prompts_too_short(totals.input_tokens / good, traffic.input_tokens)
        replies = self._lengths.reading()
        return LoadLevel(
            concurrency=self._concurrency,
            requests=self._sent,
            failed=failed,
            valid=faultless and not short and not replies_unfit(replies) and not self._client.saturated,
            workload=Workload(
                api=self._prober.client.api,
                requests=self._planned,
                input_tokens=traffic.input_tokens,
                output_tokens=traffic.output_tokens,
                shared_prefix_tokens=traffic.prefix_tokens,
                requests_per_s=self._rate,
            ),
            duration_s=round(self._duration_s, 3),
            output_tokens_per_s=round(totals.output_tokens / seconds, 2),
            total_tokens_per_s=round((totals.input_tokens + totals.output_tokens) / seconds, 2),
            mean_input_tokens=round(totals.input_tokens / good, 1),
            mean_cached_tokens=round(totals.cached_tokens / good, 1),
            ttft_ms=totals.ttft.spread(),
            tpot_ms=totals.tpot.spread(),
            itl_ms=totals.itl.spread(),
            e2e_ms=totals.e2e.spread(),
            client=self._client,
            answers=self._mixer.facts(),
            replies=replies,
            engine_cpu_wait=self._cpu_wait,
        )
