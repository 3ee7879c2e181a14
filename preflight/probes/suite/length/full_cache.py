"""The test `full-cache`: enough long prompts at once to fill the KV cache, which is where servers run out of memory."""

import math
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from preflight.core.facts.probes import FaultKind
from preflight.core.facts.probes.ladder import FullCache, expected_prefill_s
from preflight.core.findings import Finding, Status
from preflight.core.report import Report
from preflight.core.util.text import counted
from preflight.knowledge.catalogue import finding
from preflight.knowledge.server.streams import stream_quirks
from preflight.probes.definition import EngineTest, Phase

if TYPE_CHECKING:
    from preflight.probes.client.stream import Reply
    from preflight.probes.prompts import Scale
    from preflight.probes.runner import Runner

_RULE = "full-cache"
_SHARE_S = 60
_FILLED, _FULL_ENOUGH = 0.96, 0.8  # of the cache, and of a request's context; engines keep a little for themselves
_OVERFLOW = 0.15  # of the cache, sent on top, so that the engine must queue or preempt
_REQUESTS, _MOST_REQUESTS = 8, 256
_BLIND_REQUESTS = 16  # the most, where the size of the cache is unknown
_SHORTEST = 256  # tokens of a request, with its reply
_SHRINK = 0.9
_POLL_S = 0.5
# An engine decodes a token, or a few with speculation, for each chunk of 2,048 or more that it prefills. Replies this
# long keep the first requests in the cache until the last prompt is in.
_LEAST_REPLY, _PREFILLED_FOR_EACH_TOKEN = 24, 512


class Plan(NamedTuple):
    lengths: list[int]  # of each request, with its reply
    reply_tokens: int


