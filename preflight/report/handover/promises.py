"""The rows of the first page's table: what was promised for one run, and what was measured."""

from collections.abc import Iterator
from typing import NamedTuple

from preflight.checks.fleet.runs import gpu_counts
from preflight.checks.kernels.native import NO_CORES
from preflight.checks.serving.ladder import shortfall
from preflight.checks.serving.slo import ceilings_of
from preflight.core.blocks import Span, duration, figure
from preflight.core.facts.probes import LoadLevel, load_words
from preflight.core.findings import Finding, Status
from preflight.core.runs import RunReport
from preflight.core.util.text import byte_size, comma_list, counted, excerpt, joined
from preflight.report.handover import machine, results, software
from preflight.report.handover.results import Subject, problems, rank, result, result_of
from preflight.report.handover.verdict import tested_uuids

_LATENCIES = {"ttft": "to the first token", "tpot": "per token", "itl": "between chunks"}
_LONGEST = 170  # characters of a finding's message in a cell


class Row(NamedTuple):
    subject: str
    promised: Span
    measured: Span
    result: Span
    score: float = 0  # of runs with the same result, the table shows the one with the lowest


def rows_of(run: RunReport) -> Iterator[Row]:
    makers = (_hardware, _kernels, _correctness, _context, _throughput, _latency, _estimate, _users)
    yield from (make(run) for make in makers)
    if run.facts.soak or any(map(results.SOAK.covers, run.findings)):
        yield _soak(run)
    if run.facts.comparisons or any(map(results.BASELINE.covers, run.findings)):
        yield _baseline(run)
    yield _other(run)


def _row(
    run: RunReport,
    title: str,
    subject: Subject,
    promised: Span | str | None,
    measured: str | None,
    note: str | None = None,
    gap: str | None = None,
) -> Row:
    """The message of the row's worst finding stands under the figures, or in their place."""
    raised = problems(list(filter(subject.covers, run.findings)))
    problem = excerpt(raised[0].message, _LONGEST) if raised else None
    if measured and raised and raised[0].rule in ("throughput", "latency") and raised[0].status is Status.FAIL:
        problem = None  # the figures say it
    if not measured or measured == problem:
        measured, problem = problem or "\u2013", None
    if not isinstance(promised, Span):
        promised = Span(promised or "nothing stated")
    shown = Span(measured, note=lines(note, problem))
    return Row(title, promised, shown, result_of(run, subject, gap=gap))


def lines(*texts: str | None) -> str | None:
    """A note of several sentences, each on its own line."""
    return ".\n".join(filter(None, texts)) or None


def _judged(run: RunReport, *rules: str) -> list[Finding]:
    return [found for found in run.findings if found.rule in rules and found.status is not Status.SKIPPED]


def _message(run: RunReport, *rules: str) -> str | None:
    return excerpt("; ".join(found.message for found in _judged(run, *rules)), _LONGEST) or None


def _hardware(run: RunReport) -> Row:
    order, host, gpus = run.facts.order, run.facts.host, machine.gpus_of(run.facts)
    promised = Span(order.gpu_words, note=order.system_words or None) if order else "no order was given"
    measured = gpu_counts(gpus) or ("no GPU" if run.facts.gpus == () else None)
    system = []
    if host:
        memory = host.system.memory_bytes and f"{byte_size(host.system.memory_bytes)} of memory"
        system = [str(part) for part in (host.system.cpu, memory, f"driver {host.driver}") if part]
    tested = len(tested_uuids(run))
    gap = f"{tested} of {len(gpus)} GPUs ran the model" if tested < len(gpus) else None
    gap = gap or (None if order else "health only")
    return _row(run, "Hardware", results.HARDWARE, promised, measured, "; ".join(system), gap)


def _kernels(run: RunReport) -> Row:
    facts = run.facts
    formats = joined(list(map(str, facts.checkpoint.formats))) if facts.checkpoint else ""
    pins = facts.contract.expect.kernels if facts.contract else {}
    pinned = "; ".join(f"{component} on {joined(list(kernels), 'or')}" for component, kernels in pins.items())
    promised = Span(f"{formats or 'the weights'} without a fallback", note=pinned or None)
    chosen = "; ".join(
        f"{name.lower()}: {kernels}" for name, kernels in software.chosen_kernels(facts, "linear", "moe")
    )
    native = [found for found in run.findings if found.rule == "native-kernels"]
    # A report of an earlier release has no cause, and says it only in the message.
    gap = NO_CORES if any(each.cause == NO_CORES or "has no cores" in each.message for each in native) else None
    offload = next((found.message for found in _judged(run, "gpu-offload") if found.status is Status.PASS), None)
    row = _row(run, "Native kernels", results.KERNELS, promised, chosen, gap or offload)
    if row.result.text == "not tested" and (skipped := [each for each in native if each.status is Status.SKIPPED]):
        return row._replace(measured=Span(skipped[0].message, note=chosen or None), result=result("n/a"))
    return row._replace(result=result("not native")) if gap and row.result.text == "pass" else row


