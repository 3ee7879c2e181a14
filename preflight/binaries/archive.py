"""A wheel or an image's tar stream, read in one pass. Only one binary at a time is copied to the disk."""

import io
import posixpath
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO

from preflight.binaries.blob import Unreadable
from preflight.binaries.files import HEAD_SIZE, read_binary, unreadable, worth_opening, worth_reading
from preflight.binaries.tree import MAX_TEXT, Tree
from preflight.core.arch import Arch
from preflight.core.facts.binaries import Binary
from preflight.knowledge.software import NativeProgram, native_programs

MAX_MEMBER = 8 * 2**30
_CHUNK = 2**20
_MAX_LINKS = 40
_SCRIPT_SIZE = 4096
# The text files that the readers of environments ask for.
_TEXT = re.compile(
    r"/(?:pyvenv\.cfg|direct_url\.json|torch/version\.py|flashinfer/comm/__init__\.py|include/cuda\.h|ld\.so\.cache)$"
)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, OverflowError)


class Archive(Tree):
    def __init__(self, archs: Sequence[Arch], wanted: Callable[[str], bool], prefix: str = "") -> None:
        """Only binaries that are `wanted` are read. `prefix` goes before each path in a result."""
        self._archs, self._wanted, self._prefix = archs, wanted, prefix
        self._folders: dict[str, set[str]] = defaultdict(set)
        self.links: dict[str, str] = {}
        self._texts: dict[str, str] = {}
        self.binaries: dict[str, Binary] = {}

    def add_name(self, name: str) -> str:
        path = child = posixpath.normpath("/" + name.lstrip("/"))
        while child != "/":
            parent, base = posixpath.split(child)
            known = parent in self._folders
            self._folders[parent].add(base)
            child = "/" if known else parent
        return path

    def add_hard_link(self, path: str, original: str) -> None:
        if original in self._texts:
            self._texts[path] = self._texts[original]
        if original in self.binaries:
            self.binaries[path] = self.binaries[original]

    def add_file(self, path: str, size: int, open_file: Callable[[], IO[bytes] | None]) -> None:
        is_text = _TEXT.search(path)
        if not (is_text or worth_opening(path)) or not (file := open_file()):
            return
        with file:
            head = file.read(HEAD_SIZE)
            if is_text or (head.startswith(b"#!") and "/bin/" in path):
                self._texts[path] = (head + file.read(MAX_TEXT if is_text else _SCRIPT_SIZE)).decode(errors="replace")
            elif worth_reading(path, head) and self._wanted(path):
                self.binaries[path] = self._read(path, size, head, file)

    def _read(self, path: str, size: int, head: bytes, file: IO[bytes]) -> Binary:
        if size > MAX_MEMBER:
            return unreadable(path, f"it claims {size} bytes, and the limit is {MAX_MEMBER}")
        with tempfile.TemporaryFile(prefix="preflight-") as copy:
            copy.write(head)
            shutil.copyfileobj(file, copy, _CHUNK)
            copy.flush()
            native = next((native for native in native_programs().values() if native.owns(path)), None)
            return read_binary(copy.fileno(), path, self._archs, native)

    def real(self, path: str) -> str | None:
        done, left, followed = "/", path.split("/")[::-1], 0
        while left:
            part = left.pop()
            if part in ("", ".", ".."):
                done = posixpath.dirname(done) if part == ".." else done
            elif part not in self._folders.get(done, ()) or followed > _MAX_LINKS:
                return None
            elif (target := self.links.get(posixpath.join(done, part))) is None:
                done = posixpath.join(done, part)
            else:
                followed += 1
                left += target.split("/")[::-1]
                done = "/" if target.startswith("/") else done
        return done

    def names(self, folder: str) -> list[str]:
        return sorted(self._folders.get(self.real(folder) or "", ()))

    def text(self, path: str) -> str:
        return self._texts.get(self.real(path) or "", "")

    def binary(self, path: str, native: NativeProgram | None = None) -> Binary:
        found = self.binaries.get(self.real(path) or "", Binary(recognised=False))
        library = found.library and found.library.model_copy(update={"path": self._prefix + path})
        return found.model_copy(update={"library": library})

    def walk(self, folder: str) -> Iterator[str]:
        # Of several hard links the last is kept: the first tends to lie in an installer's cache.
        once = {id(found): path for path, found in self.binaries.items() if path.startswith(folder)}
        return iter(sorted(once.values()))


def read_wheel(path: Path, archs: Sequence[Arch]) -> Archive:
    """Raises Unreadable if its list of files cannot be read."""
    archive = Archive(archs, lambda _: True, prefix=str(path))
    try:
        wheel = zipfile.ZipFile(path)
    except _ZIP_ERRORS as error:
        raise Unreadable(f"it is not a whole zip archive ({error})") from None
    with wheel:
        for member in wheel.infolist():
            name = archive.add_name(member.filename)
            try:
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise Unreadable(f"its compression method, {member.compress_type}, is not one of a wheel")
                archive.add_file(name, member.file_size, lambda member=member: wheel.open(member))  # type: ignore[misc]
            except (Unreadable, *_ZIP_ERRORS) as error:
                archive.binaries[name] = unreadable(name, error)
    return archive


def read_tar(
    stream: IO[bytes], archs: Sequence[Arch], wanted: Callable[[str], bool], progress: Callable[[int], None]
) -> Archive:
    """`progress` is told how many bytes have been read. Raises Unreadable if the stream breaks off."""
    archive = Archive(archs, wanted)
    archive.is_image = True
    try:
        with tarfile.open(fileobj=_SeekablePipe(stream), mode="r:") as tar:
            while member := tar.next():
                tar.members.clear()  # type: ignore[attr-defined]  # it would keep every header
                path = archive.add_name(member.name)
                if member.issym():
                    archive.links[path] = member.linkname
                elif member.islnk():
                    archive.add_hard_link(path, archive.add_name(member.linkname))
                elif member.isfile():
                    archive.add_file(path, member.size, lambda member=member: tar.extractfile(member))  # type: ignore[misc]
                progress(member.offset_data)
    except (tarfile.TarError, OSError) as error:
        raise Unreadable(str(error)) from None
    return archive


class _SeekablePipe(io.RawIOBase):
    """A pipe that seeks forward by reading. tarfile's own mode for pipes is several times slower."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._position = stream, 0

    def tell(self) -> int:
        return self._position

    def read(self, size: int = -1, /) -> bytes:
        data = self._stream.read(size)
        self._position += len(data)
        return data

    def seek(self, position: int, whence: int = 0, /) -> int:
        while self._position < position and self.read(min(_CHUNK, position - self._position)):
            pass
        return self._position
