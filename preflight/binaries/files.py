"""Identifies a binary by its first bytes, and reads it."""

import json
import re
from collections.abc import Sequence

from preflight.binaries import elf, fatbin
from preflight.binaries.blob import Blob, Unreadable
from preflight.binaries.library import read_library
from preflight.core.arch import Arch
from preflight.core.facts.binaries import Binary, Libcuda, Library
from preflight.knowledge.software import NativeProgram

TENSORRT_MAGIC = b"ftrt"
HEAD_SIZE = 64
LIBCUDA_FILE = re.compile(r"libcuda\.so[\d.]*")
_SHARED_LIBRARY = re.compile(r".*\.so(?:\.\d+)*")
_LINKER_SCRIPT = re.compile(rb"\s*(?:/\*|INPUT|GROUP|OUTPUT_FORMAT)")
# Not opened in a folder: sources, and bare cubins, which are made for one GPU and chosen by name.
_SKIPPED_SUFFIXES = (".py", ".pyc", ".pyi", ".h", ".hpp", ".cuh", ".cu", ".cpp", ".inl", ".json", ".txt", ".cubin")


def worth_opening(name: str) -> bool:
    return not name.endswith(_SKIPPED_SUFFIXES)


def worth_reading(name: str, head: bytes) -> bool:
    if head.startswith((elf.MAGIC, fatbin.MAGIC, TENSORRT_MAGIC)):
        return True
    return bool(_SHARED_LIBRARY.fullmatch(name)) and not _LINKER_SCRIPT.match(head)


def unreadable(path: str, reason: object) -> Binary:
    error = getattr(reason, "strerror", None) or str(reason) or "it ends too soon"  # an EOFError has no text
    return Binary(library=Library(path=path, error=error))


def read_binary(descriptor: int, path: str, archs: Sequence[Arch], native: NativeProgram | None = None) -> Binary:
    """A damaged file gives a library with an error. With `native`, it also reads what the file needs of the host."""
    try:
        blob = Blob(descriptor)
        head = blob.head(HEAD_SIZE)
        if not worth_reading(path, head):
            return Binary(recognised=False)
        if head.startswith(TENSORRT_MAGIC):
            return Binary(tensorrt_engine=True)
        if head.startswith(fatbin.MAGIC):
            modules = fatbin.read_modules(blob, 0, blob.size)
            return Binary(library=read_library(blob, path, modules, (), archs) if modules else None)
        if not head.startswith(elf.MAGIC):
            raise Unreadable("it is named like a library, but is not an ELF file" if head else "the file is empty")
        return _read_elf(elf.Elf(blob), path, archs, native) if elf.could_hold_cuda(head) else Binary()
    except (Unreadable, OSError) as error:
        return unreadable(path, error)


def _read_elf(file: elf.Elf, path: str, archs: Sequence[Arch], native: NativeProgram | None) -> Binary:
    if file.machine == "cuda":
        return Binary(recognised=False)
    # An object that awaits device linking has only the second section. A linked file keeps it, unused.
    section = file.section(".nv_fatbin") or file.section("__nv_relfatbin")
    modules = fatbin.read_modules(file.blob, section.offset, section.size) if section else []
    library = read_library(file.blob, path, modules, file.dynamic(elf.NEEDED), archs) if modules else None
    if not native:
        is_libcuda = LIBCUDA_FILE.fullmatch(path.rpartition("/")[2])
        return Binary(library=library, libcuda=_read_libcuda(file) if is_libcuda else None)
    from preflight.binaries.program import read_program

    return Binary(library=library, program=read_program(file, native))


def _read_libcuda(file: elf.Elf) -> Libcuda | None:
    """The note holds JSON, as cuda-elf-header.go of NVIDIA's container toolkit reads it. Old releases have no note."""
    note = file.contents(".note.cuda.fwd_compatibility")
    try:
        stated = json.loads(note[note.index(b"{") :].rstrip(b"\0"))
        return Libcuda(cuda=stated["CUDA version"], host_branches=stated.get("driver", ()))
    except (ValueError, KeyError, RecursionError):
        return Libcuda() if "libcuda.so.1" in file.dynamic(elf.SONAME) else None
