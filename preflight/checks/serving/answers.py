"""Judges the answers: to questions, alone and under load, to the needle, and to the offer of a tool."""

import math
from collections.abc import Sequence

from preflight.core.config.slo import Tests
from preflight.core.facts.probes import Answer, MixedAnswers
from preflight.core.findings import Evidence, Finding, Status
from preflight.core.util.text import counted
from preflight.knowledge.catalogue import finding

_BUILT_IN_MARK = 0.8
_MOST_SHOWN = 5
_NEAR_THE_CONTEXT = 0.65  # the prompt aims at 74% or more, by the room that thinking needs
_MORE_BUDGET = "raise tests.max_answer_tokens or tests.request_timeout_s, or start the engine with less thinking"


def pass_mark(tests: Tests) -> float:
    return tests.pass_mark or (1.0 if tests.answers else _BUILT_IN_MARK)


def needed(questions: int, mark: float) -> int:
    return math.ceil(round(questions * mark, 6))


def check_answers(answers: Sequence[Answer], *, total: int, mark: float) -> Finding:
    """`total` also counts questions that were not asked, which could have gone either way."""
    right, wrong, least = _count(answers, "right"), _count(answers, "wrong", "broken"), needed(total, mark)
    message = f"{right} of {counted(total, 'answer')} right; the pass mark is {least}"
    if len(answers) < total:
        message += f"; {total - len(answers)} not asked"
    if right >= least:
        return finding("answers", Status.PASS, message, required=True, evidence=_misses(answers))
    if total - wrong < least:
        return finding("answers", Status.FAIL, message, evidence=_misses(answers))
    return _undecided("answers", message, answers)


def check_decode(answers: Sequence[Answer], *, logprobs: bool) -> Finding:
    if _count(answers, "broken"):
        return finding("decode", Status.FAIL, "a long reply is not sound text", evidence=_misses(answers))
    if _count(answers, "failed"):
        return _undecided("decode", "a long reply did not arrive", answers)
    greedy, sampled = (answer.output_tokens for answer in answers)
    message = f"decoded {greedy or 'some'} tokens greedily and {sampled} with sampling"
    if not logprobs:
        message += "; the server gives no log-probabilities, so they were not checked for NaN"
    return finding("decode", Status.PASS, message, required=True)


def check_tool_calls(answers: Sequence[Answer]) -> Finding:
    message = f"{_count(answers, 'right')} of {counted(len(answers), 'tool call')} valid"
    if _count(answers, "wrong", "broken"):
        return finding("tool-call", Status.FAIL, message, expected=answers[0].expect, evidence=_misses(answers))
    if _count(answers, "right") < len(answers):
        return _undecided("tool-call", message, answers)
    return finding("tool-call", Status.PASS, message, required=True)


def check_needle(answer: Answer, context: int) -> Finding:
    if answer.outcome in ("undecided", "failed"):
        return _undecided("long-context", f"there is no answer for a context of {context:,} tokens", [answer])
    tokens = answer.input_tokens or 0
    place = f"a prompt of {tokens:,} tokens, for a context of {context:,}"
    if tokens < context * _NEAR_THE_CONTEXT:
        return finding("long-context", Status.FAIL, f"the server read only {place}", cause="it truncates long prompts")
    if answer.outcome == "right":
        return finding("long-context", Status.PASS, f"found the fact in {place}", required=True)
    return finding("long-context", Status.FAIL, f"did not find the fact in {place}", evidence=_misses([answer]))


def check_mixed(mixed: MixedAnswers | None, where: str, *, mark: float) -> Finding:
    """Each round must reach the pass mark by itself, so that good hours do not hide a bad minute."""
    rule = "answers-under-load"
    if mixed is None:
        message = f"no question was asked {where}, since none was answered rightly alone"
        return finding(rule, Status.SKIPPED, message)
    message = f"{mixed.right} of {counted(mixed.asked, 'answer')} right {where}"
    if mixed.first_wrong:
        tolerated = mixed.questions - mixed.most_wrong_in_a_round >= needed(mixed.questions, mark)
        status = Status.WARN if tolerated else Status.FAIL
        message += "; each was right when asked alone"
        return finding(rule, status, message, required=True, evidence=_misses([mixed.first_wrong]))
    if mixed.right < mixed.asked:
        status = Status.UNKNOWN if mixed.right < needed(mixed.asked, mark) else Status.WARN
        message += "; the other requests failed or ran out of budget"
        return finding(rule, status, message, required=True, fix=f"clear any failed requests, or {_MORE_BUDGET}")
    return finding(rule, Status.PASS, message, required=True)


def _count(answers: Sequence[Answer], *outcomes: str) -> int:
    return sum(answer.outcome in outcomes for answer in answers)


def _undecided(rule: str, message: str, answers: Sequence[Answer]) -> Finding:
    fix = "run without --quick"
    if _count(answers, "undecided", "failed"):
        fix = _MORE_BUDGET if _count(answers, "undecided") else "clear the failed requests, and run again"
    return finding(rule, Status.UNKNOWN, message, required=True, fix=fix, evidence=_misses(answers))


def _misses(answers: Sequence[Answer]) -> list[Evidence]:
    return [
        Evidence(source="replies", text=f'{answer.prompt[-120:]} -> "{answer.reply[:160]}": {answer.problem}')
        for answer in answers
        if answer.outcome != "right"
    ][:_MOST_SHOWN]