def split(tokens: int, longest: int, slots: int) -> Plan:
    """Requests that add up to `tokens`, if the slots hold that. The last has up to half, to meet a crowded cache."""
    last = min(longest, tokens // 2 if slots > 1 and tokens >= 2 * _SHORTEST else tokens)
    count = max(min(_REQUESTS - 1, (tokens - last) // _SHORTEST), math.ceil((tokens - last) / longest))
    count = min(count, slots - 1)
    lengths = [*(min(longest, (tokens - last) // count) for _ in range(count)), last]
    return Plan(lengths, max(1, min(_LEAST_REPLY + sum(lengths) // _PREFILLED_FOR_EACH_TOKEN, min(lengths) // 4)))


def plan(tokens: int, longest: int, slots: int, *, overflow: bool, affords: Callable[[Plan], bool]) -> Plan:
    """The fullest that the budget affords. `tokens` may be in the cache at once."""
    full = split(tokens, longest, slots)
    more = [full.lengths[0]] * math.ceil(tokens * _OVERFLOW / full.lengths[0]) if overflow else []
    chosen = Plan([*full.lengths, *more], full.reply_tokens)
    while not affords(chosen) and (tokens > 2 * _SHORTEST or chosen.lengths != full.lengths):
        chosen = full = split(tokens, longest, slots)
        tokens = int(tokens * _SHRINK)
    return chosen


async def _run(runner: "Runner") -> None:
    from preflight.probes.prompts import PATIENCE

    offer, ladder, load = runner.offer, runner.results.facts.context, runner.job.tests.load
    scale = await runner.prompt_scale()
    await runner.begin_load("filling the KV cache")
    budget = await runner.budget(_SHARE_S)

    def prefill_s(planned: Plan) -> float:
        rungs = ladder.rungs if ladder else ()
        return sum(expected_prefill_s(rungs, tokens) or budget.speed.seconds(tokens) for tokens in planned.lengths)

    def affords(planned: Plan) -> bool:
        return prefill_s(planned) + budget.speed.seconds(output_tokens=planned.reply_tokens) <= budget.total_s

    engine, slots = (
        runner.job.engine,
        min(offer.slots or _MOST_REQUESTS, _MOST_REQUESTS if offer.kv_tokens else _BLIND_REQUESTS),
    )
    context = offer.context_tokens or (ladder and ladder.reached) or load.input_tokens + load.output_tokens
    queues = "full_cache_ends_requests" not in stream_quirks(engine.name, engine.version, "")
    room = min(offer.kv_tokens or (context * slots if queues else context), context * slots)
    planned = plan(int(room * _FILLED), int(context * _FILLED), slots, overflow=queues, affords=affords)
    fill = _Fill(runner, planned)
    try:
        await runner.step(_RULE, fill.run(scale, PATIENCE * prefill_s(planned)))
    finally:
        runner.results.note(full_cache=(facts := fill.facts()))
        if len(fill.replies) == facts.requests or any(reply.fault for reply in fill.replies):
            cut = facts.sent_tokens < room * _FULL_ENOUGH
            runner.results.add(_check(facts, fill.replies, cut=cut, queues=queues))


class _Fill:
    """Sends all requests at once, and reads the engine's own gauge meanwhile."""

    def __init__(self, runner: "Runner", planned: Plan) -> None:
        self.replies: list[Reply] = []
        self._runner, self._plan = runner, planned
        self._usages: list[float] = []

    async def run(self, scale: "Scale", more_time_s: float) -> None:
        import asyncio

        from preflight.probes.client.requests import Request
        from preflight.probes.prompts import story_prompt
        from preflight.probes.traffic import Traffic

        prober, (lengths, reply_tokens) = self._runner.prober, self._plan
        prompts = [story_prompt(scale.words(tokens - reply_tokens)) for tokens in lengths]

        async def send(number: int) -> None:
            request = Request(prompts[number], reply_tokens, forced=True, more_time_s=more_time_s)
            self.replies.append(await prober.send(request))
            prober.progress(f"{len(self.replies)} of {len(prompts)} long prompts")

        async def watch() -> None:
            while (usage := (await self._runner.counters.read()).kv_usage) is not None:
                self._usages.append(usage)
                await asyncio.sleep(_POLL_S)

        prober.begin(f"the full-cache test, with {sum(lengths):,} tokens in {counted(len(prompts), 'request')}")
        watcher = asyncio.create_task(watch())
        try:
            await Traffic.run_workers(len(prompts), send)
        finally:
            watcher.cancel()
            await asyncio.gather(watcher, return_exceptions=True)

    def facts(self) -> FullCache:
        """A request is in the cache from its first token to its last, unless the engine has preempted it."""
        done = [reply for reply in self.replies if reply.arrivals and not reply.fault]

        def held(moment: float) -> int:
            running = [reply for reply in done if reply.arrivals[0] <= moment <= reply.finished]
            return sum(reply.input_tokens + bisect(reply.arrivals, moment) for reply in running)

        peak, size = max((held(reply.finished) for reply in done), default=0), self._runner.offer.kv_tokens
        return FullCache(
            kv_tokens=size,
            requests=len(self._plan.lengths),
            sent_tokens=sum(self._plan.lengths),
            peak_tokens=min(peak, size or peak),
            peak_usage=max(self._usages, default=None),
        )


def _check(facts: FullCache, replies: Sequence["Reply"], *, cut: bool, queues: bool) -> Finding:
    sent = f"{counted(facts.requests, 'request')} at once, of {facts.sent_tokens:,} tokens in all"
    if faults := [reply.fault for reply in replies if reply.fault]:
        what = "broken" if all(fault.kind is FaultKind.BROKEN for fault in faults) else "failed"
        size = f", for a KV cache of {facts.kv_tokens:,}" if facts.kv_tokens else ""
        return finding(_RULE, Status.FAIL, f"{len(faults)} {what} of {sent}{size}")
    message = f"{sent}: {_fullness(facts)}"
    if cut:
        message += "; the time budget allows no more"
    elif not queues and facts.kv_tokens and facts.requests > 1:
        message += "; it was not overfilled, since this engine then ends requests and does not queue them"
    return finding(_RULE, Status.PASS, message, required=True)


def _fullness(facts: FullCache) -> str:
    if not facts.kv_tokens:
        words = f"held {facts.peak_tokens:,} tokens at once, in a KV cache of unknown size"
    else:
        words = f"filled {facts.peak_tokens / facts.kv_tokens:.0%} of the KV cache of {facts.kv_tokens:,} tokens"
    return f"{words} ({facts.peak_usage:.0%} by the engine's gauge)" if facts.peak_usage else words


def _limits(report: Report) -> Iterator[str]:
    passed = any(found.rule == _RULE and found.status is Status.PASS for found in report.findings)
    if passed and (facts := report.facts.full_cache):
        share = max(facts.peak_tokens / (facts.kv_tokens or math.inf), facts.peak_usage or 0)
        if share < _FULL_ENOUGH:
            yield f"{_RULE}: {_fullness(facts)}"


TEST = EngineTest(_RULE, _run, phase=Phase.LOAD, facts=("full_cache",), limits=_limits)
