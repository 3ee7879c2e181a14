"""The test `load`: speed and answers at each level of concurrency, and the recipe's floors and ceilings."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from preflight.checks.serving.answers import check_mixed, pass_mark
from preflight.checks.serving.load import check_lengths, client_saturated, prompts_too_short, replies_unfit
from preflight.checks.serving.slo import P99_SAMPLES, ceilings_of, check_slo, has_backlog, slo_rules
from preflight.core.blocks import Block, Cell, Chart, Charts, Pairs, Prose, Series, Span, Table, duration, figure
from preflight.core.config.slo import Expect, Tests
from preflight.core.facts.probes import LatencyStats, LoadLevel, Pace, load_words
from preflight.core.findings import Finding, Status
from preflight.core.report import Facts
from preflight.core.util.text import counted
from preflight.knowledge.catalogue import finding
from preflight.probes.definition import EngineTest, Phase, unless_reported

if TYPE_CHECKING:
    from preflight.core.config.job import Job
    from preflight.probes.runner import Runner
    from preflight.probes.traffic import Traffic

_USUAL_REQUESTS, _QUICK_REQUESTS, _QUICK_OUTPUT_TOKENS = 32, 4, 64


def _levels(tests: Tests, quick: bool, expect: Expect | None = None) -> dict[int, int]:
    """The number of requests at each concurrency, in rising order."""
    highest = max(tests.load.concurrency)
    requests = tests.load.requests or _USUAL_REQUESTS
    if quick:
        return {highest: max(min(requests, _QUICK_REQUESTS), highest)}
    levels = {concurrency: max(requests, concurrency) for concurrency in sorted(tests.load.concurrency)}
    if expect and ceilings_of(expect) and not tests.load.requests:
        levels[highest] = max(levels[highest], P99_SAMPLES)
    return levels


def _output_tokens(tests: Tests, quick: bool) -> int:
    return min(tests.load.output_tokens, _QUICK_OUTPUT_TOKENS) if quick else tests.load.output_tokens


def _sizes(tests: Tests, quick: bool) -> dict[str, int]:
    levels = _levels(tests, quick)
    return {
        "load levels": len(levels),
        "measured requests": sum(levels.values()),
        "output tokens a request": _output_tokens(tests, quick),
    }


def _checks(job: "Job", pace: Pace) -> list[str]:
    return [*map(_level_name, _levels(job.tests, pace.quick)), "answers-under-load", *slo_rules(job.expect)]


def _level_name(concurrency: int) -> str:
    """Each level is a required check of its own, or the first `load` finding would count for them all."""
    return f"load at concurrency {concurrency}"


# Requests


async def planned_traffic(runner: "Runner") -> "Traffic":
    from preflight.probes.traffic import Traffic

    tests, scale = runner.job.tests, await runner.prompt_scale()
    lengths = tests.load.input_tokens, _output_tokens(tests, runner.pace.quick)
    stall_s, prefix_tokens = tests.request_timeout_s / 4, tests.load.shared_prefix_tokens or 0
    return Traffic(runner.question_runner, scale, *lengths, runner.known_questions, stall_s, prefix_tokens)


async def _run(runner: "Runner") -> None:
    from preflight.probes.client.prober import Stopped
    from preflight.probes.level import Level

    job = runner.job
    traffic, levels = await planned_traffic(runner), _levels(job.tests, runner.pace.quick, job.expect)
    for concurrency, requests in levels.items():
        rate = job.tests.load.requests_per_s if concurrency == max(levels) else None
        await runner.begin_load(f"measuring {counted(requests, 'request')} {load_words(concurrency, rate)}")
        level = Level(traffic, concurrency, requests, rate=rate, engine_pid=runner.process_id())
        mix = concurrency > 1 or concurrency == max(levels)
        try:
            await runner.step("load", level.run(mix=mix), traffic.input_tokens + traffic.output_tokens)
        except Stopped:
            _record(runner, level.facts(), mixed=False)
            raise
        _record(runner, level.facts(), mixed=mix and not level.given_up)
        if level.given_up:
            runner.load_given_up = True
            return


def _record(runner: "Runner", level: LoadLevel, *, mixed: bool) -> None:
    results, tests = runner.results, runner.job.tests
    results.note(load=(*(results.facts.load or ()), level))
    results.add(*_check_level(level))
    results.reached(_level_name(level.concurrency))
    if mixed:
        results.add(check_mixed(level.answers, f"at concurrency {level.concurrency}", mark=pass_mark(tests)))
    if level.concurrency == max(tests.load.concurrency):
        expect = runner.job.expect
        full = _levels(tests, False, expect)[level.concurrency], tests.load.output_tokens
        shortened = (level.workload.requests, level.workload.output_tokens) != full
        results.add(*check_slo(level, expect, shortened=shortened, lower=(results.facts.load or ())[:-1]))


# Findings


def _check_level(level: LoadLevel) -> list[Finding]:
    lengths = check_lengths("load", level.replies, level.where)
    if replies_unfit(level.replies) and not level.failed:
        return lengths
    return [*_check_requests(level, level.where), *lengths, *_check_backlog(level)]


def _check_backlog(level: LoadLevel) -> Iterator[Finding]:
    if has_backlog(level) and level.ttft_ms:
        message = (
            f"the server does not keep up {level.where}: it served {level.requests / level.duration_s:,.3g} a second, "
            f"and the wait for the first token grew to {duration(level.ttft_ms.max / 1000)}"
        )
        yield finding(
            "load", Status.WARN, message, component="backlog", fix="promise a lower tests.load.requests_per_s"
        )


def _check_requests(level: LoadLevel, where: str) -> list[Finding]:
    if level.failed:
        message = f"{counted(level.failed, 'request')} failed {where}, so its figures are invalid"
        return [finding("load", Status.FAIL, message)]
    work, lengths = level.workload, f"{level.mean_input_tokens:.0f} + {level.mean_output_tokens:.0f} tokens"
    done = f"{counted(level.requests, 'request')} of {lengths} {where}"
    if level.valid:
        message = f"{done}: {level.output_tokens_per_s:,.1f} output tokens/s"
        return [finding("load", Status.PASS, message, required=True)]
    if level.client.saturated:
        return [
            finding("load", Status.PASS, f"{done}, none failed", required=True),
            client_saturated(level.client, where),
        ]
    if level.mean_input_tokens and prompts_too_short(level.mean_input_tokens, work.input_tokens):
        message = f"{done}, but the prompts should have had {work.input_tokens} tokens, so the figures are invalid"
        return [
            finding("load", Status.UNKNOWN, message, required=True, fix="check whether the server truncates prompts")
        ]
    return [finding("load", Status.FAIL, f"replies were broken {where}, so its figures are invalid")]


# Display


def _tables(facts: Facts) -> Iterator[tuple[str, Table]]:
    if facts.load:
        work = facts.load[0].workload
        yield f"Load: {work.lengths}; latencies are p50 / p99", terminal_table(facts.load)


def terminal_table(levels: Iterable[LoadLevel]) -> Table:
    headings = ("streams", "requests", "failed", "output tok/s", "total tok/s", "TTFT ms", "TPOT ms", "ITL ms")
    return Table(headings, [_level_row(level, terminal=True) for level in levels])


def handover_table(levels: Iterable[LoadLevel]) -> Table:
    headings = ("Concurrency", "Requests", "Failed", "Output tok/s", "Total tok/s", "TTFT ms", "TPOT ms", "ITL ms")
    return Table(headings, list(map(_level_row, levels)), figures=range(len(headings)))


def _section(facts: Facts) -> Iterator[Block]:
    start_s = facts.engine and facts.engine.start_s
    capacity = facts.log and facts.log.kv_cache_tokens
    work = facts.load[0].workload if facts.load else None
    rows = [
        ("Workload", f"{work.lengths}, {work.api} API" if work else None),
        ("Start time", duration(start_s) if start_s else None),
        ("KV cache", f"{capacity:,} tokens" if capacity else None),
    ]
    if facts.replicas and facts.load:
        yield Prose("These figures are those of replica 1, as are the kernels and the answers.")
    if any(value for _, value in rows):
        yield Pairs(rows)
    if facts.load:
        yield handover_table(facts.load)
        names = "TTFT is the time to the first token, TPOT the time per output token, ITL the pause between two chunks"
        yield Prose(f"{names}; each is given as median / 99th percentile.", small=True)
        closed = [level for level in facts.load if level.valid and not level.workload.requests_per_s]
        yield from _load_charts(sorted(closed, key=lambda level: level.concurrency))


def _level_row(level: LoadLevel, *, terminal: bool = False) -> list[Cell]:
    streams = f"{rate:g} a second" if (rate := level.workload.requests_per_s) else level.concurrency
    counts: list[Cell] = [streams, level.requests, Span(str(level.failed), "bad") if level.failed else 0]
    if not level.valid:
        return [*counts, Span("invalid", "doubt"), None, None, None, None]
    rates, latencies = (
        (level.output_tokens_per_s, level.total_tokens_per_s),
        (level.ttft_ms, level.tpot_ms, level.itl_ms),
    )
    if terminal:
        return [*counts, *(f"{rate:,.1f}" for rate in rates), *map(p50_p99, latencies)]
    return [
        *counts,
        *map(figure, rates),
        *(f"{figure(ms.p50)} / {figure(ms.p99)}" if ms else None for ms in latencies),
    ]


def p50_p99(stats: LatencyStats | None) -> str | None:
    return " / ".join(f"{ms:.{1 if ms < 100 else 0}f}" for ms in (stats.p50, stats.p99)) if stats else None


def percentile_series(points: Iterable[tuple[float, LatencyStats | None]]) -> list[Series]:
    known = [(x, stats) for x, stats in points if stats]
    median, tail = [(x, stats.p50) for x, stats in known], [(x, stats.p99) for x, stats in known]
    return [Series("median", median), Series("99th percentile", tail)] if known else []


def _load_charts(levels: Sequence[LoadLevel]) -> Iterator[Block]:
    if len(levels) < 2:
        return
    rates = [(level.concurrency, level.output_tokens_per_s) for level in levels]
    lines = {
        "Throughput, output tokens/s": [Series("", rates)],
        "Output tokens/s for each stream": [Series("", [(streams, rate / max(streams, 1)) for streams, rate in rates])],
        "Time to the first token, ms": percentile_series((level.concurrency, level.ttft_ms) for level in levels),
        "Time per output token, ms": percentile_series((level.concurrency, level.tpot_ms) for level in levels),
    }
    charts = [Chart(title, "concurrency", series, levels=True) for title, series in lines.items() if series]
    yield Charts(charts)


TEST = EngineTest(
    "load",
    _run,
    checks=_checks,
    promises=lambda job: slo_rules(job.expect),
    phase=Phase.LOAD,
    sizes=_sizes,
    facts=("load",),
    left_out=unless_reported(
        {"throughput": "throughput against a promised floor", "latency": "latency against a promised ceiling"}
    ),
    terminal=_tables,
    handover={"Speed": _section},
)
