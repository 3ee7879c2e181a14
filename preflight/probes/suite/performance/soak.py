"""The test `soak`: the highest concurrency, kept up for a set time and measured window by window."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean, median
from typing import TYPE_CHECKING

from preflight.checks.serving.answers import check_mixed, pass_mark
from preflight.checks.serving.load import SILENT_FIX, check_lengths, client_saturated, replies_unfit, visible_share
from preflight.checks.serving.slo import RATE_DOUBT, RATE_FIX, SILENT_DOUBT, slo_rules
from preflight.core.blocks import Block, Chart, Charts, Prose, Series, Table, duration
from preflight.core.config.slo import Expect
from preflight.core.facts.probes import MAX_FAULTS, MAX_STREAMS, Soak, SoakWindow, load_words
from preflight.core.findings import Finding, Status
from preflight.core.report import Facts
from preflight.core.util.text import counted
from preflight.knowledge.catalogue import finding
from preflight.probes.definition import EngineTest, Phase
from preflight.probes.suite.performance import memory_growth
from preflight.probes.suite.performance.load import p50_p99, percentile_series, planned_traffic

if TYPE_CHECKING:
    from preflight.probes.runner import Runner
    from preflight.probes.traffic import Traffic

_WINDOW_S = 60
_MIN_WINDOWS, _MAX_WINDOWS = 6, 60
_QUESTION_EVERY, _COUNT_EVERY = 8, 61
_NOTABLE_DRIFT_PERCENT = 10
_SOAK_SHARE_OF_FLOOR = 0.85  # one request in eight is a question, whose short reply lowers the rate
_LEAST_TPOT_MS = 0.1  # below it, the client's own timing is all that varies
_TERMINAL_ROWS = 12


async def _run(runner: "Runner") -> None:
    tests, results, seconds = runner.job.tests, runner.results, runner.pace.soak_s
    assert seconds
    traffic, concurrency = await planned_traffic(runner), max(tests.load.concurrency)
    rate = tests.load.requests_per_s
    await runner.begin_load(f"soaking for {seconds:,.0f} s {load_words(concurrency, rate)}")
    soaking = SoakRun(traffic, concurrency, seconds, lambda soak: results.note(soak=soak), rate)

    async def work() -> None:
        async with memory_growth.sampling(runner, seconds):
            await soaking.run()
        soak = soaking.facts()
        results.add(*_check(soak, runner.job.expect, visible_share(soaking.late_lengths.reading())))
        if soak.answers:
            results.add(check_mixed(soak.answers, "during the soak", mark=pass_mark(tests)))

    await runner.step("soak", work(), traffic.input_tokens + traffic.output_tokens)


class SoakRun:
    def __init__(
        self,
        traffic: "Traffic",
        concurrency: int,
        seconds: float,
        save: Callable[[Soak], None],
        rate: float | None = None,
    ) -> None:
        from preflight.probes.meters import ClientMeter, LengthMeter, Totals
        from preflight.probes.traffic import Mixer, arrival_times

        self._traffic, self._concurrency, self._seconds, self._save = traffic, concurrency, seconds, save
        self._prober = traffic.question_runner.prober
        self._faults_before, self._failures_before = self._prober.faults, self._prober.failures
        count = min(max(round(seconds / _WINDOW_S), _MIN_WINDOWS), _MAX_WINDOWS)
        self._window_s = seconds / count
        self._tokens = [0.0] * count
        self._totals: defaultdict[int, Totals] = defaultdict(Totals)  # of the windows that are still open
        self._closed: list[SoakWindow] = []
        self._rate = rate
        self._arrivals = arrival_times(rate, max(1, round(rate * self._window_s))) if rate else None
        workers = min(math.ceil(rate * seconds), MAX_STREAMS) if rate else concurrency
        self._worker_clocks = [0.0] * workers  # until when each worker's tokens are accounted for
        self._sent = 0
        self._mixer = Mixer(traffic.question_runner, traffic.questions)
        self._meter, self._lengths = ClientMeter(), LengthMeter(traffic.output_tokens)
        self.late_lengths = LengthMeter(traffic.output_tokens)  # of the replies that end in the last third

    async def run(self) -> None:
        self._prober.begin(f"the soak {load_words(self._concurrency, self._rate)}")
        with self._meter:
            try:
                await self._traffic.run_workers(len(self._worker_clocks), self._work)
            finally:
                self._save(self.facts())

    def _now(self) -> float:
        return time.perf_counter() - self._meter.started

    async def _work(self, worker: int) -> None:
        while await self._next_turn(worker):
            tokens, now = await self._send(), self._now()
            self._spread_tokens(tokens, self._worker_clocks[worker], now)
            self._worker_clocks[worker] = now
            self._close_windows()
            self._prober.progress(f"{self._sent} requests, {max(0, self._seconds - now) / 60:.0f} minutes to go")

    async def _next_turn(self, worker: int) -> bool:
        """Waits for the next arrival, if there is a rate. False once the time is up."""
        import asyncio

        if self._arrivals:
            self._worker_clocks[worker] = due = max(next(self._arrivals), self._now())
            while (left := min(due, self._seconds) - self._now()) > 0 and not self._given_up:
                await asyncio.sleep(min(left, _WINDOW_S))
            self._close_windows()
        return self._worker_clocks[worker] < self._seconds and not self._given_up

    @property
    def _given_up(self) -> bool:
        return self._prober.faults - self._faults_before >= MAX_FAULTS

    async def _send(self) -> float:
        """Sends one request, and returns the number of its output tokens."""
        self._sent += 1
        if self._traffic.questions and self._sent % _QUESTION_EVERY == 0:
            return (await self._mixer.ask_next()).output_tokens or 0
        if self._sent % _COUNT_EVERY == 0:
            return (await self._traffic.question_runner.ask_to_count()).output_tokens or 0
        reply = await self._traffic.send()
        if reply.fault:
            return 0
        if (window := int((reply.started - self._meter.started) / self._window_s)) < len(self._tokens):
            self._totals[window].add(reply)
        self._lengths.add(reply)
        if self._now() >= self._seconds - len(self._tokens) // 3 * self._window_s:
            self.late_lengths.add(reply)
        if reply.lost_text and not self._rate:  # the first attempt took this worker's time, so its text counts too
            return reply.backed_tokens * (1 + min(1, len(reply.lost_text) / (len(reply.streamed_text) or math.inf)))
        return reply.backed_tokens

    def _spread_tokens(self, tokens: float, start: float, end: float) -> None:
        """Over the windows that the request spans. Requests end in waves, so counting at their end would jitter."""
        for window in range(int(start / self._window_s), min(int(end / self._window_s) + 1, len(self._tokens))):
            overlap = min(end, (window + 1) * self._window_s) - max(start, window * self._window_s)
            self._tokens[window] += tokens * overlap / (end - start)

    def _close_windows(self) -> None:
        complete = min(int(min(self._worker_clocks) / self._window_s), len(self._tokens))
        for window in range(len(self._closed), complete):
            totals = self._totals[window]
            del self._totals[window]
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
        return Soak(
            planned_s=self._seconds,
            duration_s=round(self._now(), 2),
            concurrency=self._concurrency,
            requests_per_s=self._rate,
            requests=self._sent,
            failed=self._prober.failures - self._failures_before,
            windows=tuple(self._closed),
            drift_percent=drift_percent(self._closed, arriving=bool(self._rate)),
            client=self._meter.reading(),
            answers=self._mixer.facts(),
            replies=self._lengths.reading(),
        )


def drift_percent(windows: Sequence[SoakWindow], *, arriving: bool) -> float | None:
    """An arrival rate fixes the output rate, so there the drift is that of a stream's speed."""
    rates = [window.output_tokens_per_s for window in windows]
    if arriving:
        rates = [1000 / max(window.tpot_ms.p50, _LEAST_TPOT_MS) for window in windows if window.tpot_ms]
    third = len(rates) // 3
    early = fmean(rates[:third]) if third else 0
    return round(100 * (fmean(rates[-third:]) / early - 1), 1) if early else None


