"""The test `decode`: two long replies, which take the engine through its sampler and any speculative path."""

from collections.abc import AsyncIterator, Sequence
from typing import TYPE_CHECKING

from preflight.checks.serving.answers import count_of, quote_misses, undecided
from preflight.core.facts.probes import Answer
from preflight.core.findings import Finding, Status
from preflight.knowledge.catalogue import finding
from preflight.probes.definition import EngineTest, Phase

if TYPE_CHECKING:
    from preflight.probes.questions import QuestionRunner
    from preflight.probes.runner import Runner

_DECODE_TOKENS = 64


async def _run(runner: "Runner") -> None:
    client = runner.question_runner.prober.client
    await runner.ask(
        "decode", "the long decode", _ask(runner.question_runner), lambda got: _check(got, client.checks_logprobs)
    )


async def _ask(question_runner: "QuestionRunner") -> AsyncIterator[Answer]:
    """Greedy and sampled, since the two verify a draft with different kernels."""
    from preflight.probes.client.requests import Request
    from preflight.probes.prompts import story_prompt
    from preflight.probes.questions import Task

    budget = min(_DECODE_TOKENS, question_runner.budget())
    yield await question_runner.ask_to_count()
    sampled = Request(story_prompt(0), budget, forced=True, sampled=True)
    yield await question_runner.ask_once(Task("decode", sampled, None, lambda *_: None))


def _check(answers: Sequence[Answer], logprobs: bool) -> Finding:
    if count_of(answers, "broken"):
        return finding("decode", Status.FAIL, "a long reply is not sound text", evidence=quote_misses(answers))
    if count_of(answers, "failed"):
        return undecided("decode", "a long reply did not arrive", answers)
    greedy, sampled = (answer.output_tokens for answer in answers)
    message = f"decoded {greedy or 'some'} tokens greedily and {sampled} with sampling"
    if not logprobs:
        message += "; the server gives no log-probabilities, so they were not checked for NaN"
    return finding("decode", Status.PASS, message, required=True)


TEST = EngineTest("decode", _run, phase=Phase.FIRST, facts=("answers",))
