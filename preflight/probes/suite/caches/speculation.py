"""The test `speculation`: how many draft tokens the engine accepts on natural text."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise
from statistics import median
from typing import TYPE_CHECKING

from preflight.checks.serving import untested
from preflight.checks.serving.speculation import RULE, check_speculation
from preflight.core.blocks import Table
from preflight.core.facts.probes.counters import Counters, Counts, Drafts, Speculation, SpeculationBasis
from preflight.core.findings import Status
from preflight.core.report import Facts
from preflight.knowledge.catalogue import finding
from preflight.probes.definition import EngineTest, Phase

if TYPE_CHECKING:
    from preflight.probes.client.stream import Reply
    from preflight.probes.runner import Runner

_PASSAGE = (
    "The lighthouse keeper rose before dawn and climbed the ninety steps to the lamp. He wiped the salt from the "
    "glass, wound the clockwork, and wrote the weather in his book. Then he went down to the shore, where the tide "
    "had left a broken oar and a green bottle. He carried both to the shed, fed the hens, and put the kettle on. At "
    "noon the supply boat came with flour, oil and a letter from his sister, who asked when he would visit the town. "
    "He read it twice, folded it carefully, and decided that he would go as soon as the winter storms were over."
)
# `compare` pairs the replies by these names, so a prompt that changes needs a new name.
_PROMPTS = {
    "copy": f"Repeat this text word for word.\n\n{_PASSAGE}",
    "explain": "Explain in detail how a refrigerator keeps food cold.",
    "code": "Write a Python function that merges two sorted lists, with comments and an example.",
    "letter": "Write a letter to a landlord that asks for the heating to be repaired.",
    "arithmetic": "A train goes 150 km in 2 hours and then 90 km in 1 hour. Work out its mean speed, step by step.",
    "history": "Describe how the printing press changed Europe.",
    "advice": "Give ten tips for a first job interview.",
    "recipe": "Write a recipe for vegetable soup.",
}
_SHARE_S = 12
_FEWEST_PROMPTS = 3
_REPLY_TOKENS, _GLANCE_TOKENS = 128, 16
_COPIED_WORDS = 80  # llama.cpp's ngram-mod wants a match of 24 tokens, and 48 more to draft


async def _run(runner: "Runner") -> None:
    await runner.step(RULE, _test(runner))


async def _test(runner: "Runner") -> None:
    reader, results = runner.counters, runner.results
    runner.prober.begin("the replies that show speculation")
    if not (runner.offer.speculation or await _shows_speculation(runner)):
        results.add(untested.not_offered(RULE, "the server shows no sign of speculative decoding"))
        return
    runner.announce("measuring speculation")
    budget, readings, position = await runner.budget(_SHARE_S), [await reader.read_settled()], reader.log_position()
    replies: dict[str, Reply] = {}
    for name in _PROMPTS:
        if len(replies) < _FEWEST_PROMPTS or budget.affords(0, _REPLY_TOKENS):
            replies[name] = await _ask(runner, name, _REPLY_TOKENS)
            readings.append(await reader.read())
            if replies[name].fault:
                results.add(finding(RULE, Status.UNKNOWN, "a request failed", required=True, fix=""))
                return
    found = _measure(replies, readings, reader.logged("acceptance_length", after=position))
    if not found and reader.known.replies_count_drafts:
        found = _of_samples("replies", replies, [Counts()] * len(replies))
    if not found:
        message = "speculation is on, but neither the replies, the counters nor the log show what is accepted"
        results.add(finding(RULE, Status.UNKNOWN, message, fix=reader.known.turn_on))
        return
    results.note(speculation=found)
    results.add(check_speculation(found, looks_up=_looks_up(runner, found), repeated=_copied(replies["copy"])))


async def _shows_speculation(runner: "Runner") -> bool:
    """Under --url, the settings may be hidden. An engine lists its counter of drafts only if it speculates."""
    if (await _ask(runner, "explain", _GLANCE_TOKENS)).draft_tokens:
        return True
    now = await runner.counters.read()
    is_listed = now.draft_tokens is not None and runner.offer.speculation is None
    return bool(is_listed or now.draft_tokens or now.acceptance_length)


async def _ask(runner: "Runner", name: str, tokens: int) -> "Reply":
    """Greedy, one at a time, and without log-probabilities: some engines do not speculate otherwise."""
    from preflight.probes.client.requests import Request

    tokens = min(tokens, (runner.offer.context_tokens or 4 * tokens) // 4)
    return await runner.prober.send(Request(_PROMPTS[name], tokens, extra=runner.counters.request_flags, watched=True))


def _measure(replies: dict[str, "Reply"], readings: list[Counters], logged: list[float]) -> Speculation | None:
    """From the most exact source that has anything. Only the replies' own counts exclude other clients."""
    if any(reply.draft_tokens for reply in replies.values()):
        counts = [
            Counts(draft_tokens=r.draft_tokens, accepted_tokens=r.accepted_draft_tokens) for r in replies.values()
        ]
        return _of_samples("replies", replies, counts)
    first, last = readings[0], readings[-1]
    rise = last.since(first)
    own = [sum(getattr(reply, name) for reply in replies.values()) for name in ("input_tokens", "output_tokens")]
    shared = bool(first.requests) or rise.include_others(*own)
    if rise.draft_tokens or last.draft_tokens == 0:
        rises = [after.since(before) for before, after in pairwise(readings)]
        return _of_samples("counters", replies, rises).model_copy(update={"other_traffic": shared})
    if last.draft_tokens:  # they did not move, as behind a load balancer
        totals = {"draft_tokens": last.draft_tokens, "accepted_tokens": last.accepted_tokens or 0}
        return Speculation(basis="totals", output_tokens=last.output_tokens or last.draft_tokens, **totals)
    if lengths := logged or [reading.acceptance_length for reading in readings[1:] if reading.acceptance_length]:
        return Speculation(basis="length", acceptance_length=round(median(lengths), 2), other_traffic=shared)
    return None


