"""The test `repeatability`: the same greedy request, five times to an idle server."""

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING

from preflight.core.findings import Evidence, Finding, Status
from preflight.knowledge.catalogue import finding
from preflight.probes.definition import EngineTest, Phase, unjudged

if TYPE_CHECKING:
    from preflight.probes.client.stream import Reply, Token
    from preflight.probes.runner import Runner

_RULE = "repeatability"
_PROMPTS = ("Describe how bread is made.", "Explain why the sea is salty.")
_REPEATS = 5
_HEALTHY_TEXTS = 3  # cold, cached, and one more for another slot or rank
_FEWEST_TOKENS, _MOST_TOKENS = 24, 120
_SHARE_S = 6
_TIE = 0.5  # nats; in BF16, large logits are a quarter apart
_CANDIDATES = 5


async def _run(runner: "Runner") -> None:
    runner.announce("repeating a greedy request")
    await runner.step(_RULE, _test(runner))


async def _test(runner: "Runner") -> None:
    from preflight.probes.client.requests import Request

    budget, prober = await runner.budget(_SHARE_S), runner.prober
    affordable = int(budget.speed.decode * budget.total_s / _REPEATS)
    tokens = min(max(affordable, _FEWEST_TOKENS), _MOST_TOKENS, runner.question_runner.budget())
    prober.begin("the repeated request")
    busy = False
    for prompt in _PROMPTS:  # the second only confirms the first
        replies: list[Reply] = []
        busy |= bool((await runner.counters.read_settled()).requests)
        while len(replies) < _REPEATS and len(replies) - len(_texts(replies)) < _REPEATS - _HEALTHY_TEXTS:
            replies.append(
                await prober.send(Request(prompt, tokens, logprobs=True, top_logprobs=_CANDIDATES, watched=True))
            )
            if replies[-1].fault:
                runner.results.add(finding(_RULE, Status.UNKNOWN, "a request failed", required=True, fix=""))
                return
        found = _check(replies, [prober.shown(text) for text in _texts(replies)], busy=busy)
        if found.status is not Status.WARN:
            break
    runner.results.add(found)


def _texts(replies: Sequence["Reply"]) -> dict[str, "Reply"]:
    return {"".join((*reply.reasoning, *reply.content)): reply for reply in replies}


def _check(replies: Sequence["Reply"], shown: Sequence[str], *, busy: bool) -> Finding:
    different = list(_texts(replies).values())
    texts = "the same text" if len(different) == 1 else f"{len(different)} texts"
    message = f"{len(replies)} identical greedy requests gave {texts}"
    if len(different) <= _HEALTHY_TEXTS:
        return finding(_RULE, Status.PASS, message, required=True)
    if busy:
        return finding(_RULE, Status.SKIPPED, f"{message}, but other clients' requests shared their batches")
    parted = [_part_at_a_tie(one.tokens or (), other.tokens or ()) for one, other in combinations(different, 2)]
    if parted.count(False) <= len(parted) / 2:
        message += "; they part where two tokens are almost equally likely, which a kernel's rounding explains"
        return finding(_RULE, Status.INFO, message)
    quotes = [Evidence(source="replies", text=text) for text in shown]
    return finding(_RULE, Status.WARN, f"{message}, for each of two prompts", required=True, evidence=quotes)


def _part_at_a_tie(one: Sequence["Token"], other: Sequence["Token"]) -> bool:
    """Whether, at the first difference, each reply took its likeliest token, and found the other's about as likely."""
    pair = next(((a, b) for a, b in zip(one, other, strict=False) if (a.text, a.utf8) != (b.text, b.utf8)), None)
    return pair is not None and _is_tie(*pair) and _is_tie(*reversed(pair))


def _is_tie(taken: "Token", rival: "Token") -> bool:
    listed = {candidate.text: candidate.logprob for candidate in taken.top[::-1] if candidate.logprob is not None}
    if taken.logprob is None or rival.text not in listed:
        return False
    return taken.logprob >= max(listed.values()) - 1e-3 and taken.logprob - listed[rival.text] <= _TIE


TEST = EngineTest(_RULE, _run, phase=Phase.ALONE, needs=(), limits=unjudged(_RULE))
