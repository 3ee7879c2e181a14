"""What the tests that grade answers share: the pass mark, quotes of wrong answers, and `answers-under-load`."""

import math
from collections.abc import Sequence

from preflight.core.config.slo import Tests
from preflight.core.facts.probes import Answer, MixedAnswers
from preflight.core.findings import Evidence, Finding, Status
from preflight.core.util.text import counted
from preflight.knowledge.catalogue import finding

_BUILT_IN_MARK = 0.8
_MAX_QUOTED = 5
_MORE_BUDGET = "raise tests.max_answer_tokens or tests.request_timeout_s, or start the engine with less thinking"


def pass_mark(tests: Tests) -> float:
    return tests.pass_mark or (1.0 if tests.answers else _BUILT_IN_MARK)


def needed(questions: int, mark: float) -> int:
    return math.ceil(round(questions * mark, 6))


def check_mixed(mixed: MixedAnswers | None, where: str, *, mark: float) -> Finding:
    """Each round must reach the pass mark by itself, so that a long soak cannot average away a bad minute."""
    rule = "answers-under-load"
    if mixed is None:
        message = f"no question was asked {where}, since none was answered rightly alone"
        return finding(rule, Status.SKIPPED, message)
    message = f"{mixed.right} of {counted(mixed.asked, 'answer')} right {where}"
    if mixed.first_wrong:
        tolerated = mixed.questions - mixed.most_wrong_in_a_round >= needed(mixed.questions, mark)
        status = Status.WARN if tolerated else Status.FAIL
        message += "; each was right when asked alone"
        return finding(rule, status, message, required=True, evidence=quote_misses([mixed.first_wrong]))
    if mixed.right < mixed.asked:
        status = Status.UNKNOWN if mixed.right < needed(mixed.asked, mark) else Status.WARN
        message += "; the other requests failed or ran out of budget"
        return finding(rule, status, message, required=True, fix=f"clear any failed requests, or {_MORE_BUDGET}")
    return finding(rule, Status.PASS, message, required=True)


def count_of(answers: Sequence[Answer], *outcomes: str) -> int:
    return sum(answer.outcome in outcomes for answer in answers)


def undecided(rule: str, message: str, answers: Sequence[Answer]) -> Finding:
    fix = "run without --quick"
    if count_of(answers, "undecided", "failed"):
        fix = _MORE_BUDGET if count_of(answers, "undecided") else "clear the failed requests, and run again"
    return finding(rule, Status.UNKNOWN, message, required=True, fix=fix, evidence=quote_misses(answers))


def quote_misses(answers: Sequence[Answer]) -> list[Evidence]:
    return [
        Evidence(source="replies", text=f'{answer.prompt[-120:]} -> "{answer.reply[:160]}": {answer.problem}')
        for answer in answers
        if answer.outcome != "right"
    ][:_MAX_QUOTED]
