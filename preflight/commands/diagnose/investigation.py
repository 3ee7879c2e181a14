"""Leads the search for one rejected run's remedy, and decides when a pass can be believed."""

from collections.abc import Sequence
from itertools import pairwise

from preflight.checks.diagnosis import luck
from preflight.checks.diagnosis.case import Case
from preflight.checks.diagnosis.changes import Change
from preflight.checks.diagnosis.costs import new_fallbacks
from preflight.checks.diagnosis.faults import (
    FALLBACK,
    Fault,
    complaint,
    failures_in,
    of_kind,
)
from preflight.checks.diagnosis.search import Changes, Search
from preflight.checks.diagnosis.settings import passed_over
from preflight.commands.diagnose.candidates import Candidates
from preflight.commands.diagnose.conclusion import Concluded, remedied, rule_names
from preflight.commands.diagnose.machine import Machine
from preflight.commands.diagnose.trials import WATCHED_ROUNDS, Plan, Trials
from preflight.core.facts.remedy import Trial
from preflight.core.findings import Finding
from preflight.core.runs import RunReport
from preflight.core.util.text import counted, joined
from preflight.pipeline.secrets import inherited_variables

_QUICK_STARTS = 6  # a search that needs no more ends there with a likely remedy, and any other makes sure


class _ComesAndGoes(Exception):
    """The same changes have both passed and failed, so halving by single starts cannot find the cure."""


