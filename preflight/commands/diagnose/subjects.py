"""What to diagnose: the engines of a recipe, or the rejected runs in a folder."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from glob import escape
from pathlib import Path

from preflight.checks.diagnosis.faults import failures_in, machine_faults
from preflight.core.config.job import Job
from preflight.core.errors import InputError
from preflight.core.facts.probes import Pace
from preflight.core.findings import Verdict
from preflight.core.runs import RunReport
from preflight.core.util.paths import expanded
from preflight.core.util.text import joined
from preflight.pipeline.secrets import inherited_variables, redactor_for
from preflight.probes.suite import TESTS
from preflight.recipe.jobs import load_jobs
from preflight.recipe.overrides import Overrides
from preflight.report.store.folder import RECIPE, REPORT
from preflight.report.store.recipe import resolved_recipe
from preflight.report.store.saved import read_runs

_COMPARISONS = ("regression", "replica-speed")


@dataclass(frozen=True)
class Subject:
    job: Job
    run: RunReport | None = None  # a rejected run of it, which saves the first start
    devices: tuple[str, ...] = ()  # the GPUs on which the given run failed, if nothing else chooses any
    difference: str = ""  # how the given run, which was rejected, differs from what is started now


def subjects_of(text: str, overrides: Overrides, pace: Pace) -> list[Subject]:
    path = expanded(text)
    try:
        is_run = path.name == REPORT or (path.is_dir() and any(path.rglob(REPORT)))
    except OSError as error:
        raise InputError(f"{text}: {error.strerror}") from None
    if not is_run:
        return [Subject(job) for job in load_jobs([text], overrides, launching=True)]
    runs = [run for run in read_runs(path) if overrides.engine in (None, run.engine)]
    if len({Path(run.folder or "").parent for run in runs}) != 1:
        raise InputError(f"{text}: this holds {len(runs)} runs to diagnose; name the folder of one")
    rejected = [run for run in runs if run.verdict is Verdict.REJECTED]
    return [_of_run(run, overrides, pace) for run in rejected or runs]


def _of_run(run: RunReport, overrides: Overrides, pace: Pace) -> Subject:
    """The recipe is run again unless this run is a rejection of just what would be started now."""
    if not run.folder or not (recipe := Path(run.folder, RECIPE)).is_file():
        raise InputError(f"{run.folder or run.label}: there is no {RECIPE} beside this report; give the recipe itself")
    is_same = replace(overrides, engine=None) == Overrides()
    original = _original(run, recipe) if is_same else None
    try:
        (job,) = [original] if original else load_jobs([str(recipe)], overrides, launching=True)
    except InputError as error:
        raise InputError(f"{error}. Put that right, or give the recipe itself in place of the run's folder") from None
    job = job.model_copy(update={"name": Path(run.recipe).name})
    if run.verdict is not Verdict.REJECTED:
        return Subject(job)
    _check_repeatable(run, job, pace)
    if not is_same:
        return Subject(job, None, () if overrides.arch else _devices(run, job), "without this command's flags")
    difference = _difference(run, job)
    return Subject(job, None if difference else run, _devices(run, job), difference)


def _check_repeatable(run: RunReport, job: Job, pace: Pace) -> None:
    """Every trial would pass a check that it does not make."""
    failures = failures_in(run.findings)
    failed = {found.test for found in failures}
    if extra := [test.name for test in TESTS if test.name in failed and not test.applies(job, pace)]:
        problem = f"the test `{extra[0]}` failed, which runs only under a flag of its own"
        raise InputError(f"{run.folder}: {problem}. If that was --soak, give it to this command too")
    if failures and all(found.rule in _COMPARISONS or found.component == "replica" for found in failures):
        problem = f"only a comparison with a baseline or between replicas failed ({failures[0].message})"
        raise InputError(f"{run.folder}: {problem}, and trials make none. For a speed, set a floor under `expect`")


def _difference(run: RunReport, job: Job) -> str:
    if machine_faults(run):  # a new run may not show an Xid again
        return ""
    if run.facts.replicas:
        return "with all its replicas running at once"
    launch = run.facts.launch
    if launch and (names := launch.inherited.keys() ^ inherited_variables(job, launch.env).keys()):
        return f"in a shell that differs from this one in {joined(sorted(names))}"
    return ""


def _devices(run: RunReport, job: Job) -> tuple[str, ...]:
    """Those of its first rejected replica, or else its own."""
    if not job.gpus or job.gpus.devices or "CUDA_VISIBLE_DEVICES" in os.environ:
        return ()
    rejected = [each.gpus for each in run.facts.replicas or () if each.verdict is Verdict.REJECTED]
    used = [str(gpu.index) for gpu in run.facts.gpus or () if not rejected or gpu.uuid in rejected[0]]
    return tuple(used) if len(used) == job.gpus.count else ()


def _original(run: RunReport, saved: Path) -> Job | None:
    """The user's own file, if it is near and says the same. The saved copy lacks its comments and hidden values."""
    folders = (Path.cwd(), *saved.absolute().parents[2:5])
    for path in (each for folder in folders for each in sorted(folder.glob(f"{escape(Path(run.recipe).name)}.y*ml"))):
        with suppress(InputError, OSError, ValueError):
            if path.stat().st_mtime > saved.stat().st_mtime:  # a hidden value may have changed since
                continue
            for job in load_jobs([str(path)], Overrides(engine=run.engine), launching=True):
                if resolved_recipe(job, run.facts, redactor_for(job)) == saved.read_text(encoding="utf-8"):
                    return job
    return None
