"""The test `structured-output`: every reply under a JSON schema is valid, with thinking and in a batch too."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from pydantic_core import from_json

from preflight.checks.serving import garbage, untested
from preflight.checks.serving.json_schema import (
    BOOLEAN,
    INTEGER,
    STRING,
    Schema,
    object_of,
    one_of,
    parse,
    response_format,
    violations,
)
from preflight.core.findings import Finding, Status
from preflight.knowledge.catalogue import finding
from preflight.probes.definition import EngineTest
from preflight.probes.features import NEEDS_CHAT, RAN_OUT, FeatureRun, cut_short, having, quoted, run_feature

if TYPE_CHECKING:
    from preflight.probes.client.stream import Reply
    from preflight.probes.questions import Result, Task

_RULE = "structured-output"
_SINGLY, _BATCH, _QUICK_BATCH, _LARGEST_BATCH = 2, 24, 6, 64
_ENOUGH = 20  # replies; without thinking they are short enough for any server
_ANSWER_TOKENS = 160
_NAMES = ("Anna", "Boris", "Clara", "David", "Elena", "Felix", "Grace")
_TOWNS = ("Lisbon", "Oslo", "Vienna", "Dublin", "Prague")
# No prompt names a key, so only a server that applies the schema can get one right. A batch mixes the three grammars.
_SCHEMAS = (
    object_of(given_name=STRING, age=INTEGER, adult=BOOLEAN),
    object_of(home_town=one_of(*_TOWNS), person=object_of(age=INTEGER)),
    object_of(towns_named={"type": "array", "items": one_of(*_TOWNS), "maxItems": 2}, age=INTEGER),
)
# Templates know one name or the other. TensorRT-LLM refuses a name that the template does not use.
_THINKING_SWITCHES = ({"enable_thinking": True, "thinking": True}, {"enable_thinking": True}, {"thinking": True})


def _task(run: FeatureRun, number: int, switch: Mapping[str, bool] | None = None) -> "Task":
    from preflight.probes.client.requests import Request
    from preflight.probes.questions import Task

    schema, name, town = _SCHEMAS[number % len(_SCHEMAS)], _NAMES[number % len(_NAMES)], _TOWNS[number % len(_TOWNS)]
    request = Request(
        f"{name} is {20 + number} years old and lives in {town}. Give these facts as JSON.",
        run.max_tokens(_ANSWER_TOKENS, thinking=bool(switch)),
        sampled=number % 4 >= 2,
        response_format=response_format(schema),
        extra={"chat_template_kwargs": switch} if switch else {},
    )
    return Task(_RULE, request, "JSON of the schema", partial(_invalid, schema), inspect=partial(_inspect, schema))


async def _test(run: FeatureRun) -> list[Finding]:
    offer, quick = run.runner.offer, run.runner.pace.quick
    if not run.has_chat or offer.structured_output is False:
        return [untested.not_offered(_RULE, "the server has no grammar backend" if run.has_chat else NEEDS_CHAT)]
    first = await run.ask(replace(_task(run, 0), may_be_refused=True))
    if first.refused:
        why = f"the server refuses a JSON schema ({first.answer.problem})"
        return [finding(_RULE, Status.WARN, why) if offer.structured_output else untested.not_offered(_RULE, why)]
    switch = None
    for candidate in _THINKING_SWITCHES:
        if not (await run.ask(replace(_task(run, 1, candidate), may_be_refused=True))).refused:
            switch = candidate
            break
    singly = list(run.results)
    size = _QUICK_BATCH if quick else max(_BATCH, min(run.runner.slots, _LARGEST_BATCH))
    tasks = [_task(run, number, switch if number % 2 else None) for number in range(_SINGLY, _SINGLY + size)]
    hurried = quick or run.runner.job.tests.time_budget_s or run.runner.question_runner.thinks
    batch = await run.ask_all(tasks, least=_SINGLY if hurried else _ENOUGH - _SINGLY)
    if len(thought := [result for result in run.results if result.thinking]) in range(1, size * 3 // 4):
        more = range(_SINGLY + size, _SINGLY + size + size * 3 // 4 - len(thought))
        batch += await run.ask_all([_task(run, number, switch) for number in more], least=0)
    found = [_check(singly, batch, min(size, run.runner.slots), offered=offer.structured_output, capable=run.capable)]
    if _is_ignored(run.results) and found[0].status is Status.WARN:
        found.append(untested.not_offered(_RULE, "the server ignores a JSON schema"))
    elif offer.thinking and not thought:
        found.append(untested.not_offered(_RULE, "the model did not think under a schema", part="with thinking"))
    return found


def _invalid(schema: Schema, text: str, _: object = None) -> str | None:
    try:
        return next(violations(parse(text), schema), None)
    except ValueError as error:
        return f"it is not JSON ({error})" if text.strip() else "its content is empty"


def _inspect(schema: Schema, _: str, text: str, reply: "Reply") -> str | None:
    """A reply that our limit cut need only be the start of a JSON object."""
    if reply.finish_reason != "length":
        return _invalid(schema, text)
    try:
        if not text.strip() or isinstance(from_json(text, allow_partial=True), dict):
            return garbage.token_zero(text)  # which a grammar allows within a string
    except ValueError:
        pass
    return "it is not the start of a JSON object"


def _is_ignored(results: Sequence["Result"]) -> bool:
    """Prose, or JSON with other keys. Garbage is no sign that the schema was dropped."""
    texts = [result.thinking + result.text for result in results]
    followed = any(f'"{schema["required"][0]}"' in text for text in texts for schema in _SCHEMAS)
    return not followed and any(text.strip() for text in texts) and not any(map(garbage.token_zero, texts))


def _check(
    singly: Sequence["Result"], batch: Sequence["Result"], width: int, *, offered: bool | None, capable: bool
) -> Finding:
    results = [*singly, *batch]
    judged, invalid = having(results, "right", "broken"), having(results, "broken")
    endless = having(results, "wrong") if capable and len(having(results, "wrong")) > 1 else []
    if not judged and not endless:
        return untested.too_weak(_RULE, "no reply ended within its token limit", evidence=quoted(results))
    if _is_ignored(results):
        message = f"the server takes a JSON schema and ignores it: 0 of {len(judged)} replies follow it"
        fix = "start the engine with a grammar backend, or skip this test if no client sends a schema"
        return finding(_RULE, Status.FAIL if offered else Status.WARN, message, fix=fix, evidence=quoted(invalid))
    parts = {f"in a batch of {width}": batch if width > 1 else [], "with thinking": [r for r in results if r.thinking]}
    message = _valid(judged, "replies valid")
    message += "".join(f"; {_valid(part, name)}" for name, part in parts.items() if having(part, "right", "broken"))
    if cut := having(results, "wrong", "undecided"):
        message += f"; {len(cut)} more {RAN_OUT}"
    status = Status.FAIL if invalid else Status.WARN if endless else Status.PASS
    return finding(_RULE, status, message, required=True, evidence=quoted([*invalid, *endless]))


def _valid(results: Sequence["Result"], words: str) -> str:
    return f"{len(having(results, 'right'))} of {len(having(results, 'right', 'broken'))} {words}"


TEST = EngineTest(
    _RULE,
    lambda runner: run_feature(runner, _RULE, "the replies under a JSON schema", _test),
    sizes=lambda tests, quick: {"JSON replies": _SINGLY + (_QUICK_BATCH if quick else _BATCH)},
    facts=("answers",),
    limits=cut_short(_RULE),
)
