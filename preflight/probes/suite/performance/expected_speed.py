"""The test `expected-speed`: one stream's decode and prefill, against what the hardware should give."""

from collections.abc import Awaitable, Callable, Iterator
from operator import sub
from typing import TYPE_CHECKING, NamedTuple

from preflight.checks.estimate.deployment import PROMPT_TOKENS, Deployment
from preflight.checks.estimate.verdict import (
    NOT_JUDGED,
    RULE,
    Comparison,
    check_speed,
    compare_decode,
    compare_prefill,
    not_judged,
)
from preflight.core.blocks import Block, Prose, Table
from preflight.core.facts.estimate import Estimate, MeasuredSpeed, with_range
from preflight.core.facts.probes import FaultKind
from preflight.core.findings import Status
from preflight.core.report import Facts, Report
from preflight.probes.definition import EngineTest, Phase

if TYPE_CHECKING:
    from preflight.core.facts.probes.counters import Counters, Counts
    from preflight.probes.client.stream import Reply
    from preflight.probes.runner import Runner

_ATTEMPTS = 3  # a slow result is repeated, since the first request may compile kernels or meet another client's
_OUTPUT_TOKENS, _FEW_OUTPUT_TOKENS, _LEAST_OUTPUT_TOKENS = 48, 16, 8
_SHORT_PROMPT_TOKENS, _SPARE_TOKENS = 512, 64
_SLOW_S = 1.5  # after a request that took so long, no longer one is sent
_MOST_LATENCY_S = 0.25  # of a short prompt's time to the first token, what counts as the request's own
_BUFFERED_SHARE = 0.05  # of a request's time; a stream that came within it was held back
_USUAL_DRAFTS, _MOST_TOKENS_A_STEP = 3, 8
_SETTLE_S = 0.3


class _Sample(NamedTuple):
    comparison: Comparison
    facts: dict[str, float | None]  # of MeasuredSpeed


async def _run(runner: "Runner") -> None:
    facts = runner.results.facts
    estimate = facts.estimate or Estimate(gpu_count=0, unknown="no estimate was made")
    deployment = estimate.gpu and Deployment.of(runner.job, facts.checkpoint, estimate.gpu)
    if not isinstance(deployment, Deployment) or not estimate.decode_tokens_per_s:
        runner.results.add(not_judged(f"there is no estimate, since {estimate.unknown}"))
        return
    meter = _Meter(runner, deployment)
    await runner.step(RULE, meter.judge("decode", meter.decode))
    if estimate.prefill_tokens_per_s:
        await runner.prompt_scale()
        await runner.step(RULE, meter.judge("prefill", meter.prefill))
    else:
        runner.results.add(not_judged(f"there is no estimate, since {estimate.unknown}", "prefill"))


class _Meter:
    def __init__(self, runner: "Runner", deployment: Deployment) -> None:
        self._runner, self._deployment, self._counters = runner, deployment, runner.counters
        self._output_tokens, self._latency_s = _OUTPUT_TOKENS, _MOST_LATENCY_S
        self._sent_tokens = 0  # prompts and replies, since the counters were last read
        self._short_prompt_s: float | None = None

    async def judge(self, part: str, measure: Callable[[], Awaitable[_Sample | None]]) -> None:
        results, samples, traffic = self._runner.results, [], []
        self._runner.prober.begin(f"the measurement of {part} speed")
        for attempt in range(_ATTEMPTS):
            before = await self._counters.read() if attempt and not results.facts.launch else None
            self._sent_tokens = 0
            if not (sample := await measure()):
                break
            samples.append(sample)
            if sample.comparison.status is Status.PASS:
                break
            if before:
                traffic.append(await self._others_were_served(before))
        if not samples:
            results.add(not_judged("the requests failed, or their replies were too short to time", part))
            return
        best = max(samples, key=lambda sample: sample.comparison.measured / sample.comparison.expected)
        known = [busy for busy in traffic if busy is not None]
        measured = results.facts.speed or MeasuredSpeed()
        measured = measured.model_copy(update=best.facts | ({"other_traffic": any(known)} if known else {}))
        results.note(speed=measured)
        results.add(check_speed(best.comparison, measured))

    async def decode(self) -> _Sample | None:
        speculating = self._runner.offer.speculation
        before = await self._counters.read() if speculating else None
        reply = await self._send(0, self._output_tokens)
        if reply.fault or (tokens := reply.backed_tokens) < _LEAST_OUTPUT_TOKENS:
            return None
        first, end = (reply.arrivals or [reply.finished])[0], max([reply.finished, *reply.arrivals[-1:]])
        self._latency_s = min(self._latency_s, first - reply.started)
        if end - reply.started > 2 * _SLOW_S:
            self._output_tokens = _FEW_OUTPUT_TOKENS
        if len(reply.arrivals) < 2 or reply.hidden_tokens or end - first < _BUFFERED_SHARE * (end - reply.started):
            rate = tokens / (end - reply.started)
        else:
            rate = tokens * (1 - 1 / len(reply.arrivals)) / (end - first)
        per_step, drafts = None, 0.0
        if speculating or reply.draft_tokens:
            per_step, drafts = _speculation(reply, before and (await self._counters.read()).since(before))
        facts = {"decode_tokens_per_s": round(rate, 1), "tokens_per_step": per_step and round(per_step, 2)}
        return _Sample(compare_decode(self._deployment, rate / (per_step or 1), drafts), facts)

    async def prefill(self) -> _Sample | None:
        """A short prompt comes first, so that a very slow server is spared the long one."""
        offer, scale = self._runner.offer, await self._runner.prompt_scale()
        room = min(filter(None, (offer.context_tokens or self._deployment.context, offer.kv_tokens)), default=0)
        long = min(PROMPT_TOKENS, room - _SPARE_TOKENS) if room else PROMPT_TOKENS
        reply = None
        if self._short_prompt_s is None or self._short_prompt_s > _SLOW_S:
            reply = await self._send(scale.words(min(long, _SHORT_PROMPT_TOKENS)), 1)
            self._short_prompt_s = reply.finished - reply.started
        if not reply or (not reply.fault and self._short_prompt_s <= _SLOW_S):
            reply = await self._send(scale.words(long), 1)
        if reply.fault or (tokens := reply.input_tokens - reply.cached_tokens) < 1:
            return None
        taken_s = (reply.arrivals or [reply.finished])[0] - reply.started
        comparison = compare_prefill(self._deployment, tokens, max(taken_s - self._latency_s, taken_s / 4))
        return _Sample(comparison, {"prefill_tokens_per_s": round(comparison.measured, 1), "prompt_tokens": tokens})

    async def _send(self, words: int, output_tokens: int) -> "Reply":
        from preflight.probes.client.requests import Request
        from preflight.probes.prompts import story_prompt

        flags = self._counters.request_flags if self._runner.offer.speculation else {}
        reply = await self._runner.prober.send(
            Request(story_prompt(words), output_tokens, forced=True, extra=flags),
            excused=lambda reply: bool(reply.fault and reply.fault.kind is FaultKind.CONTEXT),
        )
        self._sent_tokens += reply.input_tokens + reply.output_tokens
        return reply

    async def _others_were_served(self, before: "Counters") -> bool | None:
        """None if the server does not say. Its totals may lag, so they must rise by clearly more than our own."""
        import asyncio

        await asyncio.sleep(_SETTLE_S)
        after = await self._counters.read()
        rise = after.since(before)
        if after.requests is None and rise.output_tokens is None:
            return None
        return bool(after.requests) or (rise.prompt_tokens or 0) + (rise.output_tokens or 0) > 3 * self._sent_tokens


