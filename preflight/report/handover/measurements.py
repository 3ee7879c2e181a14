"""The sections on what the engine did: answers, load, soak, replicas, and comparisons with a baseline."""

from collections.abc import Iterable, Iterator, Sequence

from preflight.core.blocks import (
    VERDICT_TONES,
    Block,
    Cell,
    Chart,
    Charts,
    Pairs,
    Prose,
    Series,
    Span,
    Table,
    Tone,
    code,
    duration,
    figure,
    moment,
    verdict_span,
)
from preflight.core.facts.compare import Comparison, Judgement, Row, Section
from preflight.core.facts.probes import Answer, LatencyStats, LoadLevel, Outcome, Soak, highest_level
from preflight.core.findings import Verdict
from preflight.core.report import Facts
from preflight.core.util.text import counted, excerpt
from preflight.report.handover.machine import gpu_indices

_MOST_ANSWERS = 12
_OUTCOMES: dict[Outcome, Tone] = {"right": "good", "undecided": "doubt"}
_JUDGEMENTS: dict[Judgement, Tone] = {"worse": "bad", "better": "good", "incomparable": "doubt"}
_COMPARED = {Verdict.ACCEPTED: "no regression", Verdict.REJECTED: "regression", Verdict.INCOMPLETE: "undecided"}


def answers(facts: Facts) -> Iterator[Block]:
    if not facts.answers:
        return
    shown = sorted(facts.answers, key=lambda answer: (answer.outcome == "right", answer.test == "answers"))
    rows = [_answer_row(answer) for answer in sorted(shown[:_MOST_ANSWERS], key=facts.answers.index)]
    yield Table(("Test", "Prompt", "Expected", "Reply", "Result"), rows)
    if rest := shown[_MOST_ANSWERS:]:
        right = sum(answer.outcome == "right" for answer in rest)
        yield Prose(f"report.json has {counted(len(rest), 'more answer')}, {right} of them right.", small=True)


def _answer_row(answer: Answer) -> tuple[Cell, ...]:
    reply = Span(excerpt(answer.reply, 140) or "(nothing)", code=True, note=answer.problem and excerpt(answer.problem))
    result = Span(answer.outcome, _OUTCOMES.get(answer.outcome, "bad"))
    return answer.test, excerpt(answer.prompt, 100), code(excerpt(answer.expect or "", 60)), reply, result


def speed(facts: Facts) -> Iterator[Block]:
    start_s = facts.engine and facts.engine.start_s
    capacity = facts.log and facts.log.kv_cache_tokens
    work = facts.load[0].workload if facts.load else None
    rows = [
        ("Workload", f"{work.input_tokens:,} tokens in, {work.output_tokens:,} out, {work.api} API" if work else None),
        ("Start time", duration(start_s) if start_s else None),
        ("KV cache", f"{capacity:,} tokens" if capacity else None),
    ]
    if facts.replicas and facts.load:
        yield Prose("These figures are those of replica 1, as are the kernels and the answers.")
    if any(value for _, value in rows):
        yield Pairs(rows)
    if facts.load:
        headings = ("Concurrency", "Requests", "Failed", "Output tok/s", "Total tok/s", "TTFT ms", "TPOT ms", "ITL ms")
        yield Table(headings, list(map(_level_row, facts.load)), figures=range(len(headings)))
        names = "TTFT is the time to the first token, TPOT the time per output token, ITL the pause between two chunks"
        yield Prose(f"{names}; each is given as median / 99th percentile.", small=True)
        yield from _load_charts(sorted((level for level in facts.load if level.valid), key=lambda x: x.concurrency))


def _level_row(level: LoadLevel) -> list[Cell]:
    counts: list[Cell] = [level.concurrency, level.requests, Span(str(level.failed), "bad") if level.failed else 0]
    if not level.valid:
        return [*counts, Span("invalid", "doubt"), None, None, None, None]
    rates = (figure(level.output_tokens_per_s), figure(level.total_tokens_per_s))
    return [*counts, *rates, *map(_pair, (level.ttft_ms, level.tpot_ms, level.itl_ms))]


def _pair(spread: LatencyStats | None) -> str | None:
    return f"{figure(spread.p50)} / {figure(spread.p99)}" if spread else None


