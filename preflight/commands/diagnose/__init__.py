"""`preflight diagnose`: finds the fewest changes of flags and variables under which a rejected recipe passes."""

import fcntl
import os
import shutil
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from hashlib import pbkdf2_hmac
from pathlib import Path

from preflight.checks.diagnosis.advice import without_advice
from preflight.checks.diagnosis.changes import changed
from preflight.checks.diagnosis.costs import costs_of
from preflight.checks.diagnosis.faults import failures_in
from preflight.commands.diagnose.conclusion import Concluded
from preflight.commands.diagnose.history import run_without_fault, saved_runs
from preflight.commands.diagnose.investigation import Investigation
from preflight.commands.diagnose.subjects import Subject
from preflight.commands.diagnose.trials import WATCHED_ROUNDS, LimitReached, Limits, Plan, Trials
from preflight.core.errors import InputError
from preflight.core.facts.host import Gpu
from preflight.core.facts.remedy import Price, Remedy, Trial
from preflight.core.findings import Status, Verdict
from preflight.core.report import Facts
from preflight.core.runs import RunReport, Runs
from preflight.knowledge.catalogue import finding
from preflight.pipeline import interrupts
from preflight.pipeline.options import RunOptions
from preflight.pipeline.secrets import inherited_variables, redactor_for
from preflight.pipeline.setup import run_folder
from preflight.recipe.changed import changed_recipe
from preflight.recipe.variables import expand
from preflight.recipe.yamltree import read_content
from preflight.report.handover.bug_report import bug_report
from preflight.report.store.artifacts import write_artifacts
from preflight.report.store.folder import BUG_REPORT, ENGINE_LOG, RECIPE, REMEDY, write_atomically
from preflight.report.store.recipe import resolved_recipe
from preflight.report.terminal.progress import Progress

_RULE = "remedy"


def diagnose_jobs(subjects: Sequence[Subject], options: RunOptions, limits: Limits, progress: Progress) -> Runs:
    """The runs are those of the recipe as written. The top-level facts repeat the first rejected one's remedy."""
    folders: dict[Path, Path] = {}
    used: dict[str, Gpu] = {}
    runs, interrupted = [], False
    for subject in subjects:
        diagnosis = _Diagnosis(subject, options, folders)
        with interrupts.handled(), ExitStack() as locks:
            try:
                diagnosis.run(limits, progress, used, locks)
            except KeyboardInterrupt:
                interrupted = True
                diagnosis.stop("the diagnosis was interrupted")
        runs += [diagnosis.report] if diagnosis.report else []
        if interrupted:
            break
    first = next((run for run in runs if run.verdict is Verdict.REJECTED), runs[0] if runs else None)
    facts = Facts.model_construct(remedy=first.facts.remedy if first else None)
    return Runs.model_construct(runs=tuple(runs), facts=facts, interrupted=interrupted)