class Investigation:
    def __init__(self, trials: Trials, original: RunReport, *, confirm: bool) -> None:
        """With `confirm`, no remedy is named until luck is ruled out."""
        self.trials, self.original, self._confirm = trials, original, confirm
        self.skipped: dict[str, str] = {}
        self.likely: Concluded | None = None  # the remedy, if a limit ends its confirmation
        self.fallback: Concluded | None = None  # the remedy, unless a better one is found
        self.so_far = ""  # what to tell if the search is stopped now
        self.machine = Machine(trials, original)
        self._partial: str | None = None
        self._candidates = Candidates(trials.job, original.facts.checkpoint, trials.options.knowledge, self.skipped)

    def conclude(self, first: Trial) -> Concluded:
        """Raises LimitReached and KeyboardInterrupt."""
        try:
            self.machine.check_faults(self.original)
            if blocking := of_kind("setup", failures_in(self.original.findings)):
                raise Concluded(
                    "setup", f"no flag cures {rule_names(blocking)}; put that right first, as its finding says"
                )
            self.machine.check_warnings()
            self._cure(Fault(self.original), (), first)
            if not (self.fallback or self._partial):
                self.machine.check_last()
            conclusion = self.fallback or Concluded("none", "no change that was tried makes this recipe pass")
        except Concluded as ended:
            conclusion = ended
        if conclusion.outcome in ("none", "intermittent"):
            job = self.trials.job
            self.skipped.update(passed_over(job.engine, inherited_variables(job, job.engine.env)))
            conclusion.summary += f"; {self._partial}" if self._partial else ""
        if self.machine.warning and conclusion.outcome != "machine":
            conclusion.summary += f". The machine may be the real cause: {self.machine.warning}"
        return conclusion

    def _cure(self, fault: Fault, base: tuple[Change, ...], first: Trial) -> None:
        """Returns if nothing cures it."""
        case = Case(fault, base, Search(list(self._candidates.for_fault(fault, base))), first)
        try:
            self._halve(case)
        except _ComesAndGoes:
            self.likely = None
            self._search_by_odds(case)

    def _halve(self, case: Case) -> None:
        search, first = case.search, case.first
        if first.rounds > 1 and len(first.failed_rounds) == 1 and first.whole:
            self._see_again(case)  # it did not come again within that start
        named = self._candidates.named(case)
        while trial := named or self._doubtful_pass(case) or search.next_trial():
            named, final = None, search.is_smallest(trial)
            suspects = counted(len(search.suspects()), "suspect") if search.suspects() else "only combinations"
            result, run = self._try(case, trial, final=final, purpose=f"{suspects} left")
            if final and result.result == "passed":
                self._weigh(case, trial, result, run, confirm=True)

    def _search_by_odds(self, case: Case) -> None:
        while (step := luck.next_trial(case.search, case.starts)) and not luck.has_ended(case.starts):
            trial, suspect = step
            self.so_far = f"the fault comes and goes ({case.frequency})"
            self.so_far += f", and the likeliest cure is: {case.text(suspect)}" if suspect else ""
            if not trial or (trial == suspect and not case.came_back and case.starts[-1] == (trial, False)):
                self._control(case)
                continue
            final = case.fault.served or trial == suspect
            result, run = self._try(case, trial, final=final, purpose=f"the fault comes and goes ({case.frequency})")
            if trial == suspect and result.result == "passed" and case.came_back and not case.may_be_luck(trial):
                self._weigh(case, trial, result, run, confirm=False)
        if not self.fallback:
            why = "has stopped coming, so no cure can be told" if step else "comes and goes, whatever is changed"
            raise Concluded("intermittent", f"{case.name} {why} ({case.frequency})")

    def _doubtful_pass(self, case: Case) -> Changes | None:
        """A pass that no single change explains is repeated, if the fault has since turned out to be rarer."""
        doubtful = (each for each in case.search.passed if case.pass_rounds[each] < case.rounds(final=False))
        return None if case.search.suspects() else min(doubtful, key=len, default=None)

    def _try(self, case: Case, trial: Changes, *, final: bool, purpose: str) -> tuple[Trial, RunReport]:
        changes, search = case.changes(trial), case.search
        plan = Plan(changes, case.fault, case.rounds(final=final), whole=final, every_test=case.every_test)
        result, run = self.trials.run(plan, f"{purpose}; trying: {case.text(trial)}")
        self.machine.check_faults(run)
        if result.result == "passed":
            search.record_pass(trial)
            case.pass_rounds[trial] = result.rounds
        elif result.result == "same fault":
            search.record_failure(trial)
            if result.whole and result.rounds > 1 and not case.every_test:
                case.every_test, search.passed = True, []
                case.results = [(tried, each) for tried, each in case.results if each.result != "passed"]
                result = _only_last_round(result)  # the others lacked a test, so they say nothing about its rate
        else:
            self._note_spoiled(case, trial, result, run)
            is_first_control = all(tried for tried, _ in case.results)
            if is_first_control and self.trials.done[-2].result == "other fault" and _obstacles(result, run):
                self._control(case)  # the changes may not be to blame
            return result, run
        case.results.append((trial, result))
        return result, run

    def _note_spoiled(self, case: Case, trial: Changes, result: Trial, run: RunReport) -> None:
        search, text = case.search, complaint(run)
        refused = [each for each in trial if search.changes[each].is_named_in(text)]
        why = f"it brings {joined(result.failures)}" if result.failures else "the trial could not be judged"
        why = "it only hides the fault, since less is tested" if result.result == "hidden" else why
        search.passed = [passed for passed in search.passed if passed != trial]
        if len(refused) == 1:
            search.bar(frozenset(refused))
            self.skipped[search.changes[refused[0]].text] = "the engine refuses it"
            return
        search.spoiled.append(trial)
        if len(trial) == 1:
            self.skipped[search.changes[min(trial)].text] = why

    def _weigh(self, case: Case, trial: Changes, result: Trial, run: RunReport, *, confirm: bool) -> None:
        """The fault is gone under these changes, and no part of them would do. Returns if the search must go on."""
        changes, failures = case.changes(trial), failures_in(run.findings)
        texts = joined([f'"{change.text}"' for change in changes])
        fallbacks = new_fallbacks(self.original, run)
        others = [found for found in failures if found not in fallbacks]
        if not others and not any(found.rule == "not-run" for found in run.findings):
            if fallbacks and self.fallback:
                return case.search.bar(trial)
            likely = None if fallbacks or self._confirm else remedied(changes, run, confirmed=False)
            if confirm and not self._holds(case, trial, likely):
                return None
            if not fallbacks:
                raise remedied(changes, run, confirmed=not case.may_be_luck(trial))
            summary = f"this only trades the fault for a fallback, which needs a waiver of {FALLBACK}"
            self.fallback = Concluded("fallback", f"{summary}: {fallbacks[0].message}", changes, run)
        else:
            problem = f"fails on {rule_names(others)}" if others else "ends early"
            self._partial = self._partial or f"with {texts} the first fault did not show, but the run {problem}"
            if others and not case.fault.brought(others):
                self._cure_next(case, trial, result, run)
            self.skipped[joined([change.text for change in changes])] = f"the fault is gone, but the run {problem}"
        case.search.bar(trial)
        return None

    def _cure_next(self, case: Case, trial: Changes, result: Trial, run: RunReport) -> None:
        """Searches for the cure of a second fault, which `run` shows. Returns if the first search must go on."""
        changes, before = case.changes(trial), len(self.trials.done)
        if not case.came_back:
            self._see_again(case)
        first = _only_last_round(result).model_copy(update={"result": "same fault", "whole": False})
        try:
            return self._cure(Fault(run), changes, first)
        except Concluded as ended:
            if ended.outcome != "cured":
                raise
            found = ended
        assert found.run
        # Those trials tested the first cure too, if they got as far as the first fault.
        served = ("passed",) if case.fault.served else ("passed", "same fault")
        later = (each for each in self.trials.done[before:] if each.changes[: len(changes)] == _texts(changes))
        passes = (each for each in later if each.result in served and (each.whole or not case.fault.served))
        case.results += [(trial, each.model_copy(update={"result": "passed"})) for each in passes]
        likely = None if self._confirm else remedied(found.changes, found.run, confirmed=False)
        self.likely, rest = likely, case.search.numbers_of(found.changes[len(changes) :])
        result, run = self._try(case, rest, final=True, purpose="checking that both cures are needed")
        if result.result == "passed":
            self.likely = None
            case.search.bar(trial)
            return self._weigh(case, rest, result, run, confirm=True)
        if self._holds(case, trial, likely):
            raise remedied(found.changes, found.run, confirmed=not case.may_be_luck(trial))
        return None

    def _holds(self, case: Case, trial: Changes, likely: Concluded | None) -> bool:
        """Tests whether the fault merely stayed away, until luck is ruled out. With `likely`, it may stop sooner."""
        self.so_far = f"it was confirming: {case.text(trial)}"
        failed = [True, *(each.failed for each in case.starts)]
        by_turns = len(failed) > 3 and all(one != other for one, other in pairwise(failed))
        in_some_rounds = any(len(each.failed_rounds) < each.rounds for each in case.showings)
        likely = None if case.search.contradicted else likely
        may_stop = likely and not case.base and self._starts() <= _QUICK_STARTS
        holds = True
        if not (any(failed[-2:]) and case.came_back):
            self._see_again(case)
        elif by_turns or in_some_rounds:
            holds = self._passes_again(case, trial)
        self.likely = likely
        while holds and case.may_be_luck(trial):
            if may_stop and self._starts() >= _QUICK_STARTS and not self.trials.earlier:  # a saved trial may refute it
                break
            if luck.needs_control(trial, case.starts):
                self._see_again(case)
            else:
                holds = self._passes_again(case, trial)
        self.so_far, self.likely = "", None
        return holds

    def _passes_again(self, case: Case, trial: Changes) -> bool:
        """A fault of the start itself needs no second whole run."""
        result, _ = self._try(case, trial, final=case.fault.served, purpose="confirming")
        if result.result == "same fault":
            raise _ComesAndGoes
        return result.result == "passed"

    def _starts(self) -> int:
        """With the first run, even if it was an earlier command's."""
        return 1 + sum(trial.started and trial.result != "unfinished" for trial in self.trials.done[1:])

    def _see_again(self, case: Case) -> None:
        """Ends the halving unless the fault shows without the changes."""
        if self._control(case):
            return
        if len(case.showings) > 1:
            raise _ComesAndGoes
        summary = f"{case.name} did not recur with nothing changed for it ({case.frequency}), so no cure can be told"
        raise Concluded("intermittent", summary)

    def _control(self, case: Case) -> bool:
        """Whether the fault shows without the changes under trial."""
        watch = case.first.whole and not case.results
        rounds = 2 * WATCHED_ROUNDS if watch else case.rounds(final=True)
        plan = Plan(case.base, case.fault, rounds, whole=case.fault.served, watch=watch, every_test=case.every_test)
        result, run = self.trials.run(plan, "checking that the fault is still there without the changes")
        self.machine.check_faults(run)
        if result.result == "other fault":
            if obstacles := _obstacles(result, run):
                summary = (
                    f"the recipe now fails on {rule_names(obstacles)} even without the changes; put that right first"
                )
                raise Concluded("setup", f"{summary}: {obstacles[0].message}")
            # One cause may show in several ways, as a bad memory access does.
            result = result.model_copy(update={"result": "same fault", "failed_rounds": (result.rounds,)})
        case.results.append((frozenset(), result))
        return result.result == "same fault"


def _obstacles(result: Trial, run: RunReport) -> list[Finding]:
    """What kept a trial from testing its flags, such as a GPU that another program has taken."""
    blocking = [found for found in run.findings if found.blocks and found.rule != "not-run"]
    return of_kind("setup", blocking) if result.started or of_kind("refusal", blocking) else blocking


def _only_last_round(result: Trial) -> Trial:
    return result.model_copy(update={"rounds": 1, "failed_rounds": (1,)})


def _texts(changes: Sequence[Change]) -> tuple[str, ...]:
    return tuple(change.text for change in changes)