def _percentiles(spreads: Iterable[tuple[float, LatencyStats | None]]) -> list[Series]:
    known = [(x, spread) for x, spread in spreads if spread]
    median, tail = [(x, spread.p50) for x, spread in known], [(x, spread.p99) for x, spread in known]
    return [Series("median", median), Series("99th percentile", tail)] if known else []


def _load_charts(levels: Sequence[LoadLevel]) -> Iterator[Block]:
    if not levels:
        return
    rates = [(level.concurrency, level.output_tokens_per_s) for level in levels]
    lines = {
        "Throughput, output tokens/s": [Series("", rates)],
        "Output tokens/s for each stream": [Series("", [(streams, rate / max(streams, 1)) for streams, rate in rates])],
        "Time to the first token, ms": _percentiles((level.concurrency, level.ttft_ms) for level in levels),
        "Time per output token, ms": _percentiles((level.concurrency, level.tpot_ms) for level in levels),
    }
    charts = [Chart(title, "concurrency", series, levels=True) for title, series in lines.items() if series]
    yield Charts(charts if len(levels) > 1 else charts[::2])  # one row is enough for single points


def soak(done: Soak | None) -> Iterator[Block]:
    if not done:
        return
    drift = "" if done.drift_percent is None else f" The output rate drifted by {done.drift_percent:+.1f}%."
    yield Prose(
        f"{duration(done.duration_s)} of a planned {duration(done.planned_s)} at concurrency {done.concurrency}: "
        f"{counted(done.requests, 'request')}, {done.failed} failed.{drift}"
    )
    if done.windows:
        rates = [Series("", [(window.start_s / 60, window.output_tokens_per_s) for window in done.windows])]
        pace = _percentiles((window.start_s / 60, window.tpot_ms) for window in done.windows)
        lines = {"Throughput, output tokens/s": rates, "Time per output token, ms": pace}
        yield Charts([Chart(title, "minutes of the soak", series) for title, series in lines.items() if series])


def _top_rate(levels: Sequence[LoadLevel]) -> float | None:
    top = highest_level(levels)
    return top.output_tokens_per_s if top and top.valid else None


def replicas(facts: Facts) -> Iterator[Block]:
    if not facts.replicas:
        return
    rows = [
        (
            replica.number,
            gpu_indices(facts, replica.gpus),
            code(replica.folder),
            duration(replica.start_s) if replica.start_s else None,
            figure(_top_rate(replica.load)),
            None if replica.share_of_median is None else f"{replica.share_of_median:.0%}",
            verdict_span(replica.verdict),
        )
        for replica in facts.replicas
    ]
    headings = ("Replica", "Cards", "Folder", "Start time", "Output tok/s", "Of the median", "Own verdict")
    yield Table(headings, rows, figures=(3, 4, 5))
    yield Prose("The replicas ran at the same time. Rates are those at the highest concurrency.", small=True)


def comparisons(compared: Sequence[Comparison]) -> Iterator[Block]:
    for each in compared:
        yield Pairs(
            [
                ("Baseline", f"{each.old.recipe} on {each.old.engine} {each.old.engine_version}"),
                ("Its run", f"{each.old.machine}, {moment(each.old.started)}, {each.old.verdict.value}"),
                ("Result", Span(_COMPARED[each.verdict], VERDICT_TONES[each.verdict])),
                ("What changed", each.summary),
            ]
        )
        for part in each.sections:
            yield from _compared(part)
        yield Prose(
            f"The tolerance is {each.tolerance_percent:g}%. Equal settings and versions are left out.", small=True
        )


def _compared_row(row: Row) -> tuple[Cell, ...]:
    """Of a finding, the change is its whole message."""
    change = excerpt(row.change, 60) if row.change_percent is None else row.change
    return row.name, row.old or "none", row.new or "none", change or None, _judgement(row.judgement)


def _compared(part: Section) -> Iterator[Block]:
    rows = [_compared_row(row) for row in part.shown_rows]
    if rows:
        yield Table((part.title, "Baseline", "This run", "Change", "Result"), rows, even=True)
    if part.note:
        yield Prose(part.note if rows else f"{part.title}: {part.note}", small=True)


def _judgement(judgement: Judgement) -> Span:
    return Span(judgement, _JUDGEMENTS.get(judgement, "quiet"))