def _of_samples(basis: SpeculationBasis, replies: dict[str, "Reply"], counts: list[Counts]) -> Speculation:
    samples = [
        Drafts(
            prompt=name,
            output_tokens=reply.output_tokens,
            draft_tokens=count.draft_tokens or 0,
            accepted_tokens=min(count.accepted_tokens or 0, count.draft_tokens or 0),
        )
        for (name, reply), count in zip(replies.items(), counts, strict=True)
    ]
    return Speculation.of(basis, samples)


def _looks_up(runner: "Runner", found: Speculation) -> bool:
    """Where the method is not known, its drafts show it: a model drafts at every step, and n-grams only at a match."""
    if runner.offer.ngram_drafts is not None:
        return runner.offer.ngram_drafts
    return any(each.draft_tokens < (each.output_tokens - each.accepted_tokens) / 2 for each in found.samples)


def _copied(reply: "Reply") -> bool:
    words = "".join((*reply.reasoning, *reply.content)).split()
    return SequenceMatcher(None, _PASSAGE.split(), words, autojunk=False).find_longest_match().size >= _COPIED_WORDS


def _table(facts: Facts) -> Iterator[Table]:
    """The counters of every test that had the server to itself."""
    rows = [
        (
            counts.test,
            _share(counts.cached_tokens, counts.prompt_tokens),
            _share(counts.accepted_tokens, counts.draft_tokens),
            counts.preemptions,
        )
        for counts in facts.counters or ()
    ]
    if rows := [row for row in rows if any(cell is not None for cell in row[1:])]:
        yield Table(
            ("During", "Prompt tokens cached", "Draft tokens accepted", "Preemptions"), rows, (1, 2, 3)
        ).filled()


def _share(part: int | None, whole: int | None) -> str | None:
    return f"{part / whole:.1%}" if part is not None and whole else None


TEST = EngineTest(
    RULE,
    _run,
    phase=Phase.ALONE,
    needs=(),
    facts=("speculation", "counters"),
    terminal=lambda facts: (("The engine's counters", table) for table in _table(facts)),
    handover={"The engine's counters": _table},
)
