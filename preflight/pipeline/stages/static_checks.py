"""The checks that need no running engine. `run` halts where they fail; `plan` consists of them."""

from preflight.checkpoint.reader import read_checkpoint, read_snapshot
from preflight.checks.checkpoint.contents import check_files, check_format
from preflight.checks.checkpoint.fit import check_fit
from preflight.checks.matrix import check_matrix
from preflight.core.config.job import Job
from preflight.core.errors import InputError, Unavailable
from preflight.core.facts.checkpoint import Checkpoint
from preflight.core.findings import Finding, Status
from preflight.engines import ENGINES
from preflight.knowledge.catalogue import finding, unavailable
from preflight.pipeline.builder import Halt, ReportBuilder
from preflight.pipeline.stages.checkpoint import Weights
from preflight.pipeline.user_knowledge import UserKnowledge


def examine_checkpoint(builder: ReportBuilder, weights: Weights, *, downloaded: bool) -> Checkpoint:
    """Before the download, only a hub model's metadata is read."""
    try:
        if weights.snapshot and not downloaded:
            checkpoint = read_snapshot(weights.snapshot, file=weights.names[0] if weights.is_gguf else None)
        else:
            checkpoint = read_checkpoint(weights.path)
    except InputError as error:
        builder.add(finding("checkpoint-files", Status.FAIL, str(error)))
        raise Halt from None
    builder.note(checkpoint=checkpoint)
    return checkpoint


def format_not_read(error: Unavailable) -> Finding:
    """For a command that goes on without the checkpoint."""
    fix = error.fix or "check model.id, the network and HF_TOKEN, or name a copy on this machine with --model-path"
    return unavailable(Unavailable("checkpoint-format", f"the format was not read: {error}", fix))


def check_checkpoint(job: Job, checkpoint: Checkpoint, *, weights_required: bool) -> list[Finding]:
    return [*check_format(checkpoint, job.model.format), *check_files(checkpoint, weights_required=weights_required)]


def check_support(
    builder: ReportBuilder, checkpoint: Checkpoint, knowledge: UserKnowledge, *, planning: bool
) -> list[Finding]:
    job = builder.job
    cells, findings = check_matrix(
        job, checkpoint, tensor_parallel=_sizes(job)["tensor"], planning=planning, extra=knowledge.matrix
    )
    builder.note(matrix=tuple(cells))
    return findings


def check_memory(builder: ReportBuilder, checkpoint: Checkpoint, *, planning: bool) -> list[Finding]:
    sizes = _sizes(builder.job)
    memory = min((gpu.memory_bytes for gpu in builder.facts.gpus or () if gpu.memory_bytes), default=None)
    return check_fit(
        builder.job,
        checkpoint,
        tensor_parallel=sizes["tensor"],
        replicas=sizes["data"],
        memory_bytes=memory,
        planning=planning,
    )


def _sizes(job: Job) -> dict[str, int]:
    return ENGINES[job.engine.name].effective_sizes(job.engine.args, job.gpus.count if job.gpus else 0)
