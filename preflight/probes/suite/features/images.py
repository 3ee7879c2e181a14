"""The test `images`: the model names the colours of pictures that Preflight draws."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from preflight.checks.serving import garbage, untested
from preflight.core.findings import Finding, Status
from preflight.knowledge.catalogue import finding
from preflight.probes.definition import EngineTest
from preflight.probes.features import NEEDS_CHAT, FeatureRun, cut_short, having, quoted, run_feature
from preflight.probes.pictures import COLOURS, bands

if TYPE_CHECKING:
    from preflight.probes.client.stream import Reply
    from preflight.probes.questions import Result, Task

_RULE = "images"
_ANSWER_TOKENS = 48
_PLAIN = "What color is this image? Answer in one word."
# The same words go with each plain picture, so a cache that overlooks the picture shows too.
_SIZES = ((224, 224), (448, 336), (300, 500), (1024, 768))
_HALVES = (
    (("red", "blue"), "top"),
    (("blue", "red"), "top"),
    (("green", "yellow"), "bottom"),
    (("yellow", "green"), "bottom"),
)
_BLIND = 2  # right colours of the four; a model that guesses or keeps to one answer gets one


def _task(run: FeatureRun, question: str, colour: str, picture: tuple[str, str] | None = None) -> "Task":
    """`picture` is its description for the report, and its URL."""
    from preflight.probes.client.requests import Request
    from preflight.probes.questions import Task

    request = Request(question, run.max_tokens(_ANSWER_TOKENS))
    if picture:
        content: list[Any] = [
            {"type": "image_url", "image_url": {"url": picture[1]}},
            {"type": "text", "text": question},
        ]
        request = replace(request, prompt=f"({picture[0]}) {question}", messages=[{"role": "user", "content": content}])
    return Task(_RULE, request, colour, partial(_wrong_colour, colour), inspect=_garbage, may_not_fit=True)


async def _test(run: FeatureRun) -> list[Finding]:
    offered = run.runner.offer.images
    if not run.has_chat or offered is False:
        return [untested.not_offered(_RULE, "the model takes no images" if run.has_chat else NEEDS_CHAT)]
    tasks = [
        _task(run, _PLAIN, colour, (f"a {colour} picture, {width} x {height}", bands((colour,), width, height)))
        for colour, (width, height) in zip(COLOURS, _SIZES, strict=True)
    ]
    first = await run.ask(replace(tasks[0], may_be_refused=True))
    if first.refused:
        why = f"the server refuses an image ({first.answer.problem})"
        return [finding(_RULE, Status.WARN, why) if offered else untested.not_offered(_RULE, why)]
    plain = [first, *await run.ask_all(tasks[1:], least=len(tasks))]
    if len(having(plain, "right")) < min(_BLIND + 1, len(having(plain, "right", "wrong"))) or not having(
        plain, "right"
    ):
        described = [_task(run, f"This image is plain {colour}. {_PLAIN}", colour) for colour in COLOURS]
        controls = await run.ask_all(described, least=len(described))
        return [_check_misses(plain, controls, offered=bool(offered))]
    tasks = [
        _task(
            run,
            f"What color is the {half} half of this image? Answer in one word.",
            colours[half == "bottom"],
            (" above ".join(colours), bands(colours, 448, 448)),
        )
        for colours, half in _HALVES[: 2 if run.runner.pace.quick else None]
    ]
    return [_check(plain, await run.ask_all(tasks, least=0))]


def _colour(text: str) -> str | None:
    return named[0] if (named := re.search(rf"\b(?:{'|'.join(COLOURS)})\b", text.lower())) else None


def _wrong_colour(colour: str, text: str, _: "Reply") -> str | None:
    return None if _colour(text) == colour else f"it does not say {colour}"


def _garbage(thinking: str, text: str, reply: "Reply") -> str | None:
    broken = garbage.in_answer(text, thinking, prompt="", cut=reply.finish_reason != "stop", may_loop=True)
    if not text.strip() and reply.finish_reason == "stop":
        return broken or "its content is empty"
    return broken or garbage.salad(thinking + text) or garbage.nonsense(text)


def _right(results: Sequence["Result"], words: str) -> str:
    return f"{len(having(results, 'right'))} of {len(having(results, 'right', 'wrong', 'broken'))} {words}"


def _check(plain: Sequence["Result"], halves: Sequence["Result"]) -> Finding:
    """A small model may not know top from bottom, so the halves only warn, and only if all are wrong."""
    results = [*plain, *halves]
    message = _right(plain, "plain pictures named rightly") + (f"; {_right(halves, 'in two halves')}" if halves else "")
    doubtful = having(plain, "wrong") or (having(halves, "wrong") and not having(halves, "right"))
    status = Status.FAIL if having(results, "broken") else Status.WARN if doubtful else Status.PASS
    return finding(_RULE, status, message, required=True, evidence=quoted(results))


def _check_misses(plain: Sequence["Result"], controls: Sequence["Result"], *, offered: bool) -> Finding:
    """`controls` ask the same of a picture that is described in words."""
    message, evidence = _right(plain, "plain pictures named rightly"), quoted(plain)
    if having(plain, "broken") and not having(controls, "broken"):
        return finding(_RULE, Status.FAIL, f"{message}; replies to pictures are broken", evidence=evidence)
    if not having(plain, "wrong"):
        return untested.too_weak(_RULE, "it gave no answer about a picture", evidence=evidence)
    if max(r.reply.input_tokens for r in plain) <= max((r.reply.input_tokens for r in controls), default=0):
        why = "a picture adds no tokens to the prompt, so the server drops it"
        if not offered:
            return untested.not_offered(_RULE, why)
        return finding(_RULE, Status.FAIL, f"{message}: {why}", evidence=evidence)
    if len(having(controls, "right")) <= _BLIND:
        if all(_colour(result.text) for result in plain) and len(having(plain, "wrong")) > _BLIND:
            message += "; it names other colours, but cannot repeat one that it was told in words either"
            return finding(_RULE, Status.WARN, message, required=True, evidence=evidence)
        return untested.too_weak(_RULE, "it cannot name a colour that it was told in words", evidence=evidence)
    status = Status.FAIL if len(having(plain, "wrong")) > _BLIND else Status.WARN
    message += f", but {_right(controls, 'when described in words')}"
    return finding(_RULE, status, message, required=True, evidence=evidence)


TEST = EngineTest(
    _RULE,
    lambda runner: run_feature(runner, _RULE, "the pictures", _test),
    facts=("answers",),
    limits=cut_short(_RULE),
)
