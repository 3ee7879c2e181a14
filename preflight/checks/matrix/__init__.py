"""Looks up a job's checkpoint and flags in the support matrix."""

from collections.abc import Sequence

from preflight.checks.matrix.method import check_method
from preflight.checks.matrix.query import MatrixQuery
from preflight.checks.matrix.settings import check_settings
from preflight.checks.matrix.weights import check_weights
from preflight.core.config.job import Job
from preflight.core.facts.checkpoint import Checkpoint
from preflight.core.facts.matrix import Cell, MatrixRow
from preflight.core.findings import Finding, Status
from preflight.core.names import EngineName
from preflight.engines import ENGINES
from preflight.knowledge import versions
from preflight.knowledge.catalogue import finding


def check_matrix(
    job: Job, checkpoint: Checkpoint, *, tensor_parallel: int, planning: bool, extra: Sequence[MatrixRow] = ()
) -> tuple[list[Cell], list[Finding]]:
    """The cells of the main model's weights come first. They give the engine's automatic choice, not a forced one."""
    refusals = check_method(job.engine, checkpoint, planning=planning, extra=extra)
    if job.gpus is None:
        skipped = finding("matrix-support", Status.SKIPPED, "the support matrix is about GPUs, and this is a CPU run")
        return [], [*refusals, skipped]
    query = MatrixQuery(job.engine, job.gpus.arch, checkpoint, extra)
    checked = [*check_weights(query, planning=planning), *check_settings(query, tensor_parallel)]
    cells = dict.fromkeys(cell for cell, _ in checked)
    findings = dict.fromkeys(found for _, found in checked if found)
    if any(found.status is Status.FAIL for found in refusals):  # a checkpoint that does not load gets no pass
        findings = {found: None for found in findings if found.status is not Status.PASS}
    return list(cells), [*check_version(job.engine.name, job.engine.version), *refusals, *findings]


def check_version(engine: EngineName, version: str) -> list[Finding]:
    """A finding if the matrix does not cover this version."""
    title, span = ENGINES[engine].title, versions.span(engine)
    match versions.classify(engine, version):
        case "covered":
            return []
        case "newer":
            message = f"{title} {version} is newer than the matrix ({span}), so the newest rows stand in for it"
            return [finding("matrix-version", Status.WARN, message)]
        case _:
            message = f"the matrix covers {title} {span}, and knows nothing of {version}"
            fix = "pin a release in that range, or add rows with --knowledge"
            return [finding("matrix-version", Status.UNKNOWN, message, fix=fix)]
