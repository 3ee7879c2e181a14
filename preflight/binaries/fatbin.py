"""Walks the headers of CUDA's fat binaries. NVIDIA does not document them; the tests compare this with cuobjdump."""

import struct
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from preflight.binaries.blob import Blob, Unreadable
from preflight.core.facts.targets import Target

MAGIC = b"\x50\xed\x55\xba"
LZ4, ZSTD = 0x2000, 0x8000
MAX_IMAGES = 200_000
_CONTAINER = struct.Struct("<4sHHQ")
_ENTRY = struct.Struct("<HHIQI4xHHI8xQ8xQ")
_CONTAINER_VERSION, _ENTRY_VERSION = 1, 0x101
_PTX, _CUBIN = 1, 2
_LINK_TIME_KINDS = (8,)  # intermediate code for the linker, which the driver never loads
_SUFFIXES = {0: "", 0x100000: "a", 0x200000: "f"}
_SUFFIX_FLAGS = 0x300000
# The low byte has the word size, debug information and the host's system. 0x1000000 is on all code for Blackwell.
_KNOWN_FLAGS = 0xFF | LZ4 | ZSTD | _SUFFIX_FLAGS | 0x1000000
_PADDING_STEP = 4096


class Image(NamedTuple):
    """A module's code for one target."""

    target: Target
    version: tuple[int, int]  # for PTX, that of its instruction set
    compression: int
    offset: int
    stored: int
    size: int  # after decompression, as its header claims


Module = tuple[Image, ...]


def read_modules(blob: Blob, offset: int, size: int) -> list[Module]:
    """The modules in a range of the file. Every byte of it must be accounted for, so a wrong size cannot hide one."""
    blob.require(offset, size, "the GPU code")
    end, count = offset + size, 0
    modules = []
    while (offset := _past_padding(blob, offset, end)) < end:
        magic, version, header_size, length = _CONTAINER.unpack(blob.read(offset, _CONTAINER.size, "a module"))
        if magic != MAGIC or header_size < _CONTAINER.size:
            raise Unreadable(f"no module starts at byte {offset}, where one should")
        if version != _CONTAINER_VERSION:
            raise Unreadable(f"the module at byte {offset} has version {version}, which is not known")
        start, offset = offset + header_size, offset + header_size + length
        if offset > end:
            raise Unreadable(f"the module at byte {start - header_size} runs past the end of the GPU code")
        if module := tuple(_images(blob, start, offset)):
            modules.append(module)
        if (count := count + len(module) + 1) > MAX_IMAGES:
            raise Unreadable(f"it has more than {MAX_IMAGES} images of GPU code")
    if not count:
        raise Unreadable("its section for GPU code is blank")
    return modules


def _past_padding(blob: Blob, offset: int, end: int) -> int:
    while offset < end:
        chunk = blob.read(offset, min(_PADDING_STEP, end - offset), "the GPU code")
        rest = len(chunk.lstrip(b"\0"))
        offset += len(chunk) - rest
        if rest:
            break
    return offset


def _images(blob: Blob, offset: int, end: int) -> Iterator[Image]:
    for _ in range(MAX_IMAGES):
        if offset == end:
            return
        header = _ENTRY.unpack(blob.read(offset, _ENTRY.size, "an image"))
        kind, version, header_size, padded, compressed, minor, major, number, flags, size = header
        if header_size < _ENTRY.size or offset + header_size + padded > end or compressed > padded:
            raise Unreadable(f"the sizes of the image at byte {offset} do not fit its module")
        if kind not in _LINK_TIME_KINDS:
            if not (target := _target(kind, version, number, flags)):
                fields = f"kind {kind}, version {version:#x}, architecture {number}, flags {flags:#x}"
                raise Unreadable(f"the image at byte {offset} is of a form that is not known ({fields})")
            compression = flags & (LZ4 | ZSTD)
            stored, size = (compressed, size) if compression else (padded, padded)
            yield Image(target, (major, minor), compression, offset + header_size, stored, size)
        offset += header_size + padded
    raise Unreadable(f"it has more than {MAX_IMAGES} images of GPU code")


@cache
def _target(kind: int, version: int, number: int, flags: int) -> Target | None:
    suffix = _SUFFIXES.get(flags & _SUFFIX_FLAGS)
    known = kind in (_PTX, _CUBIN) and version == _ENTRY_VERSION and not flags & ~_KNOWN_FLAGS and 10 <= number < 1000
    return Target(kind == _PTX, number, suffix) if known and suffix is not None else None
