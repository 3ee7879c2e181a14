"""`preflight logs` on the terminal."""

from collections.abc import Sequence

from rich.console import Console

from preflight.core.facts.kernels import Selection
from preflight.core.facts.log import LogFacts
from preflight.core.logs_report import LogsReport
from preflight.core.util.text import counted
from preflight.engines import ENGINES
from preflight.report.terminal.console import VERDICT_STYLES, plain, print_findings, print_verdict
from preflight.report.terminal.kernels import print_selections


def print_logs(console: Console, report: LogsReport) -> None:
    if report.facts.log:
        _print_summary(console, report.facts.log, report.facts.selections or ())
    results = report.facts.logs or ()
    for result in results:
        console.print(plain(f"{result.source}: {result.verdict.value}", VERDICT_STYLES[result.verdict]))
        _print_summary(console, result.log, result.selections)
        print_findings(console, result.findings)
        console.print()
    printed = {found for result in results for found in result.findings}
    print_findings(console, (found for found in report.findings if found not in printed))
    print_verdict(console, report)


def _print_summary(console: Console, log: LogFacts, selections: Sequence[Selection]) -> None:
    engine = f"{ENGINES[log.engine].title} {log.version or '(version not logged)'}" if log.engine else "Unknown engine"
    state = "crashed" if log.crashed else "started" if log.ready else "no end of the start"
    console.print(plain(", ".join(filter(None, (engine, log.arch, counted(log.lines, "line"), state))), "bold"))
    print_selections(console, selections)
    if log.kv_cache_tokens is not None:
        console.print(plain(f"KV cache capacity: {log.kv_cache_tokens:,} tokens"))
    if log.cuda_graphs is not None:
        console.print(plain(f"CUDA graphs: {'on' if log.cuda_graphs else 'off'}"))
    console.print()
