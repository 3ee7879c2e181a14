"""`preflight checkpoint`."""

import os

from preflight.checkpoint.hub import snapshots
from preflight.checkpoint.reader import read_checkpoint, read_snapshot, snapshot_folder
from preflight.checks.checkpoint.contents import check_files, check_format
from preflight.core.errors import InputError, Unavailable
from preflight.core.facts.checkpoint import Checkpoint
from preflight.core.names import is_hub_id
from preflight.core.report import Facts, Report
from preflight.core.util.paths import expanded
from preflight.knowledge.catalogue import unavailable


def inspect_checkpoint(target: str, *, revision: str | None, file: str | None, offline: bool) -> Report:
    try:
        checkpoint = load_checkpoint(target, revision=revision, file=file, offline=offline)
    except Unavailable as error:
        return Report(findings=(unavailable(error),))
    findings = check_format(checkpoint, ()) + check_files(checkpoint, weights_required=False)
    return Report(findings=tuple(findings), facts=Facts(checkpoint=checkpoint))


def load_checkpoint(
    target: str, *, revision: str | None = None, file: str | None = None, offline: bool = False
) -> Checkpoint:
    """A path that exists is never taken for a hub id. Raises Unavailable."""
    if not target:
        raise InputError("name a checkpoint: a folder, a GGUF file or a hub id")
    path = expanded(target)
    if not os.path.lexists(path) and is_hub_id(target):
        return read_snapshot(snapshots.resolve(target, revision or "main", offline=offline), file=file)
    folder = snapshot_folder(path, revision)
    if revision and folder == path:
        raise InputError(f"--revision is for a hub id or a model's folder in the hub cache, and {target} is neither")
    return read_checkpoint(folder, file=file)
