"""Joins what came back from the hosts into one report."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from preflight import __version__
from preflight.checks.fleet.cross_host import check_across_hosts
from preflight.checks.fleet.table import fleet_table
from preflight.commands.fleet.spool import HOST_LOG, HostState
from preflight.core.config.job import Job
from preflight.core.errors import InputError
from preflight.core.facts.fleet import FleetReport
from preflight.core.findings import Finding, Status
from preflight.core.runs import RunReport
from preflight.knowledge.catalogue import finding
from preflight.report.handover.multi_run import write_handover
from preflight.report.store.folder import PAGE, REPORT, write_atomically
from preflight.report.store.saved import read_runs
from preflight.report.store.serialize import to_json, utc_text


class Results:
    def __init__(
        self,
        folder: Path,
        host_folders: Mapping[str, Path],
        jobs: Sequence[Job],
        redact: Callable[[str], str],
        *,
        strict: bool,
    ) -> None:
        self._folder, self._host_folders, self._redact, self._strict = folder, host_folders, redact, strict
        self._jobs = list(zip(jobs, _folder_names(jobs), strict=True))

    def save_unfinished(self) -> None:
        """Saves a report with no host tested, so that if this process is killed, partial results cannot pass."""
        why = finding("not-run", Status.UNKNOWN, "the fleet run has not finished", required=True)
        self._write(self._report(dict.fromkeys(self._host_folders, HostState()), why, interrupted=False))

    def save(self, states: Mapping[str, HostState], unfinished: Finding, *, interrupted: bool) -> FleetReport:
        """`unfinished` is the finding for each host that did not finish."""
        report = self._report(states, unfinished, interrupted=interrupted)
        try:
            write_handover(self._folder / PAGE, report.runs)
            self._write(report)  # last, so that after a failure the file still says that the run is unfinished
        except OSError as error:
            with suppress(OSError):
                (self._folder / PAGE).unlink()
            message = f"the joined report cannot be saved in {self._folder}: {error.strerror}"
            unsaved = finding("harness-error", Status.UNKNOWN, message, required=True)
            return report.model_copy(update={"findings": (unsaved,)})
        return report

    def _write(self, report: FleetReport) -> None:
        write_atomically(self._folder / REPORT, to_json(report.as_json()))

    def _report(self, states: Mapping[str, HostState], unfinished: Finding, *, interrupted: bool) -> FleetReport:
        by_host = {
            host: list(self._runs(host, self._host_failure(state, unfinished, interrupted)))
            for host, state in states.items()
        }
        runs = check_across_hosts(by_host, strict=self._strict)
        return FleetReport(runs=tuple(runs), interrupted=interrupted, fleet=fleet_table(runs), folder=str(self._folder))

    def _host_failure(self, state: HostState, unfinished: Finding, interrupted: bool) -> Finding | None:
        if state.error:
            found = finding(state.error.rule, Status.UNKNOWN, self._redact(state.error.message), required=True)
        elif interrupted or not state.done:
            found = unfinished
        else:
            return None
        if not state.remote_folder:
            return found
        message, fix = found.message, f"its results are still on the host, in {state.remote_folder}/runs"
        if state.running:
            message += "; the run may still be going"
            fix += f"; to end the run, do this there: touch {shlex.quote(f'{state.remote_folder}/stop')}"
        return found.model_copy(update={"message": message, "fix": fix})

    def _runs(self, host: str, failure: Finding | None) -> Iterator[RunReport]:
        """Yields exactly one run for each job."""
        folder = self._host_folders[host]
        for job, entry in self._jobs:
            why = failure or _no_report(f"no report came back; see {folder / HOST_LOG}")
            try:
                run = _read(folder / job.name, entry, job)
            except InputError as error:
                run, why = None, _no_report(self._redact(str(error)))
            if run is None:
                yield _untested_run(host, job, why, folder / job.name / "untested" / entry)
            elif failure and run.state == "running":
                yield run.model_copy(update={"findings": (failure, *run.findings)})
            else:
                yield run


def _folder_names(jobs: Sequence[Job]) -> Iterator[str]:
    """The name that `preflight run` gives each job's folder."""
    seen: Counter[tuple[str, str]] = Counter()
    for job in jobs:
        seen[job.name, job.engine.name] += 1
        number = seen[job.name, job.engine.name]
        yield job.engine.name.value + (f"-{number}" if number > 1 else "")


def _no_report(message: str) -> Finding:
    return finding("fleet-no-report", Status.UNKNOWN, message, required=True)


def _read(recipe_folder: Path, entry: str, job: Job) -> RunReport | None:
    paths = list(recipe_folder.glob(f"*/{entry}/{REPORT}"))
    if not paths:
        return None
    runs = [run for path in paths for run in read_runs(path)]
    wanted = (job.name, job.engine.name, job.engine.version, True)
    if [(run.recipe, run.engine, run.engine_version, bool(run.folder)) for run in runs] != [wanted]:
        raise InputError(f"{paths[0]}: this is not the one run that was asked for")
    return runs[0]


def _untested_run(host: str, job: Job, why: Finding, folder: Path) -> RunReport:
    """A placeholder for a missing report, so that tables and counts show the gap."""
    expected = f"{job.gpus.count} x {job.gpus.arch}" if job.gpus else None
    untested = finding("not-run", Status.UNKNOWN, "nothing was checked", required=True, expected=expected, fix="")
    return RunReport(
        recipe=job.name,
        engine=job.engine.name,
        engine_version=job.engine.version,
        state="finished",
        harness=__version__,
        machine=host,
        started=utc_text(),
        duration_s=0,
        overrides=job.overrides,
        folder=str(folder),
        findings=(why, untested),
    )