def _drifted(soak: Soak) -> str:
    return f"{soak.drifting} drifted by {soak.drift_percent:+.1f}%"


def _check(soak: Soak, expect: Expect, shown: float) -> list[Finding]:
    """`shown` is the share of the last third's tokens that printed something."""
    lengths = check_lengths("soak", soak.replies, "during the soak")
    if replies_unfit(soak.replies) and not soak.failed:
        return lengths
    return [*_check_windows(soak, expect, shown), *lengths]


def _check_windows(soak: Soak, expect: Expect, shown: float) -> list[Finding]:
    done = f"{counted(soak.requests, 'request')} in {soak.duration_s:,.0f} s {soak.where}"
    limit = expect.max_drift_percent
    if soak.failed:
        return [finding("soak", Status.FAIL, f"{soak.failed} failed of {done}")]
    if soak.duration_s < soak.planned_s:
        return [finding("soak", Status.UNKNOWN, f"it ended early, after {done}", required=True)]
    if soak.drift_percent is None:
        message = f"{done} were too few to show a drift"
        return [finding("soak", Status.UNKNOWN, message, required=True, fix="give --soak more time")]
    if soak.client.saturated:
        status = Status.UNKNOWN if limit or slo_rules(expect) else Status.PASS
        message = f"{done}, none failed; the drift could not be measured"
        return [finding("soak", status, message, required=True), client_saturated(soak.client, "during the soak")]
    late = list(_check_late_slo(soak, expect, shown))
    if any(found.status is Status.FAIL for found in late):
        return late
    message = f"{done}; the {_drifted(soak)}"
    if -soak.drift_percent <= (limit or _NOTABLE_DRIFT_PERCENT):
        return late or [finding("soak", Status.PASS, message, required=True)]
    expected = f"a fall of at most {limit:g}%" if limit else None
    return [*late, finding("soak", Status.FAIL if limit else Status.WARN, message, required=True, expected=expected)]


