"""The test `prefix-cache`: the same questions on a long shared prefix, cold and then cached, and a conversation."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from preflight.checks.serving import untested
from preflight.checks.serving.answers import quote_misses
from preflight.checks.serving.prefix_cache import (
    BLOCKS,
    CONVINCING,
    FAILING_CHANCE,
    RULE,
    chance_of,
    check_agreement,
    check_hits,
    has_hits,
    measure,
    tallies,
)
from preflight.core.blocks import Table, figure
from preflight.core.findings import Status
from preflight.core.report import Facts
from preflight.knowledge.catalogue import finding
from preflight.probes.definition import EngineTest, Phase, unjudged

if TYPE_CHECKING:
    from preflight.probes.budget import Budget
    from preflight.probes.runner import Runner
    from preflight.probes.shared_prefix import PrefixAsker, Query

_SHARE_S = 20
_FEWEST_TOKENS, _USUAL_TOKENS = 512, 8000
_PREFILLS = 8  # that the budget should hold
_TURN_TOKENS = 64  # a turn's question, with its share of the chat template
_MOST_ROUNDS = 10
_MOST_RANKS = 8  # of data parallelism, or behind a gateway; each has a cache of its own


async def _run(runner: "Runner") -> None:
    from preflight.probes.shared_prefix import PrefixAsker

    runner.announce("testing the prefix cache")
    await runner.step(RULE, _test(runner, PrefixAsker(runner)))


async def _test(runner: "Runner", asker: "PrefixAsker") -> None:
    from preflight.probes.shared_prefix import QUERIES

    scale, budget = await runner.prompt_scale(), await runner.budget(_SHARE_S)
    counters = await runner.counters.read_settled()
    short_ttft_s = await _recall(runner, asker)
    is_on = runner.offer.prefix_caching if counters.prefix_caching is None else counters.prefix_caching
    most = _most_tokens(runner, asker, budget)
    if is_on is False or most < _FEWEST_TOKENS // 4:
        why = "prefix caching is off" if is_on is False else "the context is too short for a shared prefix"
        runner.results.add(untested.not_offered(RULE, f"{why}, so only a short conversation was held"))
        return

    runner.prober.begin("the questions on a shared prefix")
    affordable = int(budget.speed.prefill * budget.total_s / _PREFILLS)
    tokens = min(most, _USUAL_TOKENS, max(_FEWEST_TOKENS, affordable))
    await asker.begin_round(QUERIES[0], scale.words(tokens))
    block = counters.block_tokens or runner.counters.known.largest_block_tokens
    if _misses(asker) and tokens * 1.25 < (longer := min(most, int(BLOCKS * block * 1.1))):
        tokens = longer
        await asker.begin_round(QUERIES[0], scale.words(tokens))
    for repeat in range(_MOST_RANKS):
        if _misses(asker) and (repeat < _ranks(runner) or budget.affords(tokens)):
            await asker.cached(QUERIES[0])
    width = min(len(QUERIES), runner.slots, _kv_tokens(runner) // (tokens + _reply_room(asker)))
    await asker.converse()
    await asker.cached_together(QUERIES[:width])
    last = asker.rounds[-1]
    if last.cold.answer.outcome == "wrong" and not last.disagreement and tokens > 2 * _FEWEST_TOKENS:
        tokens = _FEWEST_TOKENS  # a weak model may give a control at this length
        await asker.begin_round(QUERIES[0], scale.words(tokens))
    while not runner.prober.faults and (query := _next_query(asker, budget, tokens)):
        await asker.begin_round(query, scale.words(tokens))
        if not asker.rounds[-1].disagreement and (_missed_in_a_batch(asker) or budget.affords(width * tokens)):
            await asker.cached_together([query, *(other for other in QUERIES if other != query)][:width])

    runner.results.add(check_agreement(asker.rounds, repeatable=await _is_repeatable(asker)))
    if cache := measure(asker.rounds):
        runner.results.note(prefix_cache=cache)
        busy, turn_on = bool(counters.requests), runner.counters.known.turn_on
        runner.results.add(
            check_hits(cache, is_on=is_on, block_tokens=block, short_ttft_s=short_ttft_s, busy=busy, turn_on=turn_on)
        )


async def _is_repeatable(asker: "PrefixAsker") -> bool:
    """The control for a model that is wrong cold as well: one short prompt, three times."""
    from preflight.probes.shared_prefix import Query

    colds = [each.cold.answer.outcome for each in asker.rounds if each.disagreement]
    if len(colds) < CONVINCING or "right" in colds:
        return True
    return len({(await asker.ask(Query(("Describe a garden.",)))).answer.reply for _ in range(CONVINCING)}) == 1


def _ranks(runner: "Runner") -> int:
    from preflight.engines import ENGINES

    engine = runner.job.engine
    return ENGINES[engine.name].effective_sizes(engine.args, 0)["data"]


def _kv_tokens(runner: "Runner") -> int:
    return runner.offer.kv_tokens or _MOST_RANKS * _USUAL_TOKENS * BLOCKS


def _reply_room(asker: "PrefixAsker") -> int:
    return asker.answer_tokens + 4 * _TURN_TOKENS


def _most_tokens(runner: "Runner", asker: "PrefixAsker", budget: "Budget") -> int:
    """Where the context allows, two such prompts fit the KV cache at once."""
    context = runner.offer.context_tokens or 2048
    room = min(context, max(_kv_tokens(runner) // min(2, runner.slots), 2 * _FEWEST_TOKENS), _kv_tokens(runner))
    in_time = budget.speed.prefill * min(runner.job.tests.request_timeout_s / 8, budget.total_s)
    return min(room - _reply_room(asker), max(_FEWEST_TOKENS, int(in_time)))


def _misses(asker: "PrefixAsker") -> bool:
    return (cache := measure(asker.rounds)) is not None and not has_hits(cache)


def _missed_in_a_batch(asker: "PrefixAsker") -> bool:
    """Whether the question that was just right, cold and alone, has been wrong among others."""
    cold = asker.rounds[-1].cold
    batched = (asked for each in asker.rounds for asked in each.cached if asked.ttft_s is None)
    missed = {asked.question for asked in batched if asked.answer.outcome == "wrong"}
    return cold.answer.outcome == "right" and cold.question in missed


def _is_suspect(asker: "PrefixAsker", query: "Query") -> bool:
    cached = (asked for each in asker.rounds for asked in each.cached)
    return any(asked.question == query.label and asked.answer.outcome == "wrong" for asked in cached)


def _next_query(asker: "PrefixAsker", budget: "Budget", tokens: int) -> "Query | None":
    """What to ask cold next. A sign of a fault is followed up whatever the time, for as long as it repeats."""
    rounds = asker.rounds
    disagreed = [each for each in rounds if each.disagreement]
    if len(disagreed) >= CONVINCING or chance_of(rounds) <= FAILING_CHANCE or len(rounds) >= _MOST_ROUNDS:
        return None
    if any(each.disagreement for each in rounds[-2:]):
        return asker.queries[disagreed[-1].cold.question]
    lost = (tally for tally in tallies(rounds) if tally.is_lost)
    if always := [asker.queries[tally.question] for tally in lost if len(tally.wrong) == tally.cached]:
        return next(query for query in (*always, *asker.queries.values()) if query.label != rounds[-1].cold.question)
    never_cold = [query for label, query in asker.queries.items() if all(r.cold.question != label for r in rounds)]
    suspects = [query for query in never_cold if _is_suspect(asker, query)]
    if (suspects and len(rounds) == 1) or budget.affords(tokens, 3 * (rounds[-1].cold.answer.output_tokens or 0)):
        return next(iter(suspects or (query for query in never_cold if len(query.turns) == 1)), None)
    return None


async def _recall(runner: "Runner", asker: "PrefixAsker") -> float:
    """A short conversation, with the same words in one turn as its control. Returns its quickest first token."""
    from preflight.probes.shared_prefix import FACTS, QUERIES, Query

    runner.prober.begin("a conversation of several turns")
    first, second = (Query((f"Remember this: {sentence}",)) for sentence, *_ in FACTS[:2])
    opening = await asker.ask(first)
    told = first.followed_by(opening.answer.reply, second)
    turns, forgotten = [opening, await asker.ask(told)], []
    for query in QUERIES[:2]:
        answer = (await asker.ask(told.followed_by(turns[1].answer.reply, query))).answer
        at_once = Query((" ".join((*first.turns, *second.turns, *query.turns)),), query.expect)
        if answer.outcome != "wrong" or (await asker.ask(at_once)).answer.outcome != "right":
            break
        forgotten.append(answer)
    else:
        message = "the model forgets what earlier turns said, though it answers rightly when told all in one turn"
        fix = "check the chat template, and any gateway that rewrites the messages"
        runner.results.add(
            finding(RULE, Status.WARN, message, component="conversation", fix=fix, evidence=quote_misses(forgotten))
        )
    return min((turn.ttft_s for turn in turns if turn.ttft_s), default=0)


def _table(facts: Facts) -> Iterator[Table]:
    if cache := facts.prefix_cache:
        share = None if cache.cached_share is None else f"{cache.cached_share:.0%}"
        row = (f"{cache.prefix_tokens:,}", share, figure(cache.cold_ttft_ms), figure(cache.cached_ttft_ms))
        yield Table(("Prefix, tokens", "From the cache", "Cold TTFT, ms", "Cached TTFT, ms"), [row], range(4))


TEST = EngineTest(
    RULE, _run, phase=Phase.ALONE, facts=("prefix_cache",), limits=unjudged(RULE), handover={"Prefix cache": _table}
)
