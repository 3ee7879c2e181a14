"""Recognises the files that users give in place of text, such as a zip archive or a workbook."""

import re
from typing import Literal, NamedTuple

HEAD = 64 << 10  # how many of a file's first bytes `file_type` needs


class FileType(NamedTuple):
    kind: Literal["archive", "compressed", "workbook", "document"]
    name: str  # as in "x.zip is a zip archive"
    advice: str  # how to get text out of it


GZIP = FileType("compressed", "a gzip file", "unpack it with `gunzip`")
XZ = FileType("compressed", "an xz file", "unpack it with `unxz`")
ZSTD = FileType("compressed", "a zstd file", "unpack it with `unzstd`")
BZIP2 = FileType("compressed", "a bzip2 file", "unpack it with `bunzip2`")

_AS_CSV = "save the sheet as CSV (UTF-8)"
_AS_TEXT = "save its content as plain text"
# The first that matches counts. Office files are zip archives, told apart by the names of their members.
_TYPES = [
    (re.compile(magic, re.DOTALL), found)
    for magic, found in [
        (rb"PK\x03\x04.*\0xl/", FileType("workbook", "an Excel workbook", _AS_CSV)),
        (rb"PK\x03\x04.{26}mimetype\S{0,50}\.spreadsheet", FileType("workbook", "an OpenDocument workbook", _AS_CSV)),
        (rb"PK\x03\x04.*\0word/document", FileType("document", "a Word document", _AS_TEXT)),
        (rb"PK(?:\x03\x04|\x05\x06|\x07\x08)", FileType("archive", "a zip archive", "unpack it with `unzip`")),
        (rb"\xd0\xcf\x11\xe0", FileType("workbook", "an old Excel workbook or other Office file", _AS_CSV)),
        (rb".{257}ustar(?:\x0000|  \0)", FileType("archive", "a tar archive", "unpack it with `tar -xf`")),
        (rb"7z\xbc\xaf\x27\x1c", FileType("archive", "a 7-Zip archive", "unpack it with `7z x`")),
        (rb"Rar!\x1a\x07", FileType("archive", "a RAR archive", "unpack it with `unrar x`")),
        (rb"%PDF-\d", FileType("document", "a PDF document", _AS_TEXT)),
        (rb"\x1f\x8b", GZIP),
        (rb"\xfd7zXZ\0", XZ),
        (rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", ZSTD),  # pzstd starts with a skippable frame
        (rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)", BZIP2),
        (rb"\x04\x22\x4d\x18", FileType("compressed", "an lz4 file", "unpack it with `unlz4`")),
    ]
]


def file_type(content: bytes) -> FileType | None:
    """What a file is, by its first bytes. None for text, and for a binary format that is not listed here."""
    return next((found for magic, found in _TYPES if magic.match(content, 0, HEAD)), None)
