"""Crashes, degradations and unknown warnings in an engine's log."""

from collections.abc import Sequence

from preflight.core.facts.log import LogFacts, Problem
from preflight.core.findings import Finding, Status
from preflight.core.util.args import setting_name, values_of
from preflight.core.util.text import counted
from preflight.knowledge.catalogue import finding, rules

_OWN_RULE_FIX = "See the quoted line, and the source of your signature for it."


def check_problems(log: LogFacts, *, args: Sequence[str] = ()) -> list[Finding]:
    """`args` are the engine's arguments: a degradation that they or the logged settings ask for is only noted."""
    return [_finding_for(problem, log, args) for problem in log.problems]


def check_warnings(log: LogFacts) -> list[Finding]:
    if not log.warnings:
        return []
    message = f"the log has {counted(len(log.warnings), 'warning')} that no rule knows"
    if log.more_warnings:
        message += ", and more that are not listed"
    return [finding("unrecognized-warning", Status.INFO, message, evidence=log.warnings)]


def _finding_for(problem: Problem, log: LogFacts, args: Sequence[str]) -> Finding:
    option = next((option for option in problem.asked_by if _is_given(option, log, args)), None)
    if option and problem.status is not Status.FAIL:
        message = f"{problem.message}, which follows from {option}"
        return finding(problem.rule, Status.INFO, message, fix="", evidence=problem.evidence)
    fix = problem.fix or (None if problem.rule in rules() else _OWN_RULE_FIX)
    return finding(problem.rule, problem.status, problem.message, fix=fix, evidence=problem.evidence)


def _is_given(option: str, log: LogFacts, args: Sequence[str]) -> bool:
    flag, _, value = option.partition("=")
    given = values_of(args, flag)
    if given is not None and (not value or value in given):
        return True
    return log.settings.get(setting_name(flag)) == (value or "True")
