"""One level of the load test: a warm-up, the measured requests, and a round with questions mixed in."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from operator import sub
from typing import Any

from preflight.checks.serving.load import prompts_too_short, replies_unfit
from preflight.core.config.slo import Question
from preflight.core.facts.probes import Answer, ClientLoad, Fault, FaultKind, LoadLevel, Workload
from preflight.probes.client.requests import Request
from preflight.probes.client.stream import Reply
from preflight.probes.meters import ClientMeter, LengthMeter, Totals
from preflight.probes.mixed import Mixer
from preflight.probes.prompts import Scale, story_prompt
from preflight.probes.questions import QuestionRunner, counting_task

MOST_FAULTS = 20  # more would tell nothing new
_STARTED_TOGETHER = 8


@dataclass(frozen=True)
class Traffic:
    asker: QuestionRunner
    scale: Scale
    input_tokens: int
    output_tokens: int
    questions: Sequence[Question]  # those that it answered rightly alone
    stall_s: float  # the longest pause within a stream

    async def send(self, *, warm: bool = True) -> Reply:
        """Until the engine is `warm`, a pause may be JIT compilation."""
        words = self.scale.words(self.input_tokens)
        reply = await self.asker.prober.send(Request(story_prompt(words), self.output_tokens, forced=True))
        if not reply.fault and (fault := self.scale.overcount(words, reply.input_tokens)):
            reply.fault = fault
            self.asker.prober.report(fault)
        if warm and not reply.fault and reply.finished - reply.started > self.stall_s:
            pause = max(map(sub, [*reply.arrivals[1:], reply.finished], reply.arrivals), default=0)
            if pause > self.stall_s:
                reply.fault = Fault(FaultKind.STALL, f"the stream stalled for {pause:.1f} s before it went on")
                self.asker.prober.report(reply.fault)
        return reply

    async def count(self) -> Answer:
        return await self.asker.ask_once(counting_task(self.asker))


async def in_lanes(count: int, lane: Callable[[int], Coroutine[Any, Any, None]]) -> None:
    """Runs them side by side. The first exception ends them all."""
    tasks = []
    try:
        for number in range(count):
            tasks.append(asyncio.create_task(lane(number)))
            if number % _STARTED_TOGETHER == 0:  # in lockstep, each request would wait for all the others to connect
                await asyncio.sleep(0)
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


class Level:
    """`facts` holds what was measured so far, also after `run` has raised."""

    def __init__(self, traffic: Traffic, concurrency: int, requests: int) -> None:
        self._traffic, self._concurrency, self._planned = traffic, concurrency, requests
        self._prober = traffic.asker.prober
        self._faults_before, self._failures_before = self._prober.faults, self._prober.failures
        self._too_long = self._counted = False
        self._reset()
        self._mixer = Mixer(traffic.asker, traffic.questions)
        self._duration_s = 0.0
        self._client = ClientLoad(cpu_share=0, late_share=0, saturated=False)

    def _reset(self) -> None:
        self._sent = self._ended = 0
        self._totals, self._lengths = Totals(), LengthMeter(self._traffic.output_tokens)

    @property
    def given_up(self) -> bool:
        return self._too_long or self._prober.faults - self._faults_before >= MOST_FAULTS

    async def run(self, *, mix: bool) -> None:
        self._prober.begin(f"the warm-up at concurrency {self._concurrency}")
        await in_lanes(self._concurrency, self._warm_up)
        self._prober.begin(f"the load at concurrency {self._concurrency}")
        ignored_eos = self._prober.client.ignores_eos
        await self._measure_all()
        if self._prober.client.ignores_eos != ignored_eos and not self.given_up:  # repeated requests skew the figures
            self._reset()
            await self._measure_all()
        if mix and self._traffic.questions:
            self._prober.begin(f"the questions at concurrency {self._concurrency}")
            await in_lanes(self._concurrency, self._mix)

    async def _measure_all(self) -> None:
        with ClientMeter() as meter:
            try:
                await in_lanes(self._concurrency, self._measure)
            finally:
                self._duration_s, self._client = time.perf_counter() - meter.started, meter.reading()

    async def _send(self, *, warm: bool = True) -> Reply:
        reply = await self._traffic.send(warm=warm)
        self._too_long |= reply.fault is not None and reply.fault.kind is FaultKind.CONTEXT
        return reply

    async def _warm_up(self, _: int) -> None:
        await self._send(warm=False)

    async def _measure(self, _: int) -> None:
        while self._sent < self._planned and not self.given_up:
            self._sent += 1
            reply = await self._send()
            self._ended += 1
            if not reply.fault:
                self._totals.add(reply)
                self._lengths.add(reply)
            self._prober.progress(f"concurrency {self._concurrency}: {self._ended} of {self._planned} requests")

    async def _mix(self, lane: int) -> None:
        """The last quarter of the lanes asks, while the rest keep the batch full until the last answer is in."""
        asking = max(1, self._concurrency // 4)
        total = max(len(self._traffic.questions), asking)
        if lane == self._concurrency - 1 and not self.given_up:
            await self._traffic.count()
            self._counted = True
        while not (self._counted and self._mixer.finished >= total) and not self.given_up:
            if lane >= self._concurrency - asking and self._mixer.started < total:
                await self._mixer.ask_next()
            else:
                await self._send()

    def facts(self) -> LoadLevel:
        totals, traffic = self._totals, self._traffic
        seconds, good = self._duration_s or 1.0, totals.requests or 1
        failed = self._prober.failures - self._failures_before
        sound = totals.requests == self._planned and self._prober.faults == self._faults_before
        short = prompts_too_short(totals.input_tokens / good, traffic.input_tokens)
        replies = self._lengths.reading()
        return LoadLevel(
            concurrency=self._concurrency,
            requests=self._sent,
            failed=failed,
            valid=sound and not short and not replies_unfit(replies) and not self._client.saturated,
            workload=Workload(
                api=self._prober.client.api,
                requests=self._planned,
                input_tokens=traffic.input_tokens,
                output_tokens=traffic.output_tokens,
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
        )
