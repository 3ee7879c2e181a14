"""What is wrong with a run, and whether a trial shows the same fault."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from preflight.checks.serving.untested import NOT_OFFERED
from preflight.core.facts.remedy import Result, Trial
from preflight.core.findings import Finding, Status
from preflight.core.report import Facts, Report
from preflight.knowledge.remedies import symptoms

CONSEQUENCES = ("engine-start", "engine-died", "request-failed")  # another finding may name their cause
FALLBACK = "weight-only-fallback"
_TOLD_APART_BY_TEXT = ("engine-start", "engine-crash", "bad-argument", "flag-refused", "flag-missing", "rehearsal")
_OF_A_PARTIAL_RUN = ("only", "not-run", "quick")
_FEATURES = {  # of an offer, by the test that shows each
    "prefix-cache": "prefix_caching",
    "tool-call": "tools",
    "markup-leak": "thinking",
    "structured-output": "structured_output",
    "images": "images",
    "speculation": "speculation",
}
_MOST_ROUNDS = 40
_TELLING_TESTS = 2  # if more tests fail, the fault is not about any one of them


def failures_in(findings: Iterable[Finding]) -> list[Finding]:
    return [found for found in findings if found.status is Status.FAIL and found.rule not in _OF_A_PARTIAL_RUN]


def of_kind(symptom: str, findings: Iterable[Finding]) -> list[Finding]:
    return [found for found in findings if symptoms().covers([symptom], [found.rule])]


def machine_faults(run: Report) -> list[Finding]:
    return of_kind("machine", failures_in(run.findings))


def machine_warnings(run: Report) -> list[Finding]:
    """Those about its GPUs that may explain its failure: a narrow link if it was only slow, say."""
    failures = failures_in(run.findings)
    warnings = [found for found in on_own_gpus(run) if found.status is Status.WARN]
    if failures and of_kind("slow", failures) == failures:
        return of_kind("brakes", warnings)
    return of_kind("gpu-processes", warnings) if symptoms().covers(("memory", "room"), _rules(failures)) else []


def on_own_gpus(run: Report) -> list[Finding]:
    """A run checks the whole machine. These are its findings without those about GPUs that it did not use."""
    used, about_gpus = {gpu.index for gpu in run.facts.gpus or ()}, of_kind("machine", run.findings)
    return [found for found in run.findings if found not in about_gpus or used & gpus_named([found])]


def gpus_named(findings: Iterable[Finding]) -> set[int]:
    named = r"\bGPUs? (\d+(?:(?:, | and )\d+)*)\b(?! s\b)"  # not "lost the GPU 1 s into the run"
    lists = (each for found in findings for each in re.findall(named, found.message))
    return {int(index) for listed in lists for index in re.findall(r"\d+", listed)}


def complaint(run: Report) -> str:
    """What the engine, or a check before its start, said about its options."""
    refusals = of_kind("refusal", failures_in(run.findings))
    return "\n".join(text for found in refusals for text in (found.message, *(item.text for item in found.evidence)))


def forcing_flags(run: Report) -> str:
    """Those that a fallback's finding gives as its cause, such as `--moe_backend` for "moe_backend=marlin"."""
    causes = " ".join(found.cause or "" for found in of_kind("fallback", failures_in(run.findings)))
    return " ".join(f"--{name} {name}" for name in re.findall(r"(\w+)=", causes))


