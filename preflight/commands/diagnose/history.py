"""What the recipe's other runs in --out add to a diagnosis."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from preflight.checks.compare.speed import was_quick
from preflight.checks.diagnosis.faults import Fault
from preflight.core.config.job import Job
from preflight.core.errors import InputError
from preflight.core.runs import RunReport
from preflight.report.store.folder import RECIPE, REPORT
from preflight.report.store.saved import read_runs

_RECENT = 30  # runs; a month of nightly ones


def saved_runs(out: Path, job: Job) -> Iterator[RunReport]:
    """The newest first, without those that cannot be read."""
    for path in sorted((out / job.name).glob(f"*/{job.engine.name}*/{REPORT}"), reverse=True):
        with suppress(InputError):
            yield from read_runs(path)


def run_without_fault(out: Path, job: Job, rejected: RunReport) -> RunReport | None:
    """A recent run in the same conditions that passed where `rejected` failed. So the fault comes and goes."""
    fault, conditions = Fault(rejected), _conditions(rejected)
    runs = (run for run in islice(saved_runs(out, job), _RECENT) if _conditions(run) == conditions)
    return next((run for run in runs if _passed(run, fault)), None)


def _passed(run: RunReport, fault: Fault) -> bool:
    """The run itself, or a trial without changes when it was diagnosed for the same fault."""
    result, trials = fault.judge(run.findings, run.facts, ()), run.facts.remedy.trials if run.facts.remedy else ()
    controls = (trial.result for trial in trials if not (trial.changes or trial.gpus))
    return result == "passed" or (result == "same fault" and "passed" in controls)


def _conditions(run: RunReport) -> tuple[object, ...]:
    recipe = None
    with suppress(OSError):
        recipe = Path(run.folder or "", RECIPE).read_bytes()
    facts = run.facts
    machine = run.machine, facts.host and facts.host.driver, [gpu.uuid for gpu in facts.gpus or ()]
    return recipe, machine, facts.stack, facts.launch and facts.launch.inherited, was_quick(run)