def _check_late_slo(soak: Soak, expect: Expect, shown: float) -> Iterator[Finding]:
    """A GPU that throttles in the first window shows no drift, so the last third must also meet the recipe's limits."""
    late = soak.last_third
    rate, floor = fmean(window.output_tokens_per_s for window in late), expect.min_output_tokens_per_s
    if floor and rate * shown < floor * _SOAK_SHARE_OF_FLOOR:
        message = f"{rate:,.1f} output tokens/s in the soak's last third; the floor is {floor:,.10g}"
        if soak.requests_per_s and soak.replies and soak.requests_per_s * soak.replies.planned < floor:
            message = f"not judged, since {RATE_DOUBT}: {message}"
            yield finding("soak", Status.UNKNOWN, message, required=True, fix=RATE_FIX)
        else:
            yield _missed(message, certain=rate < floor * _SOAK_SHARE_OF_FLOOR)
    for name, ceiling in (("ttft", expect.max_ttft_p99_ms), ("tpot", expect.max_tpot_p99_ms)):
        p99s = [stats.p99 for window in late if (stats := getattr(window, f"{name}_ms"))]
        if ceiling and p99s and median(p99s) > ceiling * (shown if name == "tpot" else 1):
            message = f"p99 {name.upper()} is {median(p99s):,.1f} ms in the soak's last third"
            yield _missed(f"{message}; the ceiling is {ceiling:,.10g}", certain=median(p99s) > ceiling)


def _missed(message: str, *, certain: bool) -> Finding:
    if certain:
        return finding("soak", Status.FAIL, message)
    return finding(
        "soak", Status.UNKNOWN, f"not judged, since {SILENT_DOUBT}: {message}", required=True, fix=SILENT_FIX
    )


def _tables(facts: Facts) -> Iterator[tuple[str, Table]]:
    if facts.soak and (windows := facts.soak.windows):
        step = -(-len(windows) // _TERMINAL_ROWS)
        rows = [
            (f"{each.start_s:,g}", f"{each.output_tokens_per_s:,.1f}", p50_p99(each.ttft_ms), p50_p99(each.tpot_ms))
            for each in (*windows[:-1:step], windows[-1])
        ]
        headings = ("from s", "output tok/s", "TTFT ms", "TPOT ms")
        yield f"Soak {facts.soak.where}", Table(headings, rows)


def _section(facts: Facts) -> Iterator[Block]:
    if not (soak := facts.soak):
        return
    drift = "" if soak.drift_percent is None else f" The {_drifted(soak)}."
    yield Prose(
        f"{duration(soak.duration_s)} of a planned {duration(soak.planned_s)} {soak.where}: "
        f"{counted(soak.requests, 'request')}, {soak.failed} failed.{drift}"
    )
    if soak.windows:
        rates = [Series("", [(window.start_s / 60, window.output_tokens_per_s) for window in soak.windows])]
        tpot = percentile_series((window.start_s / 60, window.tpot_ms) for window in soak.windows)
        lines = {"Throughput, output tokens/s": rates, "Time per output token, ms": tpot}
        yield Charts([Chart(title, "minutes of the soak", series) for title, series in lines.items() if series])


TEST = EngineTest(
    "soak",
    _run,
    applies=lambda job, pace: bool(pace.soak_s),
    applies_with="--soak",
    phase=Phase.LOAD,
    facts=("soak",),
    left_out=lambda report: [] if report.facts.soak else ["sustained load"],
    terminal=_tables,
    handover={"Soak": _section},
)
