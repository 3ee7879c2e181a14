"""Cuts a log into blocks of whole lines, and removes logged prompts and answers. Block sizes change no line."""

import re
from collections.abc import Iterator
from typing import BinaryIO

import stringzilla

from preflight.core.errors import InputError
from preflight.knowledge.log_formats import of_all_engines
from preflight.logscan.source import read_errors

BLOCK = 256 << 10
LONGEST_LINE = 4 << 20  # a longer line comes in pieces of this size, counted from its start; at least a block

_OVERLAP = 1024  # between those pieces, so that no word is cut
_NO_BREAK_SPACE = "\xa0".encode()  # as in text that was copied from a web page
_NOT_CONTROL = b"\a\b\t\n\r\x1b" + bytes(range(32, 256))
_HOLE = re.compile(b"\0" * 16 + b"+")  # left by log rotation, two writers or a power loss
_MOST_CONTROL = 0.03  # share of control bytes; compressed or random data has 0.1
_CLIENT_TEXT = [  # each runs to the end of its line
    (start.encode(), re.compile(rf"{re.escape(start)}{then}[^\n]*".encode()))
    for start, then in of_all_engines("client_text")
]


def blocks(stream: BinaryIO, name: str) -> Iterator[bytes]:
    """A block ends with a line, or is a piece of an overlong one."""
    in_client_text = False
    with read_errors(name):
        for block in _only_text(_whole_lines(stream), name):
            is_piece = not block.endswith(b"\n")
            if in_client_text:
                in_client_text, kept = is_piece, b"" if is_piece else b"\n"
            else:
                if _NO_BREAK_SPACE[:1] in block:  # one byte is found many times faster than two
                    block = block.replace(_NO_BREAK_SPACE, b" ")
                if b"\0" in block:  # holes, and the ASCII letters of UTF-16 that PowerShell's >> appended to UTF-8
                    block = block.replace(b"\0", b"")
                kept = _without_client_text(block)
                in_client_text = is_piece and kept != block
            if kept:
                yield kept


def _whole_lines(stream: BinaryIO) -> Iterator[bytes]:
    """The last line gets a line break, if it has none."""
    while block := stream.read(BLOCK):
        start = block.rfind(b"\n") + 1
        last = block[start:] + stream.readline(LONGEST_LINE - (len(block) - start))
        if len(last) < LONGEST_LINE:
            yield b"".join((memoryview(block)[:start], last, b"\n" if last and not last.endswith(b"\n") else b""))
            continue
        if start:
            yield block[:start]
        while len(last) == LONGEST_LINE and not last.endswith(b"\n"):
            yield last
            last = last[-_OVERLAP:] + stream.readline(LONGEST_LINE - _OVERLAP)
        yield last.removesuffix(b"\n") + b"\n"


def _only_text(blocks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Refuses a binary file. The first block that is not just a run of NUL bytes decides."""
    refusal = InputError(
        f"{name} is binary, not a log; give the engine's output as UTF-8, or as UTF-16 with its byte-order mark"
    )
    only_holes = False
    for block in blocks:
        text = _HOLE.sub(b"", block)
        only_holes = text != block and not text.strip(b"\n")
        if len(text.translate(None, _NOT_CONTROL)) > _MOST_CONTROL * len(text):
            raise refusal
        yield block
        if not only_holes:
            break
    if only_holes:
        raise refusal
    yield from blocks


def _without_client_text(block: bytes) -> bytes:
    for start, text in _CLIENT_TEXT:
        if stringzilla.contains(block, start):
            block = text.sub(b"[...]", block)
    return block
