"""The stages that find a job's checkpoint and download it."""

import os
from dataclasses import dataclass
from pathlib import Path

from preflight.checkpoint.files import gguf_parts, transformers_files
from preflight.checkpoint.hub import snapshots, transfer
from preflight.checkpoint.reader import snapshot_folder
from preflight.core.config.job import Job
from preflight.core.errors import InputError, Unavailable
from preflight.core.facts.serving import ModelFacts
from preflight.core.findings import Status
from preflight.core.names import Format
from preflight.core.util.text import byte_size
from preflight.engines import ENGINES
from preflight.knowledge.catalogue import finding
from preflight.pipeline.builder import ReportBuilder
from preflight.report.terminal.progress import Progress


@dataclass(frozen=True)
class Weights:
    path: Path  # what the engine is given: a folder, or the first part of a GGUF model
    names: tuple[str, ...] = ()  # the files to download
    snapshot: snapshots.Snapshot | None = None

    @property
    def commit(self) -> str | None:
        return self.snapshot.commit if self.snapshot else None

    @property
    def is_gguf(self) -> bool:
        return self.path.suffix == ".gguf"


def find_weights(builder: ReportBuilder, *, offline: bool) -> Weights:
    """Resolves the revision. Every later stage, and the engine, gets that commit and no other."""
    job = builder.job
    try:
        weights = _local(job, job.model_path) if job.model_path else _on_hub(job, offline)
    except InputError as error:
        raise Unavailable("download", f"{job.model.id}: {error}", "correct `model` in the recipe") from None
    commit = weights.commit
    revision = job.model.revision if commit else None
    builder.note(model=ModelFacts(id=job.model.id, revision=revision, commit=commit, path=str(weights.path)))
    if weights.snapshot and weights.snapshot.offline and not offline and revision != commit:
        builder.add(finding("download", Status.INFO, f"the hub was not in reach; the cache says what {revision} is"))
    return weights


def fetch_weights(builder: ReportBuilder, weights: Weights, progress: Progress) -> None:
    snapshot = weights.snapshot
    if snapshot is None:
        builder.add(finding("download", Status.SKIPPED, f"the model is a local path: {weights.path}"))
        return
    if snapshot.missing(weights.names):
        progress.stage(f"downloading {snapshot.repo}")
        transfer.download(snapshot, weights.names, progress.transferred)
    snapshots.remember(snapshot, builder.job.model.revision)
    size = byte_size(sum(snapshot.files[name] for name in weights.names))
    builder.add(finding("download", Status.PASS, f"{snapshot.repo} is here at commit {snapshot.commit} ({size})"))


def _on_hub(job: Job, offline: bool) -> Weights:
    snapshot = snapshots.resolve(job.model.id, job.model.revision, offline=offline)
    if not _is_gguf(job, list(snapshot.files)):
        return Weights(snapshot.folder, tuple(transformers_files(snapshot.files)), snapshot)
    parts = gguf_parts(snapshot.files, job.model.file)
    return Weights(snapshot.folder / parts[0], tuple(parts), snapshot)


def _local(job: Job, path: Path) -> Weights:
    if not os.access(path, os.R_OK):
        problem = "cannot be read by this user" if os.path.exists(path) else "does not exist"  # noqa: PTH110
        fix = "correct model.id, which is relative to the recipe, or give --model-path"
        raise Unavailable("download", f"the model's path {path} {problem}", fix)
    path = snapshot_folder(path, job.model.revision)
    names = [str(file.relative_to(path)) for pattern in ("*.gguf", "*/*.gguf") for file in path.glob(pattern)]
    return Weights(path / gguf_parts(names, job.model.file)[0] if _is_gguf(job, names) else path)


def _is_gguf(job: Job, names: list[str]) -> bool:
    """False if there is no GGUF file; `checkpoint-format` then reports the mismatch with the recipe."""
    wanted = Format.GGUF in job.model.format or ENGINES[job.engine.name].reads_gguf_only
    return wanted and any(name.endswith(".gguf") for name in names)
