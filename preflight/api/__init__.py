"""The Python API, which docs/reference/api.md describes. A keyword is the command's flag of that name.

Each function imports the rest when it is called, so that a command pays only for what it uses.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING

from preflight.core.errors import EngineFailed, InputError, parse
from preflight.core.util.paths import expanded

if TYPE_CHECKING:
    from preflight.core.facts.serving import StartedEngine
    from preflight.core.logs_report import LogsReport
    from preflight.core.runs import Runs

__all__ = ["EngineFailed", "InputError", "Interrupted", "diagnose", "logs", "plan", "run", "serve"]

PathArgument = str | PathLike[str]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM. The engine has been stopped, and `report` has the results so far."""

    def __init__(self, report: Runs) -> None:
        super().__init__()
        self.report = report


def run(
    *recipes: PathArgument,
    engine: str | None = None,
    url: str | None = None,
    log: PathArgument | None = None,
    api_key: str | None = None,
    image: str | None = None,
    engine_version: str | None = None,
    runtime: str | None = None,
    model_path: PathArgument | None = None,
    gpus: str | None = None,
    arch: str | None = None,
    quick: bool = False,
    soak: str | None = None,
    capacity: bool = False,
    only: str | Sequence[str] | None = None,
    all_gpus: bool = False,
    order: PathArgument | None = None,
    baseline: PathArgument | None = None,
    rehearse: bool = False,
    out: PathArgument = "logs",
    offline: bool = False,
    knowledge: PathArgument | None = None,
    strict: bool = False,
) -> Runs:
    """Starts each engine of each recipe, tests it, and gives a verdict."""
    from preflight.api import arguments
    from preflight.commands.host import read_order
    from preflight.commands.run import run_jobs
    from preflight.core.facts.probes import Pace, parse_duration
    from preflight.pipeline.options import RunOptions
    from preflight.pipeline.stages.baseline import find_baselines
    from preflight.pipeline.user_knowledge import read_user_knowledge
    from preflight.report.terminal.progress import Progress

    overrides = arguments.overrides_from(engine, image, runtime, engine_version, _path(model_path), gpus, arch)
    jobs = arguments.jobs_of(recipes, overrides, launching=url is None)
    folder = expanded(out)
    options = RunOptions(
        out=folder,
        strict=strict,
        offline=offline,
        url=parse("--url", arguments.base_url, url),
        log=_path(log),
        api_key=parse("--api-key", arguments.key, api_key),
        pace=Pace(
            quick=quick,
            soak_s=parse("--soak", parse_duration, soak),
            only=arguments.test_names(only),
            capacity=capacity,
        ),
        knowledge=read_user_knowledge(_path(knowledge)),
        all_gpus=all_gpus,
        rehearse=rehearse,
        order=None if order is None else read_order(expanded(order)),
        baselines=() if baseline is None else find_baselines(fspath(baseline), jobs, folder),
    )
    arguments.check_together(jobs, overrides, options)
    arguments.check_no_event_loop()
    with Progress() as progress:
        return _unless_interrupted(run_jobs(jobs, options, progress))


def diagnose(
    recipe: PathArgument,
    *,
    engine: str | None = None,
    max_starts: int = 24,
    time_limit: str = "6h",
    confirm: bool = False,
    image: str | None = None,
    engine_version: str | None = None,
    runtime: str | None = None,
    model_path: PathArgument | None = None,
    gpus: str | None = None,
    arch: str | None = None,
    quick: bool = False,
    soak: str | None = None,
    rehearse: bool = False,
    out: PathArgument = "logs",
    offline: bool = False,
    knowledge: PathArgument | None = None,
    strict: bool = False,
) -> Runs:
    """Finds the fewest changes under which a rejected recipe passes. `recipe` may be a rejected run's folder."""
    from preflight.api import arguments
    from preflight.commands.diagnose import diagnose_jobs
    from preflight.commands.diagnose.subjects import subjects_of
    from preflight.commands.diagnose.trials import Limits
    from preflight.core.facts.probes import Pace, parse_duration
    from preflight.pipeline.options import RunOptions
    from preflight.pipeline.user_knowledge import read_user_knowledge
    from preflight.report.terminal.progress import Progress

    if max_starts < 1:
        raise InputError("--max-starts: give a number above 0")
    limits = Limits(max_starts, parse("--time-limit", parse_duration, time_limit) or 0, confirm)
    overrides = arguments.overrides_from(engine, image, runtime, engine_version, _path(model_path), gpus, arch)
    pace = Pace(quick=quick, soak_s=parse("--soak", parse_duration, soak))
    subjects = subjects_of(fspath(recipe), overrides, pace)
    options = RunOptions(
        out=expanded(out),
        strict=strict or any(each.run and each.run.strict for each in subjects),
        offline=offline,
        pace=pace,
        knowledge=read_user_knowledge(_path(knowledge)),
        rehearse=rehearse,
    )
    arguments.check_no_event_loop()
    with Progress() as progress:
        return _unless_interrupted(diagnose_jobs(subjects, options, limits, progress))


