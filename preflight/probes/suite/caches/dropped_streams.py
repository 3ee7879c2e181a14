"""The test `dropped-streams`: a stream whose client hangs up must give its place back."""

import time
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import TYPE_CHECKING

from preflight.core.facts.probes import FaultKind
from preflight.core.findings import Finding, Status
from preflight.core.util.text import counted
from preflight.knowledge.catalogue import finding
from preflight.probes.definition import EngineTest, Phase, unjudged

if TYPE_CHECKING:
    from preflight.probes.client.stream import Reply
    from preflight.probes.runner import Runner

_RULE = "dropped-streams"
_COUNTED_STREAMS, _MOST_STREAMS = 4, 64
_CHUNKS = 8  # before the hang-up
_FEWEST_TOKENS, _MOST_TOKENS, _PROMPT_TOKENS = 256, 8192, 128
_STREAM_S = 20  # that each would last if it were alone and not dropped
_LEAST_WAIT_S, _MOST_WAIT_S = 4, 8  # SGLang aborts a request 2 s after its client has gone
_WAIT_IN_REQUESTS = 10  # for a slow server, which notices only between two steps
_POLL_S = 0.25


@dataclass(frozen=True)
class _Outcome:
    streams: int
    natural_s: float  # in which they would have ended by themselves
    waited_s: float
    freed: bool
    counted: bool  # whether the engine states its running requests; if not, only a new request's wait shows them
    fills_server: bool
    other_traffic: bool | None  # None where it cannot be ruled out


async def _run(runner: "Runner") -> None:
    runner.announce("dropping streams")
    runner.results.add(await runner.step(_RULE, _test(runner)))


async def _test(runner: "Runner") -> Finding:
    from preflight.probes.client.requests import Request
    from preflight.probes.prompts import story_prompt
    from preflight.probes.traffic import Traffic

    speed = (await runner.budget(_STREAM_S)).speed
    runner.prober.begin("the streams that are dropped")
    if (control := await _short_request(runner)).fault:
        return finding(_RULE, Status.UNKNOWN, "a request failed", required=True, fix="")
    before = await runner.counters.read_settled()
    if before.requests:
        return finding(_RULE, Status.SKIPPED, "not judged, since the server is busy with other clients' requests")
    count = min(runner.slots, _MOST_STREAMS if before.requests is None else _COUNTED_STREAMS)
    tokens = _stream_tokens(runner, count, speed.decode)
    replies: list[Reply] = []

    async def drop(_: int) -> None:
        replies.append(await runner.prober.send(Request(story_prompt(0), tokens, forced=True, drop_after=_CHUNKS)))

    await Traffic.run_workers(count, drop)
    if runner.prober.failures:
        return finding(_RULE, Status.UNKNOWN, "a request failed", required=True, fix="")
    if not (dropped := [reply for reply in replies if reply.dropped]):
        return finding(_RULE, Status.SKIPPED, "not judged, since each reply was complete before it could be dropped")
    natural_s = tokens * median(b - a for reply in dropped for a, b in pairwise(reply.arrivals))
    limit_s = max(min(natural_s / 2, _MOST_WAIT_S), _LEAST_WAIT_S)
    limit_s = max(limit_s, _WAIT_IN_REQUESTS * (control.finished - control.started))
    began = time.monotonic()
    freed, probes = await _await_release(runner, began + limit_s)
    waited_s, rise = time.monotonic() - began, (await runner.counters.read()).since(before)
    others = rise.include_others((count + probes) * (control.input_tokens + _CHUNKS), count * tokens + probes)
    is_ours = bool((engine := runner.results.facts.engine) and engine.start_s is not None)
    is_counted = before.requests is not None
    fills = len(dropped) == runner.offer.slots
    return _check(
        _Outcome(len(dropped), natural_s, waited_s, freed, is_counted, fills, others if is_ours or is_counted else None)
    )


def _stream_tokens(runner: "Runner", count: int, tokens_per_s: float) -> int:
    """Enough to outlast the wait, yet few enough to end well where a gateway holds back whole replies."""
    offer = runner.offer
    seconds = min(_STREAM_S, runner.job.tests.request_timeout_s / (2 * _COUNTED_STREAMS))
    room = min(offer.context_tokens or 1024, (offer.kv_tokens or count * _MOST_TOKENS) // count) - _PROMPT_TOKENS
    return max(min(room, _MOST_TOKENS, max(_FEWEST_TOKENS, int(tokens_per_s * seconds))), 2 * _CHUNKS)


async def _short_request(runner: "Runner", *, may_be_full: bool = False) -> "Reply":
    from preflight.probes.client.requests import Request
    from preflight.probes.prompts import story_prompt

    def is_refusal(reply: "Reply") -> bool:
        fault = reply.fault
        return bool(fault and fault.kind is FaultKind.HTTP and fault.detail.startswith(("HTTP 429", "HTTP 503")))

    request = Request(story_prompt(0), 1, forced=True)
    return await runner.prober.send(request, excused=is_refusal if may_be_full else None)


async def _await_release(runner: "Runner", deadline: float) -> tuple[bool, int]:
    """Also counts the requests sent. One precedes each reading, as an engine updates its gauges only when it works."""
    import asyncio

    probes = 0
    while (left_s := deadline - time.monotonic()) > 0 and not runner.prober.failures:
        probes += 1
        try:
            reply = await asyncio.wait_for(_short_request(runner, may_be_full=True), max(left_s, _LEAST_WAIT_S / 2))
        except asyncio.TimeoutError:
            break
        if not reply.fault and not (await runner.counters.read_settled()).requests:
            return True, probes
        await asyncio.sleep(_POLL_S)
    return False, probes


def _check(seen: _Outcome) -> Finding:
    streams = counted(seen.streams, "dropped stream")
    if not seen.freed:
        sign = "the engine still counted requests as running" if seen.counted else "a new request found no place"
        message = f"{seen.waited_s:.0f} s after {streams}, {sign}"
        if seen.other_traffic:
            return finding(_RULE, Status.SKIPPED, f"not judged, since other clients sent requests: {message}")
        return finding(_RULE, Status.WARN if seen.other_traffic is None else Status.FAIL, message, required=True)
    if not (seen.counted or seen.fills_server):
        message = f"the server still answers after {streams}; it does not say whether it has stopped working on them"
        return finding(_RULE, Status.INFO, message)
    if seen.waited_s > seen.natural_s / 2:
        return finding(_RULE, Status.INFO, f"no place is held by {streams}, which may have run to their end")
    return finding(_RULE, Status.PASS, f"no place was held {seen.waited_s:.1f} s after {streams}", required=True)


TEST = EngineTest(_RULE, _run, phase=Phase.ALONE, needs=(), limits=unjudged(_RULE))
