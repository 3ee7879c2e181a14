"""The header of a safetensors file: an 8-byte length, then that much JSON."""

from typing import Annotated, NamedTuple

import msgspec

from preflight.checkpoint.store import BrokenFile, Store
from preflight.core.facts.checkpoint import FaultKind

MAX_HEADER_BYTES = 100_000_000  # the format's own limit


class Tensor(NamedTuple):
    file: str
    dtype: str = ""  # empty where only an index names the tensor
    shape: tuple[int, ...] = ()
    size: int = 0


_Count = Annotated[int, msgspec.Meta(ge=0)]


class _Entry(msgspec.Struct, gc=False):
    """The defaults are for `__metadata__`, and do not pass for a tensor."""

    dtype: str = ""
    shape: tuple[_Count, ...] | None = None
    data_offsets: tuple[_Count, _Count] = (1, 0)


_HEADER = msgspec.json.Decoder(dict[str, _Entry])


def read_header(store: Store, name: str) -> dict[str, Tensor]:
    """Raises BrokenFile unless the file is exactly as long as its header says."""
    size = store.size(name)
    start = store.read(name, 0, 9)
    if len(start) < 9:
        raise BrokenFile("truncated", name, f"has only {size} bytes")
    length = int.from_bytes(start[:8], "little")
    if length > MAX_HEADER_BYTES or start[8:] not in b"{ ":
        raise BrokenFile("damaged", name, "does not start with a safetensors header")
    if 8 + length > size:
        raise BrokenFile("truncated", name, f"ends inside its header, after {size:,} bytes")
    try:
        tensors, end = _parse(store.read(name, 8, length), name)
    except (ValueError, RecursionError):
        raise BrokenFile("damaged", name, "has a header that does not describe tensors") from None
    if (expected := 8 + length + end) != size:
        kind: FaultKind = "truncated" if size < expected else "damaged"
        raise BrokenFile(kind, name, f"has {size:,} bytes, but its header describes {expected:,}")
    return tensors


def _parse(header: bytes, file: str) -> tuple[dict[str, Tensor], int]:
    """A mixture of experts has some hundred thousand tensors of a few kinds, so each kind is made once."""
    entries = _HEADER.decode(header)
    entries.pop("__metadata__", None)
    kinds: dict[tuple[object, ...], Tensor] = {}
    tensors, last = {}, 0
    for name, entry in entries.items():
        begin, end = entry.data_offsets
        if not (tensor := kinds.get(key := (entry.dtype, entry.shape, end - begin))):
            if not entry.dtype or entry.shape is None or end < begin:
                raise ValueError(name)
            tensor = kinds[key] = Tensor(file, entry.dtype, entry.shape, end - begin)
        tensors[name] = tensor
        if end > last:
            last = end
    return tensors, last
