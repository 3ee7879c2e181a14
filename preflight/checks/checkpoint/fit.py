"""Whether a checkpoint suits the engine and the cards that a recipe gives it."""

from preflight.checks.checkpoint.memory import check_memory
from preflight.checks.checkpoint.parallel import check_parallel
from preflight.checks.predictions import predicted_failure
from preflight.core.config.job import Job
from preflight.core.facts.checkpoint import Checkpoint
from preflight.core.findings import Evidence, Finding, Status
from preflight.knowledge.catalogue import finding
from preflight.knowledge.gpus import Quirk, quirk


def check_fit(
    job: Job,
    checkpoint: Checkpoint,
    *,
    tensor_parallel: int,
    replicas: int,
    memory_bytes: int | None,
    planning: bool = False,
) -> list[Finding]:
    """`replicas` is the data-parallel size, and `memory_bytes` is one card's."""
    return [
        *_check_quirks(job, checkpoint, planning),
        *check_parallel(job, checkpoint, tensor_parallel, replicas),
        *check_memory(job, checkpoint, tensor_parallel, replicas, memory_bytes, planning=planning),
    ]


def _check_quirks(job: Job, checkpoint: Checkpoint, planning: bool) -> list[Finding]:
    def status(known: Quirk) -> Status:
        if not known.covers(job.engine.version):
            return Status.WARN
        return Status.FAIL if known.certain else predicted_failure(planning)

    return [
        finding(
            "checkpoint-refused",
            status(known),
            f"{known.engine} {known.versions} {known.problem}",
            evidence=[Evidence(source=checkpoint.source or job.model.id, text=f"see the engine's {known.source}")],
        )
        for known in map(quirk, checkpoint.quirks)
        if known.engine is job.engine.name and (known.covers(job.engine.version) or not known.fixed)
    ]
