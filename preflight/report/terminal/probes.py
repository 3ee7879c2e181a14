"""Answers and throughput on the terminal."""

from rich.console import Console

from preflight.core.facts.probes import LatencyStats, LoadLevel
from preflight.core.report import Facts
from preflight.report.terminal.console import plain, print_table

_LATENCIES = ("TTFT ms", "TPOT ms", "ITL ms")
_MOST_WINDOWS = 12


def print_measurements(console: Console, facts: Facts) -> None:
    """Answers need no table: their findings give the score and quote the misses."""
    if facts.load:
        work = facts.load[0].workload
        title = f"Load: {work.input_tokens} tokens in, {work.output_tokens} out; latencies are p50 / p99"
        console.print(plain(title, "bold"))
        headings = ("streams", "requests", "failed", "output tok/s", "total tok/s", *_LATENCIES)
        print_table(console, headings, map(_level_row, facts.load))
        console.print()
    if facts.soak and (windows := facts.soak.windows):
        console.print(plain(f"Soak at concurrency {facts.soak.concurrency}", "bold"))
        step = -(-len(windows) // _MOST_WINDOWS)
        rows = [
            (
                f"{window.start_s:,g}",
                f"{window.output_tokens_per_s:,.1f}",
                _pair(window.ttft_ms),
                _pair(window.tpot_ms),
            )
            for window in (*windows[:-1:step], windows[-1])
        ]
        print_table(console, ("from s", "output tok/s", *_LATENCIES[:2]), rows)
        console.print()


def _level_row(level: LoadLevel) -> list[object]:
    counts: list[object] = [level.concurrency, level.requests, level.failed]
    if not level.valid:
        return [*counts, "invalid", None, None, None, None]
    rates = (f"{level.output_tokens_per_s:,.1f}", f"{level.total_tokens_per_s:,.1f}")
    return [*counts, *rates, *map(_pair, (level.ttft_ms, level.tpot_ms, level.itl_ms))]


def _pair(spread: LatencyStats | None) -> str | None:
    return " / ".join(f"{ms:.{1 if ms < 100 else 0}f}" for ms in (spread.p50, spread.p99)) if spread else None
