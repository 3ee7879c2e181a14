"""The tests that ask one thing at a time: questions, a long decode, tool calls and a needle."""

import json
import re
from collections.abc import AsyncIterator, Sequence
from functools import partial

from preflight.checks.serving.answers import needed
from preflight.core.config.slo import Question
from preflight.core.facts.probes import Answer
from preflight.core.util.matching import contains
from preflight.core.util.text import joined
from preflight.probes.client.requests import Request
from preflight.probes.client.stream import Reply
from preflight.probes.prompts import Scale, needle_prompt, new_needle, story_prompt
from preflight.probes.questions import QuestionRunner, Task, counting_task, question_task


class _BuiltInQuestion(Question):
    """Any of its spellings is right. `expect` or `regex` only names it in reports, by which `compare` pairs it."""

    spellings: tuple[str, ...]

    def accepts(self, answer: str) -> bool:
        return any(contains(answer, spelling) for spelling in self.spellings)

    @property
    def miss(self) -> str:
        return "it lacks " + joined([f'"{spelling}"' for spelling in self.spellings], "or")


def _built_in(prompt: str, answer: str) -> Question:
    """`answer` has a | between its spellings, and a dot for a hyphen or a space."""
    spellings = dict.fromkeys(word.replace(".", gap) for word in answer.split("|") for gap in "- ")
    return _BuiltInQuestion(prompt=f"{prompt} Answer briefly.", regex=rf"\b(?:{answer})\b", spellings=tuple(spellings))


# No prompt holds its own answer, so an echo cannot pass.
BUILT_IN = [
    _built_in(prompt, answer)
    for prompt, answer in [
        ("What is the capital of France?", "Paris"),
        ("What is the opposite of hot?", "cold"),
        ("Which planet do we live on?", "Earth"),
        ("What is the capital of Japan?", "Tokyo"),
        ("Who wrote Romeo and Juliet?", "Shakespeare"),
        ("What is the largest planet in the solar system?", "Jupiter"),
        ("Which day of the week comes after Monday?", "Tuesday"),
        ("What is the largest ocean?", "Pacific"),
        ("What is 12 + 30?", "42|forty.two"),
        ("How many days are in a week?", "7|seven"),
    ]
]
_COSTLY_MISSES = 3

_DECODE_TOKENS = 64

_CITIES = {"Paris": "celsius", "Chicago": "fahrenheit", "Tokyo": "celsius", "Boston": "fahrenheit"}
_TOOL = {
    "type": "function",
    "function": {
        "name": "get_weather",
        "description": "Get the current weather in a city.",
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string"}, "unit": {"type": "string", "enum": ["celsius", "fahrenheit"]}},
            "required": ["city", "unit"],
        },
    },
}
_NEEDLE_OVERHEAD = 24  # tokens, by which the fact and the question may exceed the story's instruction


async def ask_questions(asker: QuestionRunner, questions: Sequence[Question], mark: float) -> AsyncIterator[Answer]:
    """Gives up on a model that keeps failing or filling its budget, once the mark is out of reach."""
    misses = costly = 0
    for number, question in enumerate(questions, 1):
        asker.prober.progress(f"question {number} of {len(questions)}")
        answer = await asker.ask(question_task(question, asker.budget()))
        yield answer
        if answer.outcome != "right":
            misses += 1
            costly += answer.finish_reason != "stop"
        if costly >= _COSTLY_MISSES and len(questions) - misses < needed(len(questions), mark):
            return


async def ask_decode(asker: QuestionRunner) -> AsyncIterator[Answer]:
    """Greedy and sampled, since the two verify a draft with different kernels."""
    budget = min(_DECODE_TOKENS, asker.budget())
    yield await asker.ask_once(counting_task(asker))
    sampled = Request(story_prompt(0), budget, forced=True, sampled=True)
    yield await asker.ask_once(Task("decode", sampled, None, lambda *_: None))


async def ask_tools(asker: QuestionRunner) -> AsyncIterator[Answer]:
    """Several calls, since a parser that speculative decoding upsets still gets some through."""
    for city, unit in _CITIES.items():
        request = Request(f"Use the tool to get the weather in {city}, in {unit}.", asker.budget(), tool=_TOOL)
        expect = f"get_weather({json.dumps({'city': city, 'unit': unit})})"
        answer = await asker.ask(Task("tool-call", request, expect, partial(_wrong_call, city, unit)))
        yield answer
        if answer.outcome not in ("right", "wrong"):
            return


def _wrong_call(city: str, unit: str, _: str, reply: Reply) -> str | None:
    if not reply.tool_calls:
        return "it made no tool call"
    for call in reply.tool_calls.values():
        if call.name != "get_weather":
            return f"it called '{call.name}', which was not offered"
        try:
            arguments = json.loads(call.arguments)
        except (ValueError, RecursionError):
            return f"its arguments are not JSON: {call.arguments}"
        named = arguments.get("city") if isinstance(arguments, dict) else None
        if not isinstance(named, str) or not contains(named, city) or arguments != {"city": named, "unit": unit}:
            return f"its arguments are wrong: {call.arguments}"
    return None


async def ask_needle(asker: QuestionRunner, scale: Scale, context: int) -> AsyncIterator[Answer]:
    """The prompt and the room for the reply fill 99% of the context. More room means a shorter prompt."""

    async def ask(room: int) -> Answer:
        needle = new_needle()
        words = scale.words(int(context * 0.99) - room - _NEEDLE_OVERHEAD)
        spellings = (needle, re.sub(r"(\d+)", r" \1", needle))  # a model may write mango42 as Mango 42
        question = _BuiltInQuestion(prompt=needle_prompt(words, needle), expect=needle, spellings=spellings)
        return await asker.ask_once(question_task(question, room, "long-context"))

    most = min(asker.most_tokens, context // 4)
    room = min(1024 if asker.thinks else 128, context // 8, most)
    answer = await ask(room)
    if answer.outcome in ("undecided", "wrong") and answer.finish_reason == "length" and most > room:
        answer = await ask(most if answer.outcome == "undecided" else min(most, 4 * room))
    yield answer
