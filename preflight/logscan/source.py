"""Opens a log, from a file or standard input, as UTF-8 whatever form it was saved in."""

import codecs
import io
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, cast

from preflight.core.errors import InputError
from preflight.core.util.filetypes import HEAD, file_type
from preflight.logscan.unpacking import PACKINGS, unpack

STDIN = Path("-")

_CHUNK = 1 << 20
_ASCII_LINE = re.compile(rb"\n\0?[ -~]{24}")
_MOST_PACKINGS = 4  # nested, as in engine.log.gz.xz


def name_of(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


@contextmanager
def open_log(path: Path) -> Iterator[BinaryIO]:
    """The log as a stream of UTF-8. An uncompressed log can be read further as it grows."""
    name = name_of(path)
    with ExitStack() as stack:
        with read_errors(name):
            file = sys.stdin.buffer if path == STDIN else stack.enter_context(path.open("rb"))
            stream = _as_utf8(file, name)
        yield stream


@contextmanager
def read_errors(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}") from None


def _as_utf8(stream: BinaryIO, name: str) -> BinaryIO:
    head, stream = _peek(stream)
    for _ in range(_MOST_PACKINGS):
        if (packing := file_type(head)) in PACKINGS:
            assert packing
            head, stream = _peek(_stream(partial(next, unpack(stream, packing, name), b"")))
    if found := file_type(head):
        advice = "save the log as plain text" if found.kind == "workbook" else found.advice
        raise InputError(f"{name} is {found.name}, not a log; {advice}, and give the file with the engine's output")
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # as PowerShell's > and Tee-Object write
        return _from_utf16(stream, name)
    return stream


def _from_utf16(stream: BinaryIO, name: str) -> BinaryIO:
    decoder = codecs.getincrementaldecoder("utf-16")("replace")

    def next_chunk() -> bytes:
        if _ASCII_LINE.search(chunk := stream.read(_CHUNK)):
            raise InputError(f"{name} begins as UTF-16 and goes on as UTF-8; give each program's output by itself")
        return decoder.decode(chunk).encode()

    return _stream(next_chunk)


def _peek(stream: BinaryIO) -> tuple[bytes, BinaryIO]:
    """The first bytes, and a stream that still has them."""
    head = stream.read(HEAD)
    if stream.seekable():
        stream.seek(-len(head), io.SEEK_CUR)
        return head, stream
    return head, _stream(partial(stream.read, _CHUNK), head)


def _stream(next_chunk: Callable[[], bytes], first: bytes = b"") -> BinaryIO:
    return cast(BinaryIO, io.BufferedReader(_Chunks(next_chunk, first)))


class _Chunks(io.RawIOBase):
    def __init__(self, next_chunk: Callable[[], bytes], first: bytes) -> None:
        self._next_chunk, self._rest = next_chunk, memoryview(first)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(self._next_chunk())
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size
