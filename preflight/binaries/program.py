"""What a native engine's executable or library needs from its host, and which CPU this host has."""

import hashlib
import platform
import re
from contextlib import suppress
from pathlib import Path

from preflight.binaries import elf
from preflight.core.facts.binaries import Program
from preflight.core.facts.software import Processor
from preflight.core.util.text import excerpt
from preflight.knowledge.software import NativeProgram

_CHUNK = 2**20
# On x86 a function such as ggml_cpu_has_avx2() is `return 0` or `return 1`, perhaps after endbr64 and a prologue.
_RETURNS = re.compile(rb"(?:\xf3\x0f\x1e\xfa)?(?:\x55\x48\x89\xe5)?(?:\x31\xc0|\xb8([\0\1])\0\0\0)\x5d?\xc3")
_WORD = re.compile(rb"[\w.-]{1,40}(?=\0)")


def read_program(file: elf.Elf, native: NativeProgram) -> Program:
    comments = file.contents(".comment")[:4096].decode(errors="replace").split("\0")
    digest = hashlib.sha256()
    for offset in range(0, file.blob.size, _CHUNK):
        digest.update(file.blob.read(offset, min(_CHUNK, file.blob.size - offset), "the file"))
    return Program(
        sha256=digest.hexdigest(),
        machine=file.machine,
        compilers=tuple(excerpt(comment, 100) for comment in comments if comment),
        needed=tuple(file.dynamic(elf.NEEDED)),
        rpath=_folders(file, elf.RPATH),
        runpath=_folders(file, elf.RUNPATH),
        cpu_features=_cpu_features(file, native),
        loader_strings=_loader_strings(file, native.loader_marker.encode()),
    )


def this_processor() -> Processor:
    listed = None
    with suppress(OSError), Path("/proc/cpuinfo").open() as info:
        listed = next((line for line in info if line.startswith("flags")), None)
    return Processor(machine=platform.machine(), flags=frozenset(listed.split()[2:] if listed else ()))


def _folders(file: elf.Elf, tag: int) -> tuple[str, ...]:
    """An empty entry is the working folder. CMake leaves one in a build tree, and llama.cpp's image relies on it."""
    return tuple(folder or "." for entry in file.dynamic(tag) if entry for folder in entry.split(":"))


def _cpu_features(file: elf.Elf, native: NativeProgram) -> tuple[str, ...] | None:
    if file.machine != "x86_64":
        return None
    functions = file.functions(native.cpu_function_prefix, 16)
    answers = {name: _RETURNS.match(code) for name, code in functions if name in native.cpu_flags}
    if not answers or not all(answers.values()):
        return None
    return tuple(name for name in native.cpu_flags if (answer := answers.get(name)) and answer[1] == b"\1")


def _loader_strings(file: elf.Elf, marker: bytes) -> str | None:
    """The short strings of the file that holds the model loader. They include the model architectures' names."""
    section = file.section(".rodata")
    if not section or section.size > 16 * _CHUNK or marker not in (strings := file.contents(".rodata")):
        return None
    return b"".join(word + b" " for word in dict.fromkeys(_WORD.findall(strings))).decode()