def _speculation(reply: "Reply", counted: "Counts | None") -> tuple[float, float]:
    """Tokens and drafts in a step: by the reply's own count, by the engine's, or else by the bursts of the stream."""
    tokens = reply.backed_tokens
    counts = [(reply.accepted_draft_tokens, reply.draft_tokens)]
    counts += [(counted.accepted_tokens, counted.draft_tokens)] if counted else []
    for accepted, drafts in counts:
        if drafts and accepted is not None and (steps := tokens - accepted) > 0:
            return tokens / steps, min(drafts / steps, 2 * _MOST_TOKENS_A_STEP)
    gaps = list(map(sub, reply.arrivals[1:], reply.arrivals))
    bursts = 1 + sum(gap > sum(gaps) / len(gaps) / 4 for gap in gaps)
    per_step = min(tokens / bursts, _MOST_TOKENS_A_STEP) if gaps else 1
    return per_step, max(_USUAL_DRAFTS, per_step - 1)


def _limits(report: Report) -> list[str]:
    found = (each for each in report.findings if each.rule == RULE and NOT_JUDGED in each.message)
    return list(dict.fromkeys(each.message for each in found))


def _tables(facts: Facts) -> Iterator[tuple[str, Table]]:
    estimate, measured = facts.estimate, facts.speed
    if not (estimate and estimate.gpu and measured):
        return
    stated = (facts.offer and facts.offer.kv_tokens) or (facts.log and facts.log.kv_cache_tokens)
    context = f"users at {estimate.context_tokens:,} tokens" if estimate.context_tokens else "users"
    rows = [
        ("decode tok/s, one stream", measured.decode_tokens_per_s, estimate.decode_tokens_per_s, estimate.decode_range),
        ("prefill tok/s", measured.prefill_tokens_per_s, estimate.prefill_tokens_per_s, estimate.prefill_range),
        ("KV cache, tokens", stated, estimate.kv_tokens, estimate.kv_range),
        (context, None, estimate.users, None),
    ]
    cells = [(name, f"{seen:,.0f}" if seen else None, with_range(value, span)) for name, seen, value, span in rows]
    title = f"Against the estimate for {estimate.gpu_count} x {estimate.gpu.name}"
    yield title, Table(("", "measured", "estimate (range)"), [row for row in cells if row[1] or row[2]], figures=(1, 2))


def _section(facts: Facts) -> Iterator[Block]:
    for title, table in _tables(facts):
        yield table
        yield Prose(
            f"{title}. It is calculated from the checkpoint and the GPUs' figures, and is no promise.", small=True
        )


TEST = EngineTest(
    RULE,
    _run,
    applies=lambda job, pace: job.gpus is not None,
    applies_with="a GPU",
    phase=Phase.ALONE,
    needs=(),
    facts=("speed",),
    limits=_limits,
    terminal=_tables,
    handover={"Expected speed": _section},
)
