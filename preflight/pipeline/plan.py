"""`preflight plan`: everything that is known without a GPU or an engine."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from preflight.checks.driver import check_driver
from preflight.checks.flags import check_flags, check_p2p_workaround
from preflight.checks.gpus import choose_gpus
from preflight.checks.host.cards import check_mig
from preflight.checks.host.naming import for_each
from preflight.checks.host.system import check_made_up
from preflight.core.errors import Unavailable
from preflight.core.host import Host
from preflight.core.job import Job
from preflight.core.names import ContainerRuntime
from preflight.core.runs import Runs
from preflight.core.serving import ImageFacts
from preflight.pipeline.batch import take_in_turn
from preflight.pipeline.command import engine_command, note_launch
from preflight.pipeline.extras import Extras
from preflight.pipeline.prediction import (
    check_checkpoint,
    check_room,
    check_support,
    examine_checkpoint,
    format_not_read,
)
from preflight.pipeline.record import Halt, Record
from preflight.pipeline.secrets import check_references, redactor_for
from preflight.pipeline.software import examine_software
from preflight.pipeline.weights import find_weights
from preflight.report.progress import Progress
from preflight.runtimes.base import Cards, Runtime
from preflight.runtimes.container import Container
from preflight.runtimes.images import find_client, inspect_image
from preflight.runtimes.process import ProcessRuntime

_PORT = 8000  # a run takes a free one


@dataclass(frozen=True)
class PlanOptions:
    strict: bool = False
    offline: bool = False
    driver: str | None = None  # in place of the host's
    host: Host | None = None
    extras: Extras = field(default_factory=Extras)


def plan_jobs(jobs: Sequence[Job], options: PlanOptions, progress: Progress) -> Runs:
    def open_record(job: Job) -> Record:
        return Record(job, redactor_for(job), required=["checkpoint-format", "matrix"], strict=options.strict)

    return take_in_turn(jobs, open_record, lambda record: _plan(record, options, progress))


def _plan(record: Record, options: PlanOptions, progress: Progress) -> None:
    job, host = record.job, options.host
    if host:
        _choose_cards(record, host)
    try:
        with suppress(Halt):
            _check_model(record, options)
    except Unavailable as error:
        record.add(format_not_read(error))
    record.add(*check_flags(job, record.facts.checkpoint, planning=True), *check_references(job))
    record.add(*check_p2p_workaround(job, os.environ))
    runtime, arch = _runtime(record), job.gpus.arch if job.gpus else None
    driver = options.driver or (host.driver if host and arch else None)
    if arch and driver:
        mig = any(gpu.mig for gpu in record.facts.gpus or ())
        record.add(*check_driver(driver, arch, job, open_modules=host.open_modules if host else None, mig=mig))
    image = record.facts.image
    record.add(*examine_software(record, progress, image=image, arch=arch, driver=driver, planning=True))
    known = record.facts.model
    model = Path(known.path) if known and known.path else job.model_path or Path(job.model.id)
    command = engine_command(job, runtime, model, _cards(record), _PORT, offline=options.offline, fill=str)
    note_launch(record, runtime, command)


def _choose_cards(record: Record, host: Host) -> None:
    record.note(host=host)
    record.add(*check_made_up(host))
    if wanted := record.job.gpus:
        chosen, found = choose_gpus(host, wanted, None)
        record.note(gpus=chosen or None)
        message = found.message.replace("this machine", "the snapshot").replace("testing", "a run would test", 1)
        record.add(found.model_copy(update={"message": message}))
        record.add(*for_each(chosen, lambda gpu: check_mig(gpu, tested=True)))


def _check_model(record: Record, options: PlanOptions) -> None:
    checkpoint = examine_checkpoint(record, find_weights(record, offline=options.offline), downloaded=False)
    record.add(*check_checkpoint(record.job, checkpoint, weights_required=False))
    record.add(*check_support(record, checkpoint, options.extras, planning=True))
    record.add(*check_room(record, checkpoint, planning=True))
    record.reached("matrix")


def _runtime(record: Record) -> Runtime:
    """With the image itself if it is here; it is never pulled."""
    entry = record.job.engine
    if not entry.image:
        return ProcessRuntime()
    client = entry.runtime or ContainerRuntime.DOCKER
    with suppress(Unavailable):
        client = find_client(entry.runtime)
        record.note(image=inspect_image(client, entry.image))
    absent = ImageFacts(reference=entry.image, runtime=client, id=entry.image, digest=None)
    return Container(record.facts.image or absent, entry.runtime_args)


def _cards(record: Record) -> Cards:
    job, host, chosen = record.job, record.facts.host, record.facts.gpus
    if job.gpus is None:
        return Cards()
    if host and chosen:
        return Cards.of(job.gpus.arch, host, chosen)
    names = job.gpus.devices or [str(index) for index in range(job.gpus.count)]
    indices = tuple(int(name) if name.isdecimal() else position for position, name in enumerate(names))
    return Cards(job.gpus.arch, indices, tuple(names))
