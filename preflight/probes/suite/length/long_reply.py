"""The test `long-reply`: a story of thousands of tokens, watched for broken text from its first token to its last."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from preflight.checks.serving import garbage
from preflight.core.facts.probes import FaultKind
from preflight.core.findings import Evidence, Finding, Status
from preflight.core.report import Report
from preflight.knowledge.catalogue import finding
from preflight.probes.definition import EngineTest

if TYPE_CHECKING:
    from preflight.probes.client.stream import Reply
    from preflight.probes.runner import Runner

_RULE = "long-reply"
_SHARE_S = 90
_WANTED, _ENOUGH, _LEAST = 3000, 2500, 64  # tokens
_SPARE_TOKENS = 48  # the longer instruction, and what engines keep of the context for themselves
_CUT = "cut short"  # the finding's component, if the reply had fewer tokens than are enough
_PIECES = re.compile(r"[A-Za-z]{1,4}|\S")  # text has about a token for each, or fewer
_INSTRUCTION = "Write a very long story, in forty chapters of 200 words each."


class _Story(NamedTuple):
    tokens: int
    flaws: Sequence[garbage.Flaw]
    fault: str | None  # which has a finding of its own


async def _run(runner: "Runner") -> None:
    scale, budget = await runner.prompt_scale(), await runner.budget(_SHARE_S)
    context = runner.offer.context_tokens
    seconds = budget.total_s / (2 if runner.pace.quick else 1)  # it shares the server with the other tests
    bounds = {
        "the context has room for no more": context - scale.overhead - _SPARE_TOKENS if context else _WANTED,
        "the time budget allows no more": max(_LEAST, int(seconds * budget.speed.decode)),
    }
    why_short, tokens = min(bounds.items(), key=lambda bound: bound[1])
    tokens = max(1, min(tokens, _WANTED))

    async def work() -> None:
        runner.prober.begin("the long reply")
        stories = [await _write(runner, tokens, budget.total_s)]
        if any(flaw.abrupt or budget.affords(output_tokens=tokens) for flaw in stories[0].flaws):
            stories.append(await _write(runner, tokens, budget.total_s))
        ended = "the server's context, the time-out or the end of the model's text stopped it"
        runner.results.add(_check(stories, ended if stories[0].tokens < tokens else why_short))

    await runner.step(_RULE, work(), tokens + scale.overhead)


async def _write(runner: "Runner", tokens: int, budget_s: float) -> _Story:
    """Sampled, since a small model loops under greedy decoding. A reply that outlasts its time is judged so far."""
    from preflight.probes.client.requests import Request
    from preflight.probes.prompts import story_prompt

    def excused(reply: "Reply") -> bool:
        """A server that states no context has promised no room for such a reply."""
        kind = reply.fault and reply.fault.kind
        filled = kind is FaultKind.CONTEXT or (kind is FaultKind.COUNT and 0 < reply.output_tokens < tokens)
        if reply.undecodable and reply.arrivals:
            return True
        return kind is FaultKind.SLOW or (filled and not runner.offer.context_tokens and tokens > _LEAST)

    request = Request(story_prompt(0, _INSTRUCTION), tokens, forced=True, sampled=True, more_time_s=budget_s)
    reply = await runner.prober.send(request, excused=excused)
    if reply.fault and not excused(reply):
        return _Story(reply.output_tokens, (), runner.prober.shown(reply.fault.detail))
    if not reply.arrivals and tokens > _LEAST:
        return await _write(runner, tokens // 2, budget_s)
    if reply.undecodable:  # judged as the character that other engines send in its place
        (reply.content or reply.reasoning).append("\ufffd\n")
    parts = [runner.prober.redact("".join(part)) for part in (reply.reasoning, reply.content)]
    flaws = [flaw for part in parts for flaw in garbage.in_long_reply(part)]
    printed = sum(len(_PIECES.findall(part)) for part in parts)  # end tokens and empty lines show nothing
    return _Story(min(reply.backed_tokens or len(reply.arrivals), printed), flaws, None)


def _check(stories: Sequence[_Story], why_short: str) -> Finding:
    """A healthy model may print anything once, past its end; a fault breaks into a sentence, and does so again."""
    if fault := next((story.fault for story in stories if story.fault), None):
        return finding(_RULE, Status.FAIL, f"a long reply failed or is broken: {fault}")
    tokens = stories[0].tokens
    if abrupt := [flaw for story in stories for flaw in story.flaws if flaw.abrupt]:
        alike = [
            next((flaw for flaw in story.flaws if flaw.abrupt or flaw.kind == abrupt[0].kind), None)
            for story in stories
        ]
        status, which = (Status.FAIL, "two replies of two are") if all(alike) else (Status.WARN, "one reply of two is")
        message = f"at {tokens:,} tokens, {which} broken: {abrupt[0].problem}"
        evidence = [Evidence(source="replies", text=flaw.problem) for flaw in alike if flaw]
        return finding(_RULE, status, message, required=True, evidence=evidence)
    if tokens >= _ENOUGH:
        return finding(_RULE, Status.PASS, f"a reply of {tokens:,} tokens is sound throughout", required=True)
    message = f"tested to {tokens:,} of {_ENOUGH:,} tokens, since {why_short}"
    return finding(_RULE, Status.PASS, message, required=True, component=_CUT)


def _limits(report: Report) -> Iterator[str]:
    return (f"{_RULE}: {each.message}" for each in report.findings if (each.rule, each.component) == (_RULE, _CUT))


TEST = EngineTest(_RULE, _run, limits=_limits)
