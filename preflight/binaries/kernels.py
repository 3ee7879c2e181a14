"""The kernels, the source file and the toolkit of a module, from the strings in one of its images."""

import io
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from preflight.binaries import elf
from preflight.binaries.blob import MAX_READ, Blob, Unreadable
from preflight.binaries.fatbin import LZ4, ZSTD, Image, Module

MAX_KERNELS = 6
_STEP = 2**17
_ZSTD_HEADER = 18
_CUBIN_KERNEL = re.compile(rb"\0\.text\.([\w$]{1,400})")
_PTX_KERNEL = re.compile(rb"\.entry\s+([\w$]{1,400})")
# nvcc makes private names unique with the file's name: _INTERNAL_<hash>_<length>_<name>_cu_<hash>
_SOURCES = [re.compile(mark + rb"_[0-9a-f]{8}_(\d{1,3})_(\w{1,255})") for mark in (b"_INTERNAL", b"_GLOBAL__N_")]
_TOOLKIT = re.compile(rb"Cuda compilation tools, release (\d{1,2}\.\d{1,2})")
_NAME_PART = re.compile(r"L?(\d{1,3})")
_PLACEHOLDER = "EmptyKernel"  # CUB puts one into every file that includes it


class Contents(NamedTuple):
    kernels: tuple[str, ...]
    source: str | None
    empty: bool


class _Range:
    def __init__(self, blob: Blob, image: Image) -> None:
        self._blob, self._offset, self._end = blob, image.offset, image.offset + image.stored

    def read(self, size: int, /) -> bytes:
        data = self._blob.read(self._offset, min(size, self._end - self._offset), "an image")
        self._offset += len(data)
        return data


class _ZstdRange:
    """Not ZstdFile, which reads far ahead: usually only an image's first bytes are needed."""

    def __init__(self, blob: Blob, image: Image) -> None:
        self._packed = _Range(blob, image)
        self._begin_frame()

    def _begin_frame(self) -> None:
        from preflight.core.util.zstd import zstd

        self._frame = zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: MAX_READ.bit_length()})

    def read(self, size: int, /) -> bytes:
        data = b""
        while len(data) < size and not (data and self._frame.eof):
            packed = b""
            if self._frame.eof:
                packed = self._frame.unused_data
                self._begin_frame()
            if self._frame.needs_input and not (packed := packed or self._packed.read(2**14)):
                break
            data += self._frame.decompress(packed, size - len(data))
        return data


def contents_of(blob: Blob, module: Module) -> Contents:
    image = _smallest(module)
    pattern = _PTX_KERNEL if image.target.ptx else _CUBIN_KERNEL
    data = _unpack(blob, image, strings_only=not image.target.ptx)
    kernels = _kernels(pattern, data)
    if not kernels and len(data) < image.size:
        data = _unpack(blob, image)
        kernels = _kernels(pattern, data)
    whole = len(data) >= image.size and (b".version" in data if image.target.ptx else data.startswith(elf.MAGIC))
    return Contents(kernels, _source(data), empty=whole and not kernels)


def toolkit_of(blob: Blob, modules: Iterable[Module]) -> str | None:
    """Recent toolkits write their version into each cubin."""
    image = _smallest([image for module in modules for image in module])
    stated = _TOOLKIT.search(_unpack(blob, image))
    return stated[1].decode() if stated else None


def _plain_name(symbol: str) -> tuple[str, str]:
    """`vllm::act_kernel` for `_ZN4vllm10act_kernelIfEEvPT_`, and the start that all of its instances share."""
    nested = symbol.startswith("_ZN")
    position = 3 if nested else 2
    parts: list[str] = []
    while symbol.startswith("_Z") and (nested or not parts) and (length := _NAME_PART.match(symbol, position)):
        position = length.end() + int(length[1])
        parts.append(symbol[length.end() : position])
    name = "::".join(part for part in parts if not part.startswith("_GLOBAL__N"))
    return (name, symbol[: position + 1]) if name else (symbol, f"{symbol}\0")


def _smallest(images: Iterable[Image]) -> Image:
    return min(images, key=lambda image: (image.target.ptx, image.size))


def _kernels(pattern: re.Pattern[bytes], data: bytes) -> tuple[str, ...]:
    """Without template arguments, which would run to kilobytes."""
    names: dict[str, None] = {}
    seen: tuple[bytes, ...] = ()
    for match in pattern.finditer(data):
        if data.startswith(seen, match.start(1)):
            continue
        name, start = _plain_name(match[1].decode())
        seen = (start.encode(), *seen[:MAX_KERNELS])
        if not name.endswith(_PLACEHOLDER):
            names[name] = None
        if len(names) == MAX_KERNELS:
            break
    return tuple(names)


def _source(data: bytes) -> str | None:
    for pattern in _SOURCES:
        if match := pattern.search(data):
            stem, _, extension = match[2][: int(match[1])].decode().rpartition("_")
            return f"{stem}.{extension}"
    return None


def _unpack(blob: Blob, image: Image, *, strings_only: bool = False) -> bytes:
    """At most MAX_READ bytes of an image, whatever it claims."""
    if image.compression == ZSTD:
        return _zstd(blob, image, strings_only)
    if image.compression == LZ4:
        return _read_all(io.BytesIO(_lz4(blob, image)).read, strings_only)
    return _read_all(_Range(blob, image).read, strings_only)


def _zstd(blob: Blob, image: Image, strings_only: bool) -> bytes:
    from preflight.core.util.zstd import zstd

    try:
        stated = zstd.get_frame_info(_Range(blob, image).read(_ZSTD_HEADER)).decompressed_size
        data = _read_all(_ZstdRange(blob, image).read, strings_only)
    except zstd.ZstdError as error:
        raise Unreadable(f"the image at byte {image.offset} cannot be decompressed: {error}") from None
    if stated not in (None, image.size) or len(data) < min(image.size, _STEP if strings_only else MAX_READ):
        raise Unreadable(f"the image at byte {image.offset} does not have the {image.size} bytes that it claims")
    return data


def _lz4(blob: Blob, image: Image) -> bytes:
    import lz4.block

    if image.size > 255 * image.stored:
        raise Unreadable(f"the image at byte {image.offset} claims more bytes than LZ4 can yield")
    if max(image.size, image.stored) > MAX_READ:
        return b""  # a block cannot be unpacked in part
    try:
        return bytes(lz4.block.decompress(blob.read(image.offset, image.stored, "an image"), image.size))
    except lz4.block.LZ4BlockError:
        raise Unreadable(f"the image at byte {image.offset} cannot be decompressed") from None


def _read_all(read: Callable[[int], bytes], strings_only: bool) -> bytes:
    """A cubin starts with its string tables, and two NUL bytes in a row show that they have ended."""
    data = io.BytesIO()
    while data.tell() < MAX_READ and (chunk := read(_STEP)):
        data.write(chunk)
        if strings_only and b"\0\0" in chunk[-512:] and b"\0\0" in chunk[-1024:-512]:
            break
    return data.getvalue()
