"""The test `long-context`: the model finds one fact, the needle, in a prompt that nearly fills the context."""

import random
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from preflight.checks.serving.answers import quote_misses, undecided
from preflight.core.facts.probes import Answer
from preflight.core.findings import Finding, Status
from preflight.knowledge.catalogue import finding
from preflight.probes.definition import EngineTest, unless_reported
from preflight.probes.suite.answers import AnySpelling
from preflight.probes.suite.load import prompt_scale

if TYPE_CHECKING:
    from preflight.probes.prompts import Scale
    from preflight.probes.questions import QuestionRunner
    from preflight.probes.runner import Runner

_NAMES = ("mango", "violet", "tiger", "copper", "lemon", "falcon")  # no password, which a model may refuse to repeat
_NEEDLE_OVERHEAD = 24  # tokens, by which the fact and the question may exceed the story's instruction
_NEAR_THE_CONTEXT = 0.65  # the prompt takes at least 74% of the context, even when room is left for thinking


async def _run(runner: "Runner") -> None:
    context, scale = runner.job.tests.long_context, await prompt_scale(runner)
    assert context
    runner.announce(f"hiding a fact in {context:,} tokens")
    asking = _ask(runner.question_runner, scale, context)
    await runner.ask("long-context", "the long-context test", asking, lambda got: _check(got[0], context), context)


def _question(words: int) -> AnySpelling:
    """The needle is a quarter of the way in: outside a sliding window, and in the part that truncation drops."""
    from preflight.probes.prompts import SENTENCE_WORDS, filler

    rng, text = random.SystemRandom(), filler(words)
    name, number = rng.choice(_NAMES), rng.randrange(10, 100)
    text.insert(words // 4 // SENTENCE_WORDS * SENTENCE_WORDS, f"The product name is {name}{number}.")
    prompt = f"{' '.join(text)}\n\nWhat is the product name in the text above?"
    return AnySpelling(prompt=prompt, expect=f"{name}{number}", spellings=(f"{name}{number}", f"{name} {number}"))


async def _ask(question_runner: "QuestionRunner", scale: "Scale", context: int) -> AsyncIterator[Answer]:
    """The prompt and the room for the reply fill 99% of the context. More room means a shorter prompt."""

    async def ask(room: int) -> Answer:
        question = _question(scale.words(int(context * 0.99) - room - _NEEDLE_OVERHEAD))
        return await question_runner.ask_once(question_runner.task(question, "long-context", room))

    most = min(question_runner.max_tokens, context // 4)
    room = min(1024 if question_runner.thinks else 128, context // 8, most)
    answer = await ask(room)
    if answer.outcome in ("undecided", "wrong") and answer.finish_reason == "length" and most > room:
        answer = await ask(most if answer.outcome == "undecided" else min(most, 4 * room))
    yield answer


def _check(answer: Answer, context: int) -> Finding:
    if answer.outcome in ("undecided", "failed"):
        return undecided("long-context", f"there is no answer for a context of {context:,} tokens", [answer])
    tokens = answer.input_tokens or 0
    place = f"a prompt of {tokens:,} tokens, for a context of {context:,}"
    if tokens < context * _NEAR_THE_CONTEXT:
        return finding("long-context", Status.FAIL, f"the server read only {place}", cause="it truncates long prompts")
    if answer.outcome == "right":
        return finding("long-context", Status.PASS, f"found the fact in {place}", required=True)
    return finding("long-context", Status.FAIL, f"did not find the fact in {place}", evidence=quote_misses([answer]))


TEST = EngineTest(
    "long-context",
    _run,
    applies=lambda job, pace: bool(job.tests.long_context),
    facts=("answers",),
    left_out=unless_reported({"long-context": "a long context"}),
)
