"""The test `tool-call`: calls are well formed, with one tool and with thirty, and a tool's result reaches the model."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from preflight.checks.serving import garbage, markup, untested
from preflight.checks.serving.answers import undecided
from preflight.checks.serving.json_schema import INTEGER, STRING, Schema, object_of, one_of, parse, violations
from preflight.core.findings import Finding, Status
from preflight.core.util.matching import contains
from preflight.core.util.text import counted
from preflight.knowledge.catalogue import finding
from preflight.probes.definition import EngineTest
from preflight.probes.features import NEEDS_CHAT, FeatureRun, cut_short, having, quoted, run_feature

if TYPE_CHECKING:
    from preflight.probes.client.stream import Reply
    from preflight.probes.questions import Result, Task

_RULE = "tool-call"
# 21 calls of each kind miss a fault in one call of five less than once in a hundred runs.
_CITIES = (
    *("Paris", "Chicago", "Tokyo", "Boston", "Madrid", "Denver", "Berlin", "Seattle", "Cairo", "Dallas", "Sydney"),
    *("Miami", "London", "Houston", "Nairobi", "Atlanta", "Toronto", "Phoenix", "Lima", "Detroit", "Oslo"),
)
_UNITS = ("celsius", "fahrenheit")
_FIRST_CALLS = 4  # which show whether the model calls tools at all; --quick makes no more
_TOOL_COUNTS = (30, 15, 7)  # the later ones are for a small context
_RESULT_TURNS = 2
_ANSWER_TOKENS = 256
_CAPABLE, _COLLAPSED = 0.9, 0.25  # shares of right calls


def _tool(name: str, description: str, parameters: Schema) -> dict[str, Any]:
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


_WEATHER = _tool("get_weather", "Get the current weather in a city.", object_of(city=STRING, unit=one_of(*_UNITS)))
_OTHERS = [
    _tool(f"{verb}_{thing}", f"{verb.title()} one {thing}.", object_of(**{f"{thing}_id": INTEGER, key: STRING}))
    for thing in ("invoice", "ticket", "order", "contact", "document", "meeting")
    for verb, key in {"get": "field", "rename": "name", "share": "email", "tag": "label", "delete": "reason"}.items()
]


def _call(run: FeatureRun, number: int, tools: int = 1) -> "Task":
    from preflight.probes.client.requests import Request
    from preflight.probes.questions import Task

    city, unit, others = _CITIES[number], _UNITS[number % 2], _OTHERS[: tools - 1]
    request = Request(
        f"Use the tool to get the weather in {city}, in {unit}.",
        run.max_tokens(_ANSWER_TOKENS),
        tools=[*others[: tools // 2], _WEATHER, *others[tools // 2 :]],
    )
    expect = f"get_weather({json.dumps({'city': city, 'unit': unit})})"
    return Task(
        _RULE, request, expect, partial(_wrong_call, city, unit), inspect=partial(_malformed, request.max_tokens)
    )


def _result_turn(run: FeatureRun, number: int, called: "Result") -> "Task":
    """Sends the server's own call back, as an agent does, with a result that the model cannot guess."""
    task, degrees = _call(run, number), str(37 + 4 * number)
    call = next(iter(called.reply.tool_calls.values()))
    call_id = call.id or "call00001"  # Mistral's templates take exactly nine characters
    function = {"name": call.name, "arguments": call.arguments}
    result = f"The weather in {_CITIES[number]}, in {_UNITS[number % 2]}: {degrees} degrees."
    messages: list[dict[str, Any]] = [
        {"role": "user", "content": task.request.prompt},
        {"role": "assistant", "content": "", "tool_calls": [{"id": call_id, "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": call_id, "content": result},
    ]
    return replace(
        task,
        request=replace(task.request, prompt=f"(the tool's result) {result}", messages=messages),
        expect=degrees,
        grade=lambda text, _: None if degrees in text else "it does not give the tool's result",
    )


async def _test(run: FeatureRun) -> list[Finding]:
    promised, offered = run.runner.job.tests.tools, run.runner.offer.tools
    if not run.has_chat:
        return [finding(_RULE, Status.FAIL, NEEDS_CHAT) if promised else untested.not_offered(_RULE, NEEDS_CHAT)]
    # One request even where the settings say no: some engines have a model's parser built in.
    first = await run.ask(replace(_call(run, 0), may_be_refused=not promised))
    if first.refused:
        why = f"the server refuses tools ({first.answer.problem})"
        return [finding(_RULE, Status.WARN, why) if offered else untested.not_offered(_RULE, why)]
    if offered is False and not promised and not first.reply.tool_calls:
        return [untested.not_offered(_RULE, "the server has no tool parser for this model")]
    one = [first, *await run.ask_all([_call(run, n) for n in range(1, _FIRST_CALLS)], least=_FIRST_CALLS)]
    if not any(result.reply.tool_calls for result in one):
        return [_check_no_calls(one, promised=bool(promised), offered=bool(offered))]
    calls = _FIRST_CALLS if run.runner.pace.quick else len(_CITIES)
    right = [(number, result) for number, result in enumerate(one) if result.outcome == "right"]
    turns = await run.ask_all([_result_turn(run, *pair) for pair in right[:_RESULT_TURNS]], least=1)
    tools, many = await _call_among_many(run, calls)
    one += await run.ask_all([_call(run, number) for number in range(_FIRST_CALLS, calls)], least=0)
    found = [_check(one, many, turns, tools, promised=bool(promised))]
    if tools < _TOOL_COUNTS[0]:
        found.append(untested.not_offered(_RULE, "they do not fit the context", part=f"{_TOOL_COUNTS[0]} tools"))
    return found


async def _call_among_many(run: FeatureRun, calls: int) -> tuple[int, list["Result"]]:
    """How many tools fit the context, and the results."""
    for tools in _TOOL_COUNTS:
        first = await run.ask(replace(_call(run, 0, tools), may_not_fit=True))
        if first.reply.finish_reason == "length" and first.reply.output_tokens < _ANSWER_TOKENS // 2:
            run.results.remove(first)  # llama.cpp cuts the reply where the context ends
        elif not first.refused:
            return tools, [first, *await run.ask_all([_call(run, n, tools) for n in range(1, calls)], least=1)]
    return 0, []


def _malformed(limit: int, thinking: str, text: str, reply: "Reply") -> str | None:
    """What no client could use, however weak the model. A reply that our limit cut may end anywhere."""
    if reply.finish_reason == "length" or reply.output_tokens >= limit:  # some servers say tool_calls even then
        return None if reply.tool_calls else garbage.in_answer(text, "", prompt="", cut=True, may_loop=True)
    for call in reply.tool_calls.values():
        if not call.name:
            return "a call has no name"
        if tag := markup.of_tools(call.name + call.arguments) or markup.of_thinking(call.name + call.arguments):
            return f"a call holds the markup {tag}"
        try:
            if not isinstance(parse(call.arguments), dict):
                return f"its arguments are not a JSON object: {call.arguments}"
        except ValueError:
            return f"its arguments are not JSON: {call.arguments}"
    if tag := markup.of_tools(text):
        return f"its content holds the markup {tag}"
    if not reply.tool_calls and reply.finish_reason == "tool_calls":
        return "its finish reason is tool_calls, but it holds no call"
    if not reply.tool_calls and not text.strip():
        return "the call is inside the thinking" if markup.of_tools(thinking) else "it has neither a call nor text"
    return garbage.in_answer(text, "", prompt="", cut=False, may_loop=True)


def _wrong_call(city: str, unit: str, _: str, reply: "Reply") -> str | None:
    if not reply.tool_calls:
        return "it made no tool call"
    for call in reply.tool_calls.values():
        if call.name != "get_weather":
            offered = any(call.name == tool["function"]["name"] for tool in _OTHERS)
            return f"it called '{call.name}'" + ("" if offered else ", which was not offered")
        try:
            arguments = parse(call.arguments)
        except ValueError:
            return f"its arguments are not JSON: {call.arguments}"
        named = arguments.get("city") if isinstance(arguments, dict) else None
        if not isinstance(named, str) or not contains(named, city) or arguments != {"city": named, "unit": unit}:
            return f"its arguments are wrong: {call.arguments}"
    return None


def _check_no_calls(results: Sequence["Result"], *, promised: bool, offered: bool) -> Finding:
    message, evidence = f"0 of {counted(len(results), 'tool call')} valid", quoted(results)
    if promised and not having(results, "wrong", "broken"):
        return undecided(_RULE, message, [result.answer for result in results])
    unparsed = [result for result in results if markup.of_tools(result.text) or _is_call_as_text(result.text)]
    if unparsed:
        message += ": the model writes calls, and the server passes them on as text"
    if promised or (offered and having(results, "broken")):
        return finding(_RULE, Status.FAIL, message, evidence=evidence)
    if unparsed or having(results, "broken"):
        return finding(_RULE, Status.WARN, message, evidence=evidence)
    return untested.too_weak(_RULE, f"it made no call in {len(results)} requests with one tool", evidence=evidence)


def _is_call_as_text(text: str) -> bool:
    return '"get_weather"' in text or "get_weather(" in text


def _check(
    one: Sequence["Result"], many: Sequence["Result"], turns: Sequence["Result"], tools: int, *, promised: bool
) -> Finding:
    """The calls with one tool are the control for the others."""
    results = [*one, *many, *turns]
    parts = {"tool calls valid with one tool": one, f"with {tools} tools": many, "results used": turns}
    message = "; ".join(f"{len(having(part, 'right'))} of {len(part)} {name}" for name, part in parts.items() if part)
    broken, wrong = having(results, "broken"), having(results, "wrong")
    decided = having(many, "right", "wrong")
    collapsed = len(decided) >= _FIRST_CALLS and _share(one) >= _CAPABLE and _share(decided) <= _COLLAPSED
    if broken or collapsed or (promised and having(one, "wrong")):
        return finding(_RULE, Status.FAIL, message, expected=one[0].answer.expect, evidence=quoted([*broken, *wrong]))
    if promised and not having(one, "right"):
        return undecided(_RULE, message, [result.answer for result in results])
    if _share(one) < 0.5:
        misfits = [result for result in decided if not _fits_a_tool(result.reply)]
        if len(misfits) > 1 and all(_fits_a_tool(result.reply) for result in having(one, "right", "wrong")):
            message += f"; every call with one tool fits its schema, but {len(misfits)} with {tools} tools fit none"
            return finding(_RULE, Status.WARN, message, required=True, evidence=quoted(misfits))
        return untested.too_weak(_RULE, f"no call was malformed, but only {message}", evidence=quoted(results))
    return finding(_RULE, Status.WARN if wrong else Status.PASS, message, required=True, evidence=quoted(results))


def _fits_a_tool(reply: "Reply") -> bool:
    """Whether a client could make the calls, be they the right ones or not."""
    schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in (_WEATHER, *_OTHERS)}
    try:
        faults = [any(violations(parse(call.arguments), schemas[call.name])) for call in reply.tool_calls.values()]
    except (KeyError, ValueError):
        return False
    return bool(faults) and not any(faults)


def _share(results: Sequence["Result"]) -> float:
    return len(having(results, "right")) / max(1, len(having(results, "right", "wrong")))


TEST = EngineTest(
    _RULE,
    lambda runner: run_feature(runner, _RULE, "the tool calls", _test),
    sizes=lambda tests, quick: {"tool calls": 2 * (_FIRST_CALLS if quick else len(_CITIES))},
    facts=("answers",),
    limits=cut_short(_RULE),
)