def _correctness(run: RunReport) -> Row:
    own = list(filter(results.CORRECTNESS.covers, run.findings))
    doubted = {found.rule for found in own if found.status not in (Status.PASS, Status.INFO, Status.SKIPPED)}
    passed = dict.fromkeys(found.rule for found in own if found.status is Status.PASS and found.rule not in doubted)
    accuracy = run.facts.contract and run.facts.contract.expect.min_accuracy
    promised = Span(
        "right answers, also under load" + ", and the features that the server offers" * bool(run.facts.offer),
        note=f"at least {accuracy:.0%} of the generated problems solved" if accuracy else None,
    )
    measured = _message(run, "answers", *["accuracy"] * bool(accuracy))
    others = comma_list([rule for rule in passed if rule != "answers"], 7)
    return _row(run, "Correctness", results.CORRECTNESS, promised, measured, others and f"passed: {others}")


def _context(run: RunReport) -> Row:
    facts, ladder = run.facts, run.facts.context
    promise = facts.contract and facts.contract.long_context
    limit = (ladder and ladder.limit) or (facts.offer and facts.offer.context_tokens)
    promised = f"{promise:,} tokens" if promise else f"{limit:,} tokens, as the server offers" if limit else None
    if not (ladder and ladder.rungs):
        measured = _message(run, "long-context")  # an earlier release had no ladder, and tested only a promise
        return _row(run, "Context", results.CONTEXT, promised or (measured and "the recipe's context"), measured)
    found = max((rung.tokens for rung in ladder.rungs if rung.found and not rung.missed), default=0)
    measured = f"sound replies up to {ladder.reached:,} tokens" if ladder.reached else None
    note = f"found all hidden facts at {found:,} tokens" if found else None
    gap = shortfall(ladder) if not promise or ladder.reached < promise else None
    return _row(run, "Context", results.CONTEXT, promised, measured, note, gap)._replace(score=ladder.reached)


def _top_levels(run: RunReport) -> list[LoadLevel]:
    """The level of each replica at which the promises are judged, or none unless all have valid figures for it."""
    loads = [replica.load for replica in run.facts.replicas or ()] or [run.facts.load or ()]
    tops = [max(load, key=lambda level: level.concurrency) for load in loads if load]
    sound = len(tops) == len(loads) and all(top.valid and top.where == tops[0].where for top in tops)
    return tops if sound else []


def _promised_limits(run: RunReport, rule: str, limits: list[str]) -> Span | None:
    """A report of an earlier release has no contract, but its findings end in the limit."""
    each = ", for each replica" * bool(run.facts.replicas)
    if contract := run.facts.contract:
        where = load_words(contract.concurrency, contract.requests_per_s)
        return Span(joined(limits), note=where + each) if limits else None
    stated = dict.fromkeys(f"{found.component}: {found.message.rpartition('; ')[2]}" for found in _judged(run, rule))
    unknown = "not in this report" if _judged(run, "not-run") or not run.facts.load else None
    return Span(text) if (text := "; ".join(stated) + each if stated else unknown) else None


def _against_contract(row: Row, promised: Span | None, measured: bool) -> Row:
    """A figure that nobody promised has not passed."""
    unjudged = not promised and measured and row.result.text == "not tested"
    return row._replace(result=result("n/a", "nothing was promised")) if unjudged else row


def _throughput(run: RunReport) -> Row:
    expect = run.facts.contract and run.facts.contract.expect
    floors = {"output": expect.min_output_tokens_per_s, "total": expect.min_total_tokens_per_s} if expect else {}
    limits = [f"at least {floor:,.10g} {name} tokens/s" for name, floor in floors.items() if floor]
    promised, levels, measured, note = _promised_limits(run, "throughput", limits), _top_levels(run), None, None
    rates = [level.output_tokens_per_s for level in levels]
    if levels:
        measured = f"{figure(sum(rates))} output tokens/s"
        if any(found.component == "total" for found in _judged(run, "throughput")):
            measured += f", {figure(sum(level.total_tokens_per_s for level in levels))} total,"
        note = levels[0].workload.lengths
        if len(levels) > 1:
            measured += f" for the server; {figure(sum(rates) / len(rates))} as the mean of its {len(rates)} replicas"
            note = f"the slowest gives {figure(min(rates))}; each {levels[0].where}; {note}"
        else:
            measured += f" {levels[0].where}"
    row = _row(run, "Throughput", results.THROUGHPUT, promised, measured, note)
    return _against_contract(row, promised, bool(levels))._replace(score=min(rates, default=0))


