"""Checks a log with several services or starts. Each start is checked separately."""

from collections.abc import Callable, Sequence

from preflight.checks.log.problems import check_problems, check_warnings
from preflight.core.facts.kernels import Selection
from preflight.core.facts.log import Start, summary
from preflight.core.findings import Finding, Status

StartResult = tuple[list[Selection], list[Finding]]


def check_starts(
    starts: Sequence[Start], kernels_of: Callable[[Start], StartResult], *, args: Sequence[str] = ()
) -> StartResult:
    """Every finding about a service's latest start counts. From earlier starts, only warnings and failures do."""
    selections: list[Selection] = []
    findings: dict[tuple[object, ...], Finding] = {}
    for start in sorted(starts, key=lambda start: not start.latest):
        chosen, kernel_findings = kernels_of(start)
        selections += chosen
        for found in (*check_problems(start.log, args=args), *kernel_findings):
            if start.latest or found.status in (Status.WARN, Status.FAIL):
                key = (found.rule, found.status, found.component, found.message)
                findings.setdefault(key, _with_location(found, start) if len(starts) > 1 else found)
    return list(dict.fromkeys(selections)), [*findings.values(), *check_warnings(summary(starts))]


def _with_location(found: Finding, start: Start) -> Finding:
    when = f"{'the latest' if start.latest else 'an earlier'} start, from line {start.line}"
    model = start.log.settings.get("model") or start.log.settings.get("model_path")
    where = ", ".join(filter(None, (start.service, model, when)))
    return found.model_copy(update={"message": f"{found.message} ({where})"})
