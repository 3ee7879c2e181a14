"""Reads what a checkpoint holds, without loading or downloading its weights."""

import os
from pathlib import Path

from preflight.checkpoint.files import gguf_parts, is_gguf_model
from preflight.checkpoint.gguf.model import read_gguf
from preflight.checkpoint.hub.snapshots import Snapshot
from preflight.checkpoint.shards import has_weights
from preflight.checkpoint.store import BrokenFile, Store
from preflight.checkpoint.transformer import read_transformer
from preflight.core.errors import InputError
from preflight.core.facts.checkpoint import Checkpoint


def read_checkpoint(path: Path, *, file: str | None = None) -> Checkpoint:
    """`path` is a folder, a file in one, or a model's folder in the hub cache. `file` picks among GGUF files."""
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        return _read(Store.of_folder(snapshot_folder(path)), file)
    if not os.path.lexists(path):
        raise InputError(f"{path}: no such file or folder")
    if path.suffix in (".json", ".safetensors"):
        return _read(Store.of_folder(path.parent), file)
    return read_gguf(Store(path.parent, frozenset([path.name])), [path.name])


def read_snapshot(snapshot: Snapshot, *, file: str | None = None) -> Checkpoint:
    """Downloads only JSON, and byte ranges of headers. Raises Unavailable."""
    return _read(Store.of_snapshot(snapshot), file)


def snapshot_folder(folder: Path, revision: str | None = None) -> Path:
    """For a model's folder in the hub cache, the folder of that revision, by default main. Otherwise `folder`."""
    snapshots = folder / "snapshots"
    if not os.path.isdir(snapshots) or os.path.lexists(folder / "config.json"):  # noqa: PTH112
        return folder
    try:
        commits = sorted(entry.name for entry in snapshots.iterdir())
        ref = folder / "refs" / (revision or "main")
        commit = ref.read_text(errors="replace").strip() if ref.is_file() else revision
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from None
    if len(chosen := [name for name in commits if name.startswith(commit or "")]) != 1:
        held = ", ".join(commits) or "no snapshot"
        raise InputError(f"{folder} has no revision '{revision or 'main'}'; it holds {held}")
    return snapshots / chosen[0]


def _read(store: Store, file: str | None) -> Checkpoint:
    if file or (any(map(is_gguf_model, store.names)) and not has_weights(store)):
        try:
            parts = gguf_parts(store.names, file)
        except InputError as error:
            raise InputError(f"{store.where()}: {error}") from None
        return read_gguf(store, parts)
    try:
        return read_transformer(store)
    except BrokenFile as error:
        return Checkpoint(formats=(), moe=False, unknown=str(error), faults=(error.fault,))
