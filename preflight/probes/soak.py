"""Keeps the load up for a set time, and measures it window by window."""

import time
from collections import defaultdict
from collections.abc import Callable
from statistics import fmean

from preflight.core.facts.probes import Soak, SoakWindow
from preflight.probes.load import MOST_FAULTS, Traffic, in_lanes
from preflight.probes.meters import ClientMeter, LengthMeter, Totals
from preflight.probes.mixed import Mixer

_WINDOW_S = 60
_FEWEST_WINDOWS, _MOST_WINDOWS = 6, 60
_QUESTION_EVERY, _COUNT_EVERY = 8, 61


class Soaking:
    def __init__(self, traffic: Traffic, concurrency: int, seconds: float, save: Callable[[Soak], None]) -> None:
        self._traffic, self._concurrency, self._seconds, self._save = traffic, concurrency, seconds, save
        self._prober = traffic.asker.prober
        self._faults_before, self._failures_before = self._prober.faults, self._prober.failures
        count = min(max(round(seconds / _WINDOW_S), _FEWEST_WINDOWS), _MOST_WINDOWS)
        self._window_s = seconds / count
        self._tokens = [0.0] * count
        self._totals: defaultdict[int, Totals] = defaultdict(Totals)  # of the windows that are still open
        self._closed: list[SoakWindow] = []
        self._lane_clocks = [0.0] * concurrency  # until when each lane's tokens are accounted for
        self._sent = 0
        self._mixer = Mixer(traffic.asker, traffic.questions)
        self._meter, self._lengths = ClientMeter(), LengthMeter(traffic.output_tokens)

    async def run(self) -> None:
        self._prober.begin(f"the soak at concurrency {self._concurrency}")
        with self._meter:
            try:
                await in_lanes(self._concurrency, self._lane)
            finally:
                self._save(self.facts())

    def _now(self) -> float:
        return time.perf_counter() - self._meter.started

    async def _lane(self, lane: int) -> None:
        while self._lane_clocks[lane] < self._seconds and self._prober.faults - self._faults_before < MOST_FAULTS:
            tokens, now = await self._send(), self._now()
            self._share_out(tokens, self._lane_clocks[lane], now)
            self._lane_clocks[lane] = now
            self._close_windows()
            self._prober.progress(f"{self._sent} requests, {max(0, self._seconds - now) / 60:.0f} minutes to go")

    async def _send(self) -> int:
        """The tokens that came of it."""
        self._sent += 1
        if self._traffic.questions and self._sent % _QUESTION_EVERY == 0:
            return (await self._mixer.ask_next()).output_tokens or 0
        if self._sent % _COUNT_EVERY == 0:
            return (await self._traffic.count()).output_tokens or 0
        reply = await self._traffic.send()
        if reply.fault:
            return 0
        if (window := int((reply.started - self._meter.started) / self._window_s)) < len(self._tokens):
            self._totals[window].add(reply)
        self._lengths.add(reply)
        return reply.backed_tokens

    def _share_out(self, tokens: int, start: float, end: float) -> None:
        """Over the windows that the request spans. Requests end in waves, so counting at their end would jitter."""
        for window in range(int(start / self._window_s), min(int(end / self._window_s) + 1, len(self._tokens))):
            overlap = min(end, (window + 1) * self._window_s) - max(start, window * self._window_s)
            self._tokens[window] += tokens * overlap / (end - start)

    def _close_windows(self) -> None:
        complete = min(int(min(self._lane_clocks) / self._window_s), len(self._tokens))
        for window in range(len(self._closed), complete):
            totals = self._totals.pop(window, Totals())
            self._closed.append(
                SoakWindow(
                    start_s=round(window * self._window_s, 2),
                    output_tokens_per_s=round(self._tokens[window] / self._window_s, 2),
                    ttft_ms=totals.ttft.spread(),
                    tpot_ms=totals.tpot.spread(),
                )
            )
            self._save(self.facts())

    def facts(self) -> Soak:
        rates = [window.output_tokens_per_s for window in self._closed]
        third = len(rates) // 3
        early = fmean(rates[:third]) if third else 0
        return Soak(
            planned_s=self._seconds,
            duration_s=round(self._now(), 2),
            concurrency=self._concurrency,
            requests=self._sent,
            failed=self._prober.failures - self._failures_before,
            windows=tuple(self._closed),
            drift_percent=round(100 * (fmean(rates[-third:]) / early - 1), 1) if early else None,
            client=self._meter.reading(),
            answers=self._mixer.facts(),
            replies=self._lengths.reading(),
        )