class _Diagnosis:
    """One job's diagnosis, which is saved in the report of its first run after every trial."""

    def __init__(self, subject: Subject, options: RunOptions, folders: dict[Path, Path]) -> None:
        self._subject, self._job, self._options, self._folders = subject, subject.job, options, folders
        self._redact = redactor_for(self._job)
        self._key = self._fingerprint()
        self._trials: Trials | None = None
        self._investigation: Investigation | None = None
        self.report: RunReport | None = None

    def run(self, limits: Limits, progress: Progress, used: dict[str, Gpu], locks: ExitStack) -> None:
        earlier = self._to_resume(confirm=limits.confirm)
        folder = (
            Path(earlier.folder) if earlier and earlier.folder else run_folder(self._job, self._options, self._folders)
        )
        locks.enter_context(_locked(folder))
        self._trials = trials = Trials(self._job, folder, self._options, limits, progress, used)
        trials.devices = self._subject.devices
        if earlier and earlier.facts.remedy:
            progress.heading(f"going on from the trials in {folder}")
            first, *trials.earlier = earlier.facts.remedy.trials
            trials.done, self.report = [first], earlier
        elif self._subject.run:
            first, self.report = _copy_run(self._subject.run, folder)
            trials.done = [first]
        else:
            first, self.report = trials.run(Plan(rounds=WATCHED_ROUNDS, watch=True), "the recipe as written")
        if self.report.verdict is Verdict.ACCEPTED:
            summary = "the recipe passes as written, so it needs no remedy"
            if self._subject.difference:
                summary = f"the recipe passes as written, but the given run was rejected, {self._subject.difference}"
            return self._save(Concluded("passes", summary))
        if not failures_in(self.report.findings):
            return self._save(Concluded("incomplete", "no test failed, so there is no fault to search for"))
        if passed := run_without_fault(self._options.out, self._job, self.report):
            progress.heading(f"the same recipe passed in {passed.folder}, so any remedy will be confirmed")
        self._investigation = Investigation(trials, self.report, confirm=limits.confirm or bool(passed))
        trials.on_result = lambda: self._save(Concluded("unfinished", "the diagnosis has not finished"))
        trials.on_result()
        try:
            self._save(self._investigation.conclude(first))
        except LimitReached as limit:
            if self._investigation.likely and not self._investigation.machine.fault:
                return self._save(self._investigation.likely)
            self.stop(f"the search reached {limit} before it was sure of a remedy")

    def stop(self, why: str) -> None:
        if not self._investigation:  # the first run was cut short, so there is nothing to go on from
            self.report = self.report or (self._trials.latest if self._trials else None)
            return
        if so_far := self._investigation.machine.fault or self._investigation.so_far:
            why += f"; {so_far}"
        elif fallback := self._investigation.fallback:
            why += f"; so far only a fallback helps ({'; '.join(change.text for change in fallback.changes)})"
        self._save(Concluded("unfinished", f"{why}. Give the same command again to go on"))

    def _fingerprint(self) -> str:
        """It covers hidden values too, so the hash is a slow one."""
        job, options, run = self._job, self._options, self._subject.run
        recipe = job.model_dump(mode="json", exclude={"source", "overrides"})
        variables = inherited_variables(job, ()) | {name: expand(text) for name, text in job.engine.env.items()}
        config = job.config and read_content(job.config.path)
        given = (run and run.started, self._subject.devices)
        terms = (recipe, variables, config, options.pace, options.strict, options.rehearse, given)
        return pbkdf2_hmac("sha256", ascii(terms).encode(), socket.gethostname().encode(), 100_000, 8).hex()

    def _to_resume(self, *, confirm: bool) -> RunReport | None:
        """The given run if its diagnosis can go on, or else the latest of this recipe in --out."""
        outcomes = ("unfinished", "likely") if confirm else ("unfinished",)
        if (run := self._subject.run) and run.facts.remedy and run.facts.remedy.outcome in outcomes:
            self._key = run.facts.remedy.key
            return run
        for run in saved_runs(self._options.out, self._job):
            if (remedy := run.facts.remedy) and remedy.key == self._key:
                return run if remedy.outcome in outcomes and remedy.trials else None
        return None

    def _save(self, conclusion: Concluded) -> None:
        assert self.report and self._trials
        folder = self._trials.folder
        with interrupts.deferred():
            try:
                remedy = self._remedy(conclusion, self.report, self._trials)
                found = finding(
                    _RULE, Status.INFO, ": ".join(filter(None, ["; ".join(remedy.changes), remedy.summary]))
                )
                findings = (*(each for each in without_advice(self.report.findings) if each.rule != _RULE), found)
                facts = self.report.facts.model_copy(update={"remedy": remedy})
                self.report = self.report.model_copy(update={"findings": findings, "facts": facts})
                if remedy.recipe:
                    write_atomically(folder / REMEDY, self._changed_recipe(conclusion))
                else:  # that of a likely remedy which is in doubt again
                    (folder / REMEDY).unlink(missing_ok=True)
                if remedy.bug_report:
                    write_atomically(folder / BUG_REPORT, bug_report(self.report, folder / ENGINE_LOG))
                write_artifacts(folder, self.report)
            except OSError as error:
                raise InputError(f"cannot save the diagnosis in {folder}: {error.strerror}") from None

    def _remedy(self, conclusion: Concluded, original: RunReport, trials: Trials) -> Remedy:
        changes, every = conclusion.changes, (*trials.done, *trials.earlier)
        futile = (text for trial in every if trial.result == "same fault" for text in trial.changes)
        texts = tuple(change.text for change in changes)
        skipped = self._investigation.skipped if self._investigation else {}
        return Remedy(
            outcome=conclusion.outcome,
            summary=self._redact(conclusion.summary),
            changes=texts,
            prices=tuple(Price(change=each.text, price=each.price, source=each.source) for each in changes),
            costs=tuple(costs_of(original, conclusion.run)) if conclusion.run else (),
            starts=sum(trial.started for trial in every),
            trials=every,
            ruled_out=tuple(text for text in dict.fromkeys(futile) if text not in texts),
            skipped={self._redact(text): self._redact(why) for text, why in skipped.items() if text not in texts},
            recipe=str(trials.folder / REMEDY) if changes else None,
            bug_report=str(trials.folder / BUG_REPORT) if conclusion.outcome in ("none", "intermittent") else None,
            key=self._key,
        )

    def _changed_recipe(self, conclusion: Concluded) -> str:
        job = changed(self._job, conclusion.changes)
        notes = [f"{change.text}. Its price: {change.price}." for change in conclusion.changes]
        if conclusion.outcome != "cured":
            notes.append(f"{self._redact(conclusion.summary)}.")
        if job.overrides:
            notes.append(f"Run it with {' '.join(f'{each.flag} {each.used}' for each in job.overrides)} again.")
        assert self.report
        resolved = resolved_recipe(job, self.report.facts, self._redact)
        return changed_recipe(self._job, job, notes, self._redact, otherwise=resolved)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """A diagnosis that is still running looks unfinished too, and a second call must not go on from it."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # a file system without locks
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"another diagnosis of this recipe is running in {folder}") from None
        yield
    finally:
        os.close(descriptor)


def _copy_run(run: RunReport, folder: Path) -> tuple[Trial, RunReport]:
    """The given folder stays as it is, since it may have been signed."""
    assert run.folder
    for name in (RECIPE, ENGINE_LOG):
        with suppress(OSError):
            shutil.copyfile(Path(run.folder, name), folder / name)
    failures = tuple(dict.fromkeys(found.rule for found in failures_in(run.findings)))
    first = Trial(result="same fault", failures=failures, started=False, failed_rounds=(1,), whole=True)
    return first, run.model_copy(update={"folder": str(folder)})