@dataclass(frozen=True)
class Fault:
    """The failures of one run."""

    run: Report

    @property
    def failures(self) -> list[Finding]:
        return failures_in(self.run.findings)

    @property
    def seen(self) -> set[str]:
        """Its rules and tests. A start that ran out of memory, say, does not count as a crash too."""
        causes = [found for found in self.failures if found.rule not in CONSEQUENCES]
        first = [found for found in self.failures if found.test in (None, *self.tests)]
        named = _rules(first)
        if len(self.tests) <= _TELLING_TESTS:
            named |= {found.test for found in first if found.test}
        return named - {"engine-start"} if causes and not symptoms().covers(["crash"], _rules(causes)) else named

    @property
    def served(self) -> bool:
        return self.run.facts.engine is not None

    @property
    def tests(self) -> tuple[str, ...]:
        """The tests that show it. Empty where it may take all of them."""
        tests = tuple(dict.fromkeys(found.test for found in self.failures if found.test))
        if "answers" in tests:  # every other test begins with it
            return ("answers",)
        return tests or (() if "engine-died" in _rules(self.failures) else ("answers",))

    @property
    def is_repeatable(self) -> bool:
        """Whether requests bring it on. Others, such as a failed start or a fallback, come once in a start."""
        return any(found.test or found.rule == "engine-died" for found in self.failures)

    @property
    def is_certain(self) -> bool:
        """Whether the flags alone decide it, so that it comes in every start."""
        causes = [found for found in self.failures if found.rule not in CONSEQUENCES]
        if "rehearsal" in _rules(causes):  # the others only quote the traceback of its refusal
            return True
        return bool(causes) and all(symptoms().covers(("refusal", "fallback"), [found.rule]) for found in causes)

    def shows_in(self, findings: Iterable[Finding]) -> bool:
        ours, theirs = self.failures, failures_in(findings)
        if not self.served:
            return not _start_keys(ours).isdisjoint(_start_keys(theirs))
        causes = [{found.rule for found in each if not found.test} - {*CONSEQUENCES} for each in (ours, theirs)]
        if all(causes) and causes[0].isdisjoint(causes[1]):  # such as two crashes with different causes in the log
            return False
        return not _keys(ours).isdisjoint(_keys(theirs))

    def judge(self, findings: Sequence[Finding], facts: Facts, given_up: Collection[str]) -> Result:
        """`findings` are of the start and of `tests`. `given_up` are tests whose loss is a change's stated price."""
        if self.shows_in(findings) and (facts.engine or not self.served):
            return "same fault"
        if not facts.engine:
            return "other fault"
        if not self.served:
            return "passed"
        failed = {found.test for found in failures_in(findings)}
        tests = [test for test in self.tests if test not in given_up]
        if not failed.isdisjoint((*self.tests, "answers")):
            return "other fault"
        hidden = any(self._hides(test, findings, facts) for test in tests)
        return "hidden" if hidden or self.new_doubts(findings) else "passed"

    def new_doubts(self, findings: Iterable[Finding]) -> list[Finding]:
        """Required checks that can no longer be made, such as that of the kernels, or a test that passed before."""
        before = {found.rule for found in self.run.findings if found.blocks and found.status is Status.UNKNOWN}
        doubts = (found for found in findings if found.blocks and found.status is Status.UNKNOWN)
        new = (found for found in doubts if found.rule not in (*before, *_OF_A_PARTIAL_RUN))
        return [found for found in new if not found.test or self.brought([found])]

    def brought(self, failures: Iterable[Finding]) -> bool:
        """Whether any of these failures is of a check that this run passed."""
        passed = {found.rule for found in self.run.findings if found.status is Status.PASS} - {"engine-start"}
        return any(found.rule in passed or found.test in passed for found in failures)

    def _hides(self, test: str, findings: Sequence[Finding], facts: Facts) -> bool:
        """Whether the trial got past this test only because less was tested."""
        lengths = [each.offer and each.offer.context_tokens for each in (self.run.facts, facts)]
        if test == "long-context" and lengths[0] and lengths[1] and lengths[1] < lengths[0]:
            return True
        own = [found for found in findings if found.test == test]
        # A server that is down also fails the tests of features that it never offered.
        unanswered = {found.test for found in self.failures if found.rule == "request-failed"}
        was_down = "engine-died" in _rules(self.failures) or len(unanswered) > 1
        if own and was_down and test in unanswered and _FEATURES.get(test) not in lost_features(self.run.facts, facts):
            return False
        skipped = [found for found in own if found.status is Status.SKIPPED]
        failed_parts = {(found.rule, found.component) for found in self.failures}
        if any((found.rule, found.component) in failed_parts for found in skipped):
            return True
        tested = any(found.status in (Status.PASS, Status.WARN, Status.WAIVED) for found in own)
        return not own or (not tested and any(found.cause == NOT_OFFERED or found.blocks for found in own))


def lost_features(before: Facts, after: Facts) -> list[str]:
    offered = (feature for feature in _FEATURES.values() if getattr(before.offer, feature, None))
    return [feature for feature in offered if getattr(after.offer, feature, None) is False]


def rounds_needed(showings: Sequence[Trial], *, final: bool) -> int:
    """How often the tests must pass in one start, given the trials that showed the fault.

    A wrong pass during the search only costs starts. The `final` one allows for a fault that is rarer than it seemed.
    """
    repeated = [trial for trial in showings if trial.rounds > 1]
    if len(repeated) > 1 and all(trial.failed_rounds == (1,) for trial in showings):
        return 2  # it comes once after each start
    failed, rounds = sum(len(trial.failed_rounds) for trial in showings), sum(trial.rounds for trial in showings)
    rate, luck = (failed / (rounds + 3), 0.01) if final else (failed / (rounds + 1), 0.05)
    return min(passes_needed(rate, luck), _MOST_ROUNDS) if failed else 1


def passes_needed(rate: float, luck: float) -> int:
    """A fault that comes at this rate stays away so many times in a row with a chance of at most `luck`."""
    return math.ceil(math.log(luck) / math.log(1 - rate))


def _rules(findings: Iterable[Finding]) -> set[str]:
    return {found.rule for found in findings}


def _keys(failures: Iterable[Finding]) -> set[tuple[str, str | None]]:
    return {(found.rule, found.test) for found in failures}


def _start_keys(failures: Sequence[Finding]) -> set[tuple[str, str]]:
    """The cause of a failed start: its rule, or its words where the rule covers many causes."""
    causes = [found for found in failures if found.rule not in CONSEQUENCES] or failures

    def words(found: Finding) -> str:
        hung = "was not ready" in found.message  # its last line may be any
        text = "" if hung else found.evidence[-1].text if found.evidence else found.message
        return re.sub(r"0x[0-9a-f]+|\d+", "", text)

    return {(found.rule, words(found) if found.rule in _TOLD_APART_BY_TEXT else "") for found in causes}
