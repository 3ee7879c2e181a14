"""Which weight files a checkpoint should have, and whether each is whole."""

import re
import zipfile
from codecs import BOM_UTF8
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import msgspec

from preflight.checkpoint.json_object import JsonObject, json_bytes
from preflight.checkpoint.safetensors import Tensor, read_header
from preflight.checkpoint.store import BrokenFile, Store
from preflight.core.errors import InputError
from preflight.core.facts.checkpoint import Fault
from preflight.core.util.text import excerpt

_NUMBERED = re.compile(r"(.*-)(\d{5})(-of-0?(\d{5})\.\w+)")
_MAX_SHARDS = 10_000
# Each layout's index and files. A checkpoint may hold its weights in several; an engine loads one.
_TRANSFORMERS = ("model.safetensors.index.json", r"(?!consolidated|adapter_)[^/.][^/]*\.safetensors")
_MISTRAL = ("consolidated.safetensors.index.json", r"consolidated[^/]*\.safetensors")
_PICKLE = ("pytorch_model.bin.index.json", r"(?:pytorch_model|model)[^/]*\.(?:bin|pt)")
_TOKENIZERS = ("tokenizer.json", "tokenizer.model", "tokenizer_config.json", "tekken.json", "tiktoken.model")


class _Index(msgspec.Struct):
    weight_map: dict[str, str] = {}
    metadata: dict[str, Any] | None = None


@dataclass
class Shards:
    files: list[str] = field(default_factory=list)  # empty for a folder of metadata
    size: int = 0  # of the files
    index: dict[str, str] = field(default_factory=dict)  # each tensor's file
    indexed_size: int = 0
    tensors: dict[str, Tensor] = field(default_factory=dict)  # from the headers that were read
    unread: list[str] = field(default_factory=list)  # on the hub, broken, or pickles
    faults: list[Fault] = field(default_factory=list)


def has_weights(store: Store) -> bool:
    return any(_files(store, pattern) for _, pattern in (_TRANSFORMERS, _MISTRAL, _PICKLE))


def with_siblings(names: list[str]) -> list[str]:
    """Adds the other parts that a name such as model-00001-of-00003.safetensors implies."""
    series = {(m[1], m[3], int(m[4])) for name in names if (m := _NUMBERED.fullmatch(name))}
    promised = []
    for stem, tail, count in sorted(series):
        if count > _MAX_SHARDS:
            raise InputError(f"{stem}*{tail} claims {count} parts; the limit is {_MAX_SHARDS}")
        # gpt-oss counts from zero, up to and including the total; others from zero stop short of it.
        last = count - 1 if f"{stem}00000{tail}" in names else count
        promised += [f"{stem}{number:05}{tail}" for number in range(1, last + 1)]
    return sorted({*names, *promised})


def read_shards(store: Store, *, mistral: bool) -> Shards:
    layouts = [_MISTRAL, _TRANSFORMERS] if mistral else [_TRANSFORMERS, _MISTRAL]
    present = [layout for layout in layouts if _files(store, layout[1])]
    if not present:
        present = [_PICKLE if _files(store, _PICKLE[1]) else layouts[0]]
    shards, *copies = [_read_layout(store, *layout) for layout in present]
    shards.faults += [fault for copy in copies for fault in copy.faults]
    for name in store.names.intersection(_TOKENIZERS):
        try:
            store.size(name)
        except BrokenFile as error:
            shards.faults.append(error.fault)
    return shards


def _files(store: Store, pattern: str) -> list[str]:
    return sorted(name for name in store.names if re.fullmatch(pattern, name))


def _read_layout(store: Store, index_name: str, pattern: str) -> Shards:
    shards, listed = Shards(), []
    try:
        if index_name in store.names and store.can_read(index_name):
            listed = _read_index(store, index_name, shards)
    except BrokenFile as error:
        shards.faults.append(error.fault)
    found = _files(store, pattern)
    if found or any(name in store.names or (store.folder / name).exists() for name in listed):
        shards.files = listed or with_siblings(found)
    for name in shards.files:
        try:
            shards.size += store.size(name)
            _read_file(store, name, shards)
        except BrokenFile as error:
            shards.faults.append(error.fault)
            shards.unread.append(name)
    return shards


def _read_index(store: Store, name: str, shards: Shards) -> list[str]:
    """Returns the files that it lists. msgspec reads a large index in a third of the time of `json`."""
    try:
        index = msgspec.json.decode(json_bytes(store, name).removeprefix(BOM_UTF8), type=_Index)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{store.where(name)} is not a valid index of tensors: {excerpt(str(error))}") from None
    files = sorted(set(index.weight_map.values()))
    for file in files:
        path = PurePosixPath(file)
        if path.is_absolute() or ".." in path.parts or not file.isprintable() or not 0 < len(file.encode()) < 256:
            raise InputError(f"{store.where(name)} names a file outside the checkpoint: '{excerpt(file, 80)}'")
    shards.index, shards.indexed_size = index.weight_map, JsonObject(index.metadata or {}).number("total_size")
    return files


def _read_file(store: Store, name: str, shards: Shards) -> None:
    if store.is_remote(name):
        shards.unread.append(name)
    elif name.endswith(".safetensors"):
        shards.tensors |= read_header(store, name)
    else:
        start = store.read(name, 0, 4)
        if len(start) < 4 or (start == b"PK\3\4" and not zipfile.is_zipfile(store.folder / name)):
            raise BrokenFile("truncated", name, "lacks the end of its archive")
        shards.unread.append(name)
