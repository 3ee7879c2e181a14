"""Undoes gzip, xz, zstd and bzip2.

The libraries' own file classes are not used: they pass over a zstd file that is cut short, and over a damaged second
part of an xz or bzip2 file, and so would hide a log's end.
"""

from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from preflight.core.errors import InputError
from preflight.core.util.filetypes import BZIP2, GZIP, XZ, ZSTD, FileType

_FEED = 1024  # packed bytes at a time, since they can grow many thousand times

_Library = tuple[Callable[[], Any], type[Exception]]  # makes a decompressor; what that raises on damage


def _gzip() -> _Library:
    import zlib

    return lambda: zlib.decompressobj(16 + zlib.MAX_WBITS), zlib.error


def _xz() -> _Library:
    import lzma

    return lzma.LZMADecompressor, lzma.LZMAError


def _zstd() -> _Library:
    from preflight.core.util.zstd import zstd

    options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}  # for `zstd --long`
    return lambda: zstd.ZstdDecompressor(options=options), zstd.ZstdError


def _bzip2() -> _Library:
    import bz2

    return bz2.BZ2Decompressor, OSError


PACKINGS = {GZIP: ("gzip", _gzip), XZ: ("xz", _xz), ZSTD: ("zstd", _zstd), BZIP2: ("bzip2", _bzip2)}


def unpack(stream: BinaryIO, packing: FileType, name: str) -> Iterator[bytes]:
    """The content, in chunks that are never empty. Several packed files may be joined, as by `cat`."""
    title, library = PACKINGS[packing]
    new_decompressor, damage = library()

    def damaged(cause: object) -> InputError:
        return InputError(f"{name} is a damaged or incomplete {title} file: {cause}; copy or pack the log again")

    packed = b""
    while packed := packed or stream.read(_FEED):
        if not (packed := packed.lstrip(b"\0")):  # padding
            continue
        decompressor = new_decompressor()
        while True:
            try:
                chunk = decompressor.decompress(packed)
            except damage as error:
                raise damaged(error) from None
            if chunk:
                yield chunk
            if decompressor.eof:
                break
            if not (packed := stream.read(_FEED)):
                raise damaged("its end is missing")
        packed = decompressor.unused_data
