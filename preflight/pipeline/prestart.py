"""The stages of a run before its engine starts, in order."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from preflight.checks.recipe.flags import check_flags, check_p2p_workaround
from preflight.checks.recipe.pins import check_pins
from preflight.checks.software.reconcile import reconcile
from preflight.core.facts.host import Gpu
from preflight.pipeline import interrupts
from preflight.pipeline.builder import ReportBuilder
from preflight.pipeline.options import RunOptions
from preflight.pipeline.secrets import check_references
from preflight.pipeline.setup import save_recipe
from preflight.pipeline.stages.all_reduce import run_all_reduce
from preflight.pipeline.stages.checkpoint import Weights, fetch_weights, find_weights
from preflight.pipeline.stages.engine import free_ports
from preflight.pipeline.stages.estimate import estimate_run
from preflight.pipeline.stages.gpus import claim_gpus
from preflight.pipeline.stages.launch import engine_command, note_launch
from preflight.pipeline.stages.rehearsal import gate_run, rehearse_job
from preflight.pipeline.stages.runtime import open_runtime
from preflight.pipeline.stages.software import examine_software
from preflight.pipeline.stages.static_checks import check_checkpoint, check_memory, check_support, examine_checkpoint
from preflight.pipeline.stages.telemetry import GpuWatch, watch_gpus
from preflight.recipe.variables import expand
from preflight.report.terminal.progress import Progress
from preflight.runtimes.base import Command, Runtime

_SERVING_FAILURES = ("engine-died", "request-failed")


@dataclass(frozen=True)
class LaunchPlan:
    runtime: Runtime
    commands: list[Command]  # one for each replica
    watch: GpuWatch


@contextmanager
def prestart(
    builder: ReportBuilder, options: RunOptions, progress: Progress, used: dict[str, Gpu]
) -> Iterator[LaunchPlan]:
    """The engine runs in this block. `used` records each GPU's state before this command first ran an engine on it."""
    job = builder.job
    groups = claim_gpus(builder, progress, list(used.values()), options)
    runtime, weights = _fetch_model_and_engine(builder, options, progress)

    driver = builder.facts.host.driver if builder.facts.host else None
    predictions = examine_software(
        builder, progress, image=builder.facts.image, arch=groups[0].arch, driver=driver, planning=False
    )
    builder.add(*check_pins(job, builder.facts))
    builder.gate(*predictions)
    if options.rehearse:
        result = rehearse_job(builder, weights, options.knowledge, progress, offline=options.offline)
        gate_run(builder, *result, options.baselines, progress)

    commands = [
        engine_command(job, runtime, weights.path, gpus, port, offline=options.offline, fill=expand)
        for gpus, port in zip(groups, free_ports(len(groups)), strict=True)
    ]
    note_launch(builder, runtime, commands[0])
    for gpu in builder.facts.gpus or ():
        used.setdefault(gpu.uuid, gpu)
    try:
        with watch_gpus(builder, builder.facts.gpus or (), options.order, own_engine=True) as watch:
            run_all_reduce(builder, runtime, commands, progress)
            yield LaunchPlan(runtime, commands, watch)
    finally:
        with interrupts.deferred():
            builder.replace(predictions, reconcile(predictions, builder.findings, served=_served(builder)))


def _fetch_model_and_engine(builder: ReportBuilder, options: RunOptions, progress: Progress) -> tuple[Runtime, Weights]:
    """Checks everything that the metadata shows before the long downloads begin."""
    job = builder.job
    progress.stage("reading the checkpoint")
    weights = find_weights(builder, offline=options.offline)
    checkpoint = examine_checkpoint(builder, weights, downloaded=False)
    early = check_checkpoint(job, checkpoint, weights_required=weights.snapshot is None)
    builder.gate(*early)
    support = check_support(builder, checkpoint, options.knowledge, planning=False)
    memory = check_memory(builder, checkpoint, planning=False)
    cache = estimate_run(builder, builder.facts.gpus or ())
    progress.warn(cache)
    builder.add(*cache, *check_p2p_workaround(job, os.environ))
    builder.gate(*support, *check_flags(job, checkpoint), *check_references(job), *memory)

    runtime = open_runtime(builder, progress, offline=options.offline)
    fetch_weights(builder, weights, progress)
    save_recipe(builder)
    if weights.snapshot:
        checkpoint = examine_checkpoint(builder, weights, downloaded=True)
        builder.replace([*early, *cache], estimate_run(builder, builder.facts.gpus or ()))
        builder.gate(*check_checkpoint(job, checkpoint, weights_required=True))
    return runtime, weights


def _served(builder: ReportBuilder) -> bool:
    """Whether the engine answered every request of every test."""
    broke = any(found.rule in _SERVING_FAILURES for found in builder.findings)
    return not broke and not builder.pending