def plan(
    *recipes: PathArgument,
    engine: str | None = None,
    arch: str | None = None,
    gpu: str | None = None,
    driver: str | None = None,
    host: PathArgument | None = None,
    rehearse: bool = False,
    baseline: PathArgument | None = None,
    image: str | None = None,
    engine_version: str | None = None,
    runtime: str | None = None,
    model_path: PathArgument | None = None,
    gpus: str | None = None,
    offline: bool = False,
    knowledge: PathArgument | None = None,
    strict: bool = False,
) -> Runs:
    """Checks recipes without a GPU or an engine."""
    from preflight.api import arguments
    from preflight.commands.plan import PlanOptions, plan_jobs
    from preflight.host.snapshot import read_snapshot
    from preflight.knowledge.cuda import driver_version
    from preflight.pipeline.user_knowledge import read_user_knowledge
    from preflight.report.terminal.progress import Progress

    overrides = arguments.overrides_from(engine, image, runtime, engine_version, _path(model_path), gpus, arch)
    if gpu is not None and host is not None:
        raise InputError("--gpu and --host both say which GPUs the server has; give one of them")
    jobs = arguments.jobs_of(recipes, overrides if gpu is None else overrides.with_gpu(gpu), launching=False)
    options = PlanOptions(
        rehearse=rehearse,
        baselines=() if baseline is None else arguments.kernel_baselines(fspath(baseline), jobs, rehearse=rehearse),
        gpu=gpu,
        strict=strict,
        offline=offline,
        driver=parse("--driver", driver_version, driver),
        host=None if host is None else read_snapshot(expanded(host)),
        knowledge=read_user_knowledge(_path(knowledge)),
    )
    with Progress() as progress:
        return _unless_interrupted(plan_jobs(jobs, options, progress))


def logs(
    *files: PathArgument,
    engine: str | None = None,
    format: str | Sequence[str] = (),
    checkpoint: PathArgument | None = None,
    arch: str | None = None,
    knowledge: PathArgument | None = None,
    strict: bool = False,
) -> LogsReport:
    """Reads engine logs: the kernels chosen, fallbacks, and the root cause of a crash."""
    from preflight.commands.logs import check_logs
    from preflight.core.arch import Arch
    from preflight.core.names import EngineName, Format
    from preflight.pipeline.user_knowledge import read_user_knowledge

    if not files:
        raise InputError("name at least one log")
    names = [name for listed in ([format] if isinstance(format, str) else format) for name in listed.split(",")]
    return check_logs(
        [expanded(file) for file in files],
        engine=parse("--engine", EngineName, engine),
        formats=[each for name in names if (each := parse("--format", Format, name))],
        checkpoint_path=_path(checkpoint),
        arch=parse("--arch", Arch, arch),
        knowledge=read_user_knowledge(_path(knowledge)),
        strict=strict,
    )


@contextmanager
def serve(
    recipe: PathArgument,
    *,
    engine: str | None = None,
    image: str | None = None,
    engine_version: str | None = None,
    model_path: PathArgument | None = None,
    gpus: str | None = None,
    out: PathArgument = "logs",
    offline: bool = False,
    strict: bool = False,
) -> Iterator[StartedEngine]:
    """Starts a recipe's engine after a run's checks, for your own requests, and stops it when the block ends."""
    from preflight.api import arguments
    from preflight.commands.serve import serve_job
    from preflight.pipeline.options import RunOptions
    from preflight.report.terminal.progress import Progress

    overrides = arguments.overrides_from(engine, image, None, engine_version, _path(model_path), gpus)
    job, *others = arguments.jobs_of([recipe], overrides, launching=True)
    if others:
        raise InputError(f"{job.name} has several engines; choose one with `engine`")
    options = RunOptions(out=expanded(out), offline=offline, strict=strict)
    arguments.check_no_event_loop()
    with serve_job(job, options, Progress()) as started:
        yield started


def _path(path: PathArgument | None) -> Path | None:
    return None if path is None else expanded(path)


def _unless_interrupted(runs: Runs) -> Runs:
    if runs.interrupted:
        raise Interrupted(runs)
    return runs
