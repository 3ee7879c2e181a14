"""Runs the trials of one diagnosis, counts their starts, and takes over those of an earlier call."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from preflight.checks.diagnosis.changes import Change, changed
from preflight.checks.diagnosis.faults import Fault, failures_in, on_own_gpus
from preflight.core.config.job import Job
from preflight.core.errors import InputError
from preflight.core.facts.host import Gpu
from preflight.core.facts.remedy import Result, Trial
from preflight.core.runs import RunReport
from preflight.pipeline.batch import errors_as_findings, run_each
from preflight.pipeline.builder import ReportBuilder
from preflight.pipeline.options import RunOptions
from preflight.pipeline.prestart import prestart
from preflight.pipeline.secrets import api_key_of
from preflight.pipeline.server import Server
from preflight.pipeline.session import EngineSession
from preflight.pipeline.setup import begin_run, builder_in
from preflight.pipeline.stages.advice import advise
from preflight.pipeline.stages.estimate import explain_speed
from preflight.probes.definition import Phase
from preflight.probes.runner import LoadHooks
from preflight.probes.suite import TESTS
from preflight.report.store.folder import REPORT, TRIALS, new_folder
from preflight.report.store.saved import read_runs
from preflight.report.terminal.progress import Progress

STEADY = 3  # so many failures show how often a fault comes
WATCHED_ROUNDS = 10  # at most, to see them


class LimitReached(Exception):
    """Its text names the limit."""


@dataclass(frozen=True)
class Limits:
    max_starts: int
    time_s: float
    confirm: bool = False  # even a quick search goes on until luck is ruled out


@dataclass(frozen=True)
class Plan:
    """What to do in one start."""

    changes: Sequence[Change] = ()
    fault: Fault | None = None  # None for the first run
    rounds: int = 1  # of the tests that show the fault
    whole: bool = False  # if these pass, all tests follow
    every_test: bool = False  # each round has all the tests
    watch: bool = False  # all tests come first, and any that fail are then repeated
    gpus: tuple[Gpu, ...] = ()  # spare ones, in place of the recipe's choice


@dataclass
class _Tally:
    started: bool = False
    whole: bool = False
    cut_short: bool = False
    rounds: int = 0
    failed: list[int] = field(default_factory=list)

    def count(self, *, failed: bool) -> None:
        self.rounds += 1
        self.failed += [self.rounds] * failed


class Trials:
    def __init__(
        self, job: Job, folder: Path, options: RunOptions, limits: Limits, progress: Progress, used: dict[str, Gpu]
    ) -> None:
        self.job, self.folder, self.options, self.limits = job, folder, options, limits
        self.done: list[Trial] = []
        self.earlier: list[Trial] = []  # of an earlier call, and not yet come to again
        self.devices: tuple[str, ...] = ()  # those of the rejected run, in place of the recipe's choice
        self.latest: RunReport | None = None
        self.on_result: Callable[[], None] = lambda: None
        self._progress, self._used = progress, used
        self._own_starts, self._deadline = 0, time.monotonic() + limits.time_s

    @property
    def starts(self) -> int:
        return sum(trial.started for trial in self.done)

    def run(self, plan: Plan, purpose: str) -> tuple[Trial, RunReport]:
        """Raises LimitReached, or KeyboardInterrupt once the trial is recorded."""
        texts, gpus = tuple(change.text for change in plan.changes), tuple(str(gpu.index) for gpu in plan.gpus)
        if saved := self._take_earlier(texts, gpus):
            return saved
        if self._own_starts >= self.limits.max_starts:
            raise LimitReached("--max-starts")
        if self._time_left() <= 0:
            raise LimitReached("--time-limit")
        left = f"{self.limits.max_starts - self._own_starts - 1} more allowed"
        self._progress.heading(f"start {self.starts + 1} ({left}): {purpose}")
        folder = new_folder(self.folder / TRIALS, str(len(self.done))) if plan.fault else self.folder
        tally = _Tally()
        runs = run_each([self._job_of(plan)], lambda job: self._open(job, plan, folder), self._work(plan, tally))
        self.latest = run = runs.runs[0]
        self._own_starts += tally.started
        out_of_time = tally.cut_short or (self._time_left() <= 0 and not run.facts.engine and plan.fault is not None)
        result = "unfinished" if runs.interrupted or out_of_time else _result(plan, run)
        rounds, findings = max(tally.rounds, 1), on_own_gpus(run) if plan.gpus else run.findings
        trial = Trial(
            changes=texts,
            gpus=gpus,
            result=result,
            failures=tuple(dict.fromkeys(found.rule for found in failures_in(findings))),
            started=tally.started,
            rounds=rounds,
            failed_rounds=tuple(tally.failed or [rounds]) if result == "same fault" else (),
            whole=tally.whole or plan.watch,
            folder=folder.relative_to(self.folder).as_posix(),
        )
        self.done.append(trial)
        self._progress.heading(f"  {result}{': ' * bool(trial.failures)}{', '.join(trial.failures)}")
        if runs.interrupted:
            raise KeyboardInterrupt
        if out_of_time:
            raise LimitReached("--time-limit")
        self.on_result()
        return trial, run

    def _take_earlier(self, texts: tuple[str, ...], gpus: tuple[str, ...]) -> tuple[Trial, RunReport] | None:
        """The search is deterministic, so it asks for the earlier trials in their order."""
        while self.earlier:
            trial = self.earlier.pop(0)
            self.done.append(trial)
            if trial.result != "unfinished" and (trial.changes, trial.gpus) == (texts, gpus):
                with suppress(InputError):
                    return trial, read_runs(self.folder / trial.folder / REPORT)[0]
        return None

    def _time_left(self) -> float:
        return self._deadline - time.monotonic()

    def _job_of(self, plan: Plan) -> Job:
        job = changed(self.job, plan.changes)
        # A spare goes by its UUID, since the indices shift if a restart has left the faulty GPU out.
        if job.gpus and (devices := [gpu.uuid for gpu in plan.gpus] or list(self.devices)):
            job = job.model_copy(update={"gpus": job.gpus.model_copy(update={"devices": devices})})
        if plan.fault and (left := max(self._time_left(), 0) + 1) < job.engine.start_timeout_s:
            job = job.model_copy(update={"engine": job.engine.model_copy(update={"start_timeout_s": round(left, 1)})})
        return job

    def _open(self, job: Job, plan: Plan, folder: Path) -> ReportBuilder:
        only = () if plan.whole or plan.watch or not plan.fault else _tests_of(plan.fault, plan)
        return builder_in(folder, job, replace(self.options, pace=replace(self.options.pace, only=only)))

    def _work(self, plan: Plan, tally: _Tally) -> Callable[[ReportBuilder], None]:
        def work(builder: ReportBuilder) -> None:
            options, progress = replace(self.options, despite_lost_gpu=bool(plan.gpus)), self._progress
            session = EngineSession(options.pace, options.knowledge, api_key_of(builder.job))
            with errors_as_findings(builder):
                begin_run(builder, progress)
                with prestart(builder, options, progress, self._used) as launch:
                    tally.started = True
                    with session.start(builder, launch.runtime, launch.commands[0], progress) as server:
                        test = self._watch if plan.watch else self._repeat
                        test(
                            _Engine(session, builder, server, progress, LoadHooks(launch.watch.under_load)), plan, tally
                        )
            explain_speed(builder)
            advise(builder)

        return work

    def _watch(self, engine: "_Engine", plan: Plan, tally: _Tally) -> None:
        """A whole run, and then rounds of the failed tests, to see how often they fail."""
        engine.test_all()
        fault = plan.fault or Fault(engine.builder.report())
        if not any(found.test for found in fault.failures):
            return
        tally.count(failed=fault.shows_in(engine.builder.report().findings))
        while len(tally.failed) < STEADY and tally.rounds < plan.rounds and engine.server.alive():
            if self._time_left() <= 0:
                tally.cut_short = plan.fault is not None
                return
            round_ = engine.test_round(_tests_of(fault, plan), tally.rounds + 1, plan.rounds)
            tally.count(failed=(failed := fault.shows_in(round_.report().findings)))
            if failed and len(tally.failed) == 1:
                engine.builder.add(*failures_in(round_.report().findings))

    def _repeat(self, engine: "_Engine", plan: Plan, tally: _Tally) -> None:
        """Rounds until one fails. The trial's report gets the last one, or else the whole run that follows."""
        assert plan.fault
        while True:
            round_ = engine.test_round(_tests_of(plan.fault, plan), tally.rounds + 1, plan.rounds)
            tally.count(failed=False)
            failed = bool(failures_in(round_.report().findings))
            tally.cut_short = not failed and tally.rounds < plan.rounds + plan.whole and self._time_left() <= 0
            if failed or tally.cut_short or tally.rounds >= plan.rounds:
                break
        if plan.whole and not (failed or tally.cut_short):
            tally.whole = True
            tally.count(failed=False)
            engine.test_all()
        else:
            engine.builder.note(**{name: value for name, value in round_.facts if value is not None})
            engine.builder.add(*round_.findings)


