"""Compares a run with an earlier one: what changed, what got worse, and what cannot be compared."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from preflight.checks.compare.accuracy import compare_accuracy
from preflight.checks.compare.answers import compare_answers
from preflight.checks.compare.capacity import compare_capacity
from preflight.checks.compare.counters import compare_counters
from preflight.checks.compare.fidelity import compare_fidelity
from preflight.checks.compare.findings import compare_findings
from preflight.checks.compare.hardware import compare_hardware, hardware_difference, is_other_kind
from preflight.checks.compare.kernels import compare_kernels
from preflight.checks.compare.launch import compare_config, compare_launch, compare_settings
from preflight.checks.compare.prefill import compare_prefill
from preflight.checks.compare.rows import Effect, Result
from preflight.checks.compare.software import IMPLIED, compare_packages, compare_pins
from preflight.checks.compare.speed import compare_speed
from preflight.core.facts.compare import DEFAULT_TOLERANCE_PERCENT, Comparison, Section, Side
from preflight.core.findings import Finding, Status, verdict_of
from preflight.core.runs import RunReport
from preflight.core.util.text import counted, excerpt
from preflight.knowledge.catalogue import finding

_CHANGES_IN_SUMMARY, _CHANGES_IN_FINDING = 3, 8
_VALUE_LENGTH = 48


def compare_runs(
    old: RunReport, new: RunReport, tolerance: float = DEFAULT_TOLERANCE_PERCENT
) -> tuple[Comparison, list[Finding]]:
    """`tolerance` is in percent."""
    pins, packages, hardware = compare_pins(old, new), compare_packages(old, new), compare_hardware(old, new)
    launch, settings, kernels = compare_launch(old, new), compare_settings(old, new), compare_kernels(old, new)
    other_hardware = hardware_difference(old, new)
    config = compare_config(old, new)
    flags = [*(row for row in launch.rows if row.name.startswith("-")), *config.section.rows]
    other_flags = any(row.judgement == "changed" for row in flags)
    fidelity = compare_fidelity(old, new, bool(other_hardware) or _other_kernels(pins, packages, kernels), other_flags)
    speed = compare_speed(old, new, tolerance, other_hardware)
    if fidelity.section.rows and is_other_kind(old, new):
        speed = _as_reference(speed)
    results: list[Result] = [
        compare_findings(old, new),
        compare_capacity(old, new, tolerance, bool(other_hardware)),
        fidelity,
        compare_accuracy(old, new),
        compare_answers(old, new),
        compare_counters(old, new, tolerance),
        speed,
        compare_prefill(old, new, tolerance, other_hardware),
    ]
    # The likeliest causes come first.
    changes = list(_changes(kernels, launch, config.section, pins, hardware, settings, packages))
    effects = [effect for result in results for effect in result.effects]
    findings = [_regression_finding(effect, changes) for effect in effects if effect.status is not Status.INFO]
    findings += [
        finding("incomparable", Status.UNKNOWN, why, required=True, component=what, fix=result.gap_fix)
        for result in results
        for what, why in result.gaps
    ]
    remarks = [remark for result in (config, *results) for remark in result.remarks]
    findings += remarks
    skipped = [what for result in results for what, _ in result.gaps] + [str(each.component) for each in remarks]
    if not any(found.blocks for found in findings):
        message = f"no regression since {old.started}"
        message += f"; not compared: {', '.join(skipped)}" if skipped else ""
        findings.append(finding("regression", Status.PASS, message, required=True))
    sections = [pins, packages, hardware, launch, config.section, settings, kernels]
    sections += [result.section for result in results]
    comparison = Comparison(
        old=Side.model_validate(old, from_attributes=True),
        new=Side.model_validate(new, from_attributes=True),
        verdict=verdict_of(findings),
        summary=_summary(changes, effects, skipped),
        tolerance_percent=tolerance,
        sections=tuple(section for section in sections if section.rows or section.note),
    )
    return comparison, findings


def _as_reference(speed: Result) -> Result:
    """A run on other hardware is a reference for the token probabilities, so its speed leaves nothing incomplete."""
    fix = "give the speed that this server must reach under `expect`"
    remarks = [finding("incomparable", Status.WARN, why, component=what, fix=fix) for what, why in speed.gaps]
    return replace(speed, gaps=[], remarks=remarks)


def _other_kernels(pins: Section, packages: Section, kernels: Section) -> bool:
    """The KV cache's format is listed among the kernels, but is a precision."""
    engine = [row for row in pins.rows if row.name.startswith(("engine", "image"))]
    return any(
        row.judgement == "changed" and row.name != "KV cache" for row in (*engine, *packages.rows, *kernels.rows)
    )


def _changes(*sections: Section) -> Iterator[str]:
    changed = [row for section in sections for row in section.rows if row.judgement == "changed"]
    implied = {name for row in changed for name in IMPLIED.get(row.name, ())}
    for row in (row for row in changed if row.name not in implied):
        old, new = (_brief(value or "none") for value in (row.old, row.new))
        yield f"{row.name}: {old} to {new}" if old != new else f"{row.name} changed"


def _brief(value: str) -> str:
    """Keeps the end of a long value, which is where paths and image references differ."""
    line = excerpt(value)
    return line if len(line) <= _VALUE_LENGTH else f"...{line[3 - _VALUE_LENGTH :]}"


def _first(changes: Sequence[str], most: int) -> list[str]:
    named = list(changes[:most])
    if rest := len(changes) - len(named):
        named[-1] += f", and {counted(rest, 'more change')}"
    return named


def _regression_finding(effect: Effect, changes: Sequence[str]) -> Finding:
    cause = "; ".join(_first(changes, _CHANGES_IN_FINDING)) or "nothing that the two reports record has changed"
    unexplained = "run it again while the machine is otherwise idle, and with more tests.load.requests"
    return finding(
        "regression",
        effect.status,
        effect.message,
        component=effect.component,
        cause=cause,
        fix=effect.fix or (None if changes else unexplained),
        evidence=effect.evidence,
    )


def _summary(changes: Sequence[str], effects: Sequence[Effect], skipped: Sequence[str]) -> str:
    """The likeliest cause comes last, next to the effects."""
    causes = _first(changes, _CHANGES_IN_SUMMARY)[::-1] or ["the same setup"]
    outcomes = [effect.brief for effect in sorted(effects, key=lambda effect: effect.component != "throughput")]
    if skipped:
        outcomes.append(f"not compared: {', '.join(skipped)}")
    return "; ".join([*causes, *(outcomes or ["no regression"])])
