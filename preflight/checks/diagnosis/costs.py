"""What a remedy costs, beside what was measured of the recipe as written."""

from collections.abc import Iterator

from preflight.checks.compare.kernels import compare_kernels
from preflight.checks.diagnosis.faults import FALLBACK, lost_features
from preflight.core.blocks import figure
from preflight.core.facts.remedy import Cost
from preflight.core.findings import Finding, Status
from preflight.core.report import Facts, Report
from preflight.core.runs import RunReport


def new_fallbacks(before: Report, after: Report) -> list[Finding]:
    old = {found.message for found in before.findings if found.rule == FALLBACK}
    fallbacks = (found for found in after.findings if found.rule == FALLBACK and found.status is not Status.INFO)
    return [found for found in fallbacks if found.message not in old]


def costs_of(before: RunReport, after: RunReport) -> Iterator[Cost]:
    old, new = _figures(before.facts), _figures(after.facts)
    yield from (Cost(name=name, before=old.get(name), after=value) for name, value in new.items() if value)
    for row in compare_kernels(before, after).rows:
        if row.judgement != "same" and row.new:
            yield Cost(name=f"kernel: {row.name}", before=row.old, after=row.new)
    for feature in lost_features(before.facts, after.facts):
        yield Cost(name=feature.replace("_", " "), before="offered", after="not offered")
    known = {found.rule for found in before.findings if found.status in (Status.WARN, Status.FAIL)}
    for found in after.findings:
        if found.status in (Status.WARN, Status.FAIL) and found.rule not in known:
            yield Cost(name=found.rule, before=None, after=found.message)


def _figures(facts: Facts) -> dict[str, str | None]:
    speed, offer = facts.speed, facts.offer
    figures = {
        "decode, one stream": figure(speed.decode_tokens_per_s if speed else None, "tokens/s"),
        "prefill": figure(speed.prefill_tokens_per_s if speed else None, "tokens/s"),
    }
    for level in facts.load or ():
        rate = level.output_tokens_per_s if level.valid else None
        figures[f"output at concurrency {level.concurrency}"] = figure(rate, "tokens/s")
    sizes = {"KV cache": offer.kv_tokens, "context": offer.context_tokens} if offer else {}
    return figures | {name: f"{tokens:,} tokens" for name, tokens in sizes.items() if tokens}
