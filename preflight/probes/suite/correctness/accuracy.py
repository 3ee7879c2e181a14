"""The test `accuracy`: generated problems of several steps, at full concurrency, for as long as the time allows."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from preflight.checks.serving.answers import needed
from preflight.core.blocks import Block, Pairs, Prose
from preflight.core.facts.probes import FaultKind, Outcome
from preflight.core.facts.probes.fidelity import Accuracy
from preflight.core.findings import Finding, Status
from preflight.core.report import Facts
from preflight.core.util.text import counted
from preflight.knowledge.catalogue import finding
from preflight.probes.definition import EngineTest, Phase

if TYPE_CHECKING:
    from preflight.probes.budget import Budget
    from preflight.probes.runner import Runner

_SHARE_S = 35
_PROBLEMS, _QUICK_PROBLEMS = 500, 64
_MOST_STREAMS = 128
_PROMPT_TOKENS = 320  # of the longest problem, with a chat template
_MOST_FAILURES = 3
_LEAST_TO_JUDGE = 20
_Z = 1.96


def _most_problems(quick: bool) -> int:
    return _QUICK_PROBLEMS if quick else _PROBLEMS


async def _run(runner: "Runner") -> None:
    from preflight.checks.fidelity.declared import declared_by
    from preflight.probes.fidelity.problems import problems
    from preflight.probes.fidelity.recording import short_hash

    offer, max_tokens = runner.offer, runner.question_runner.budget()
    streams = min(runner.slots, _MOST_STREAMS)
    if room := offer.kv_tokens or (offer.slots and offer.context_tokens):  # slots may share one context
        streams = max(1, min(streams, room // (_PROMPT_TOKENS + max_tokens)))
    accuracy = Accuracy(problems=short_hash(str(problems())), max_tokens=max_tokens, concurrency=streams, outcomes={})
    runner.announce("solving problems")
    budget = await runner.budget(_SHARE_S)
    asked = await runner.step("accuracy", _solve(runner, accuracy, budget))
    accuracy = accuracy.model_copy(update={"outcomes": dict(sorted(accuracy.outcomes.items()))})
    runner.results.note(accuracy=accuracy, declared=declared_by(runner.job, runner.results.facts.checkpoint))
    runner.results.add(_check(accuracy, asked, runner.job.expect.min_accuracy))


async def _solve(runner: "Runner", accuracy: Accuracy, budget: "Budget") -> int:
    """Fills the outcomes, and returns how many problems were asked.

    Replies that are still coming when the time ends are dropped, so no problem is begun too late for a long one.
    """
    import asyncio
    import time

    from preflight.probes.client.prober import may_have_queued
    from preflight.probes.client.requests import Request
    from preflight.probes.client.stream import Reply
    from preflight.probes.fidelity.problems import problems
    from preflight.probes.traffic import Traffic

    prober, listed = runner.prober, problems()[: _most_problems(runner.pace.quick)]
    asked, longest_s = 0, 0.0

    def is_ours(reply: Reply) -> bool:
        """A small context, or a time-out for a reply that was still coming, or waited behind our others."""
        kind = reply.fault and reply.fault.kind
        return kind is FaultKind.CONTEXT or may_have_queued(reply)

    async def work(_: int) -> None:
        nonlocal asked, longest_s
        while asked < len(listed) and budget.left_s > longest_s and prober.failures < _MOST_FAILURES:
            number, asked = asked, asked + 1
            reply = await prober.send(
                Request(listed[number].prompt, accuracy.max_tokens, watched=True), excused=is_ours
            )
            longest_s = max(longest_s, time.perf_counter() - reply.started)
            solved = listed[number].is_solved_by(runner.question_runner.split(reply)[1])
            outcome: Outcome = "undecided" if reply.finish_reason == "length" else "right" if solved else "wrong"
            accuracy.outcomes[number] = "failed" if reply.fault else outcome
            prober.progress(f"problem {len(accuracy.outcomes)}")

    prober.begin("the generated problems")
    with suppress(asyncio.TimeoutError):
        await asyncio.wait_for(Traffic.run_workers(accuracy.concurrency, work), budget.left_s)
    return asked


def _check(accuracy: Accuracy, asked: int, mark: float | None) -> Finding:
    """A problem without an answer could have gone either way, so it counts neither for nor against the mark."""
    right, wrong = accuracy.count("right"), accuracy.count("wrong")
    message = f"{right} of {counted(asked, 'problem')} solved at concurrency {accuracy.concurrency}"
    if unanswered := asked - right - wrong:
        message += f"; {unanswered} ran out of tokens or time"
    if mark is None:
        return finding("accuracy", Status.INFO, f"{message}; the recipe sets no pass mark")
    message += f"; the pass mark is {(least := needed(asked, mark))}"
    if asked >= _LEAST_TO_JUDGE and right >= least:
        return finding("accuracy", Status.PASS, message, required=True)
    if asked - wrong < least and (asked >= _LEAST_TO_JUDGE or _interval(asked - wrong, asked)[1] < mark):
        return finding("accuracy", Status.FAIL, message, expected=f"at least {mark:.0%}")
    message += ", and these are too few answers to tell"
    fix = "run without --quick, raise tests.time_budget_s, or start the engine with less thinking"
    return finding("accuracy", Status.UNKNOWN, message, required=True, fix=fix)


def _interval(right: int, count: int) -> tuple[float, float]:
    """Wilson's, at 95%."""
    middle = (right + _Z**2 / 2) / (count + _Z**2)
    half = _Z * math.sqrt(right * (count - right) / count + _Z**2 / 4) / (count + _Z**2)
    return max(0.0, middle - half), middle + half


def _section(facts: Facts) -> Iterator[Block]:
    if not (accuracy := facts.accuracy) or not (count := accuracy.count("right", "wrong", "undecided")):
        return
    right, cut = accuracy.count("right"), accuracy.count("undecided")
    low, high = _interval(right, count)
    yield Pairs(
        [
            ("Solved", f"{right} of {count}: {right / count:.0%} (95% interval {low:.0%} to {high:.0%})"),
            ("Out of tokens", f"{cut}, at {accuracy.max_tokens:,} tokens" if cut else None),
            ("Concurrency", accuracy.concurrency),
        ]
    )
    yield Prose("The problems are generated, and a healthy model may miss many. Compare runs of one model.", small=True)


TEST = EngineTest(
    "accuracy",
    _run,
    phase=Phase.ALONE,
    sizes=lambda tests, quick: {"generated problems": _most_problems(quick)},
    facts=("accuracy", "declared"),
    handover={"Accuracy": _section},
)