def _latency(run: RunReport) -> Row:
    ceilings = ceilings_of(run.facts.contract.expect) if run.facts.contract else {}
    limits = [f"at most {ms:,.10g} ms {_LATENCIES[name]}" for name, ms in ceilings.items()]
    promised, levels = _promised_limits(run, "latency", limits), _top_levels(run)
    names = {*ceilings, *(found.component for found in _judged(run, "latency"))} or {"ttft", "tpot"}
    worst = {
        words: max(tails)
        for name, words in _LATENCIES.items()
        if name in names and (tails := [stats.p99 for level in levels if (stats := getattr(level, f"{name}_ms"))])
    }
    measured = joined([f"{figure(ms)} ms {words}" for words, ms in worst.items()])
    measured = measured and f"{measured} {levels[0].where}" + ", on the slowest replica" * (len(levels) > 1)
    row = _row(run, "Latency, 99th percentile", results.LATENCY, promised, measured)
    return _against_contract(row, promised, bool(worst))._replace(score=-sum(worst.values()))


def _estimate(run: RunReport) -> Row:
    estimate, speed, promised, measured = run.facts.estimate, run.facts.speed, Span("no estimate"), None
    if estimate and estimate.decode_tokens_per_s:
        rates = _rates(figure(estimate.decode_tokens_per_s), figure(estimate.prefill_tokens_per_s))
        promised = Span(rates, note="an estimate, and no promise")
    if speed:
        measured = _rates(figure(speed.decode_tokens_per_s), figure(speed.prefill_tokens_per_s))
    passed = (found for found in _judged(run, "expected-speed") if found.status is Status.PASS)
    notes = ["with speculation"] * bool(speed and speed.tokens_per_step)
    notes += dict.fromkeys(
        why for found in passed if (why := found.message.partition(" estimated ")[2].partition("; ")[2])
    )
    row = _row(run, "Speed against the estimate", results.ESTIMATE, promised, measured, "; ".join(notes))
    return row._replace(score=(speed and speed.decode_tokens_per_s) or 0)


def _rates(decode: str | None, prefill: str | None) -> str:
    return "; ".join(
        filter(None, (decode and f"{decode} tokens/s for one stream", prefill and f"prefill {prefill} tokens/s"))
    )


def _users(run: RunReport) -> Row:
    facts, capacity = run.facts, run.facts.capacity
    contract, title = facts.contract, "Users at the latency ceiling"
    streams = contract.concurrency if contract and ceilings_of(contract.expect) and not contract.requests_per_s else 0
    promised = f"{streams} at once" + ", for each replica" * bool(facts.replicas) if streams else None
    latency = result_of(run, results.LATENCY)
    if capacity and capacity.concurrency is not None:
        held = capacity.concurrency
        measured = (
            "at least " * (capacity.missed_at is None) + f"{held} at once" + ", on each replica" * bool(facts.replicas)
        )
        ceilings = joined([f"{ms:,.10g} ms {_LATENCIES.get(name, name)}" for name, ms in capacity.ceilings_ms.items()])
        row = _row(run, title, results.CAPACITY, promised, measured, f"within {ceilings}")._replace(score=held)
        # `capacity` passes on any number of streams; it is `latency` that holds the server to the promised one.
        candidates = [row.result]
        candidates += [latency] if streams and problems(_judged(run, "latency")) else []
        candidates += [result("warning", "fewer than promised")] if held < streams else []
        return row._replace(result=min(candidates, key=rank))
    row = _row(run, title, results.CAPACITY, promised, None)
    if not streams or row.result.text != "not tested":
        return row
    seen = {"pass": f"at least {streams} at once", "fail": f"fewer than {streams}"}.get(latency.text)
    return row._replace(measured=Span(seen or "\u2013", note=seen and "--capacity finds the most"), result=latency)


def _soak(run: RunReport) -> Row:
    soak, drift = run.facts.soak, run.facts.contract and run.facts.contract.expect.max_drift_percent
    promised = "no failure" + (f", and a fall of at most {drift:g}% in speed" if drift else "")
    measured = f"{soak.requests:,} requests in {duration(soak.duration_s)}, {soak.failed} failed" if soak else None
    note = None
    if soak and soak.drift_percent is not None:
        note = f"the {soak.drifting} changed by {soak.drift_percent:+.1f}%"
    return _row(run, "Sustained load", results.SOAK, promised, measured, note)


def _baseline(run: RunReport) -> Row:
    summary = excerpt("; ".join(each.summary for each in run.facts.comparisons or ()), _LONGEST)
    return _row(run, "Against the baseline", results.BASELINE, "no regression", summary)


def _other(run: RunReport) -> Row:
    passed = sum(found.status is Status.PASS for found in run.findings if results.OTHER.covers(found))
    promised = "the recipe's engine, model and settings, and a whole run"
    return _row(run, "All other checks", results.OTHER, promised, f"{counted(passed, 'check')} passed")
