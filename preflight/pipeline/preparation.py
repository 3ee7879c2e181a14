"""The stages of a run before its engine starts, in order."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from preflight.checks.flags import check_flags, check_p2p_workaround
from preflight.checks.pins import check_pins
from preflight.checks.software.outcome import reconcile
from preflight.core.host import Gpu
from preflight.pipeline import interrupts
from preflight.pipeline.cards import claim_cards
from preflight.pipeline.command import engine_command, note_launch
from preflight.pipeline.links import check_links
from preflight.pipeline.opening import save_recipe
from preflight.pipeline.options import RunOptions
from preflight.pipeline.prediction import check_checkpoint, check_room, check_support, examine_checkpoint
from preflight.pipeline.record import Record
from preflight.pipeline.runtime import open_runtime
from preflight.pipeline.secrets import check_references
from preflight.pipeline.serving import free_ports
from preflight.pipeline.software import examine_software
from preflight.pipeline.watching import Watch, watch_cards
from preflight.pipeline.weights import fetch_weights, find_weights
from preflight.recipe.variables import expand
from preflight.report.progress import Progress
from preflight.runtimes.base import Command, Runtime

_BREAKDOWNS = ("engine-died", "request-failed")


@dataclass(frozen=True)
class Prepared:
    runtime: Runtime
    commands: list[Command]  # one for each replica
    watch: Watch


@contextmanager
def prepared(record: Record, options: RunOptions, progress: Progress, used: dict[str, Gpu]) -> Iterator[Prepared]:
    """The engine runs inside the block. `used` keeps each card as it was before this command's first engine on it."""
    job = record.job
    groups = claim_cards(record, progress, list(used.values()), options.order, every=options.all_gpus)
    runtime, model = _bring_model_and_engine(record, options, progress)

    driver = record.facts.host.driver if record.facts.host else None
    predictions = examine_software(
        record, progress, image=record.facts.image, arch=groups[0].arch, driver=driver, planning=False
    )
    record.add(*check_pins(job, record.facts))
    record.gate(*predictions)

    commands = [
        engine_command(job, runtime, model, cards, port, offline=options.offline, fill=expand)
        for cards, port in zip(groups, free_ports(len(groups)), strict=True)
    ]
    note_launch(record, runtime, commands[0])
    for gpu in record.facts.gpus or ():
        used.setdefault(gpu.uuid, gpu)
    try:
        with watch_cards(record, record.facts.gpus or (), options.order, own_engine=True) as watch:
            check_links(record, runtime, commands, progress)
            yield Prepared(runtime, commands, watch)
    finally:
        with interrupts.held():
            record.replace(predictions, reconcile(predictions, record.findings, served=_served(record)))


def _bring_model_and_engine(record: Record, options: RunOptions, progress: Progress) -> tuple[Runtime, Path]:
    """All that the metadata can tell is checked before the long downloads."""
    job = record.job
    progress.stage("reading the checkpoint")
    weights = find_weights(record, offline=options.offline)
    checkpoint = examine_checkpoint(record, weights, downloaded=False)
    early = check_checkpoint(job, checkpoint, weights_required=weights.snapshot is None)
    record.gate(*early)
    support = check_support(record, checkpoint, options.extras, planning=False)
    room = check_room(record, checkpoint, planning=False)
    record.add(*check_p2p_workaround(job, os.environ))
    record.gate(*support, *check_flags(job, checkpoint), *check_references(job), *room)

    runtime = open_runtime(record, progress, offline=options.offline)
    fetch_weights(record, weights, progress)
    save_recipe(record)
    if weights.snapshot:
        checkpoint = examine_checkpoint(record, weights, downloaded=True)
        record.replace(early, [])
        record.gate(*check_checkpoint(job, checkpoint, weights_required=True))
    return runtime, weights.path


def _served(record: Record) -> bool:
    """Whether the engine answered every request of every test."""
    broke = any(found.rule in _BREAKDOWNS for found in record.findings)
    return not broke and not record.pending