@dataclass(frozen=True)
class _Engine:
    """A trial's engine, while it runs."""

    session: EngineSession
    builder: ReportBuilder
    server: Server
    progress: Progress
    hooks: LoadHooks

    def test_all(self) -> None:
        self.session.test(self.builder, self.server, self.progress, self.hooks)

    def test_round(self, tests: tuple[str, ...], number: int, most: int) -> ReportBuilder:
        """Each round has a report of its own, which is not saved."""
        self.progress.stage(f"round {number} of at most {most}: {', '.join(tests) or 'all tests'}")
        round_ = self.builder.draft()
        session = replace(self.session, pace=replace(self.session.pace, only=tests))
        session.test(round_, self.server, self.progress, self.hooks)
        return round_


def _tests_of(fault: Fault, plan: Plan) -> tuple[str, ...]:
    """Empty for all of them. A test of the last phase judges what the others left behind."""
    is_last = any(test.phase is Phase.LAST and test.name in fault.tests for test in TESTS)
    return () if plan.every_test or is_last else fault.tests


def _result(plan: Plan, run: RunReport) -> Result:
    if plan.fault is None:
        return "same fault" if failures_in(run.findings) else "passed"
    if plan.gpus:
        blocking = [found for found in on_own_gpus(run) if found.blocks]
        return "same fault" if plan.fault.shows_in(blocking) else "other fault" if blocking else "passed"
    return plan.fault.judge(run.findings, run.facts, [test for change in plan.changes for test in change.gives_up])
