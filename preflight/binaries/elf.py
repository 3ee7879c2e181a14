"""A minimal ELF reader. A general parser takes longer to import than a whole wheel takes to scan."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from preflight.binaries.blob import Blob, Unreadable

MAGIC = b"\x7fELF"
NEEDED, SONAME, RPATH, RUNPATH = 1, 14, 15, 29
_HEADER = struct.Struct("<18xH20xQ10xHHH")
_SECTION = struct.Struct("<II8xQQQI20x")
_SYMBOL = struct.Struct("<I2xHQ8x")
_DYNAMIC = struct.Struct("<QQ")
_MACHINES = {62: "x86_64", 183: "aarch64", 21: "ppc64le", 190: "cuda"}
_NOBITS = 8
_IN_FIRST_SECTION = 0xFFFF
_MAX_NAME = 4096
_MAX_DYNAMIC = 1024


class Section(NamedTuple):
    name: int
    kind: int
    address: int
    offset: int
    size: int
    link: int


def could_hold_cuda(head: bytes) -> bool:
    """CUDA has no 32-bit or big-endian host."""
    return head[4:5] != b"\1" and head[5:6] != b"\2"


def _string(table: bytes, offset: int) -> str:
    return table[offset : offset + _MAX_NAME].partition(b"\0")[0].decode(errors="replace")


class Elf:
    def __init__(self, blob: Blob) -> None:
        self.blob = blob
        machine, start, entry_size, count, names = _HEADER.unpack(blob.read(0, _HEADER.size, "the ELF header"))
        self.machine = _MACHINES.get(machine, f"machine {machine}")
        if not start or entry_size != _SECTION.size:
            raise Unreadable("it has no usable section table")
        first = Section(*_SECTION.unpack(blob.read(start, entry_size, "the section table")))
        table = blob.read(start, (count or first.size) * entry_size, "the section table")
        self._sections = list(map(Section._make, _SECTION.iter_unpack(table)))
        self._names = self._contents(first.link if names == _IN_FIRST_SECTION else names)
        if b"strtab\0" not in self._names:
            raise Unreadable("its table of section names is corrupt")

    def section(self, name: str) -> Section | None:
        wanted = name.encode() + b"\0"
        named = (s for s in self._sections if s.kind != _NOBITS and self._names.startswith(wanted, s.name))
        return next(named, None) if wanted in self._names else None

    def contents(self, name: str) -> bytes:
        section = self.section(name)
        return self.blob.read(section.offset, section.size, name) if section else b""

    def dynamic(self, tag: int) -> list[str]:
        """The strings of the dynamic section's entries with this tag."""
        if not (section := self.section(".dynamic")):
            return []
        strings = self._at(section.link)
        size = min(section.size // _DYNAMIC.size, _MAX_DYNAMIC) * _DYNAMIC.size
        entries = _DYNAMIC.iter_unpack(self.blob.read(section.offset, size, ".dynamic"))
        spans = [(strings.offset + at, max(0, min(_MAX_NAME, strings.size - at))) for key, at in entries if key == tag]
        return [_string(self.blob.read(offset, length, "a string table"), 0) for offset, length in spans]

    def functions(self, prefix: str, size: int) -> Iterator[tuple[str, bytes]]:
        """The rest of the name, and the first `size` bytes, of each defined function whose name starts so."""
        for table in filter(None, map(self.section, (".dynsym", ".symtab"))):
            names, wanted = self._contents(table.link), prefix.encode()
            if wanted not in names:
                continue
            symbols = self.blob.read(table.offset, table.size - table.size % _SYMBOL.size, "the symbol table")
            for name, index, address in _SYMBOL.iter_unpack(symbols):
                if names.startswith(wanted, name) and 0 < index < len(self._sections):
                    section = self._sections[index]
                    if address >= section.address:
                        code = self.blob.read(section.offset + address - section.address, size, "a function")
                        yield _string(names, name + len(wanted)), code

    def _at(self, index: int) -> Section:
        if index >= len(self._sections):
            raise Unreadable(f"it refers to section {index} of {len(self._sections)}")
        return self._sections[index]

    def _contents(self, index: int) -> bytes:
        section = self._at(index)
        return self.blob.read(section.offset, section.size, "a string table")
