"""Files by path, whether they lie on this machine, in a wheel or in an image."""

import os
import posixpath
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from preflight.binaries.files import read_binary, unreadable, worth_opening
from preflight.core.arch import Arch
from preflight.core.facts.binaries import Binary
from preflight.knowledge.software import NativeProgram

MAX_TEXT = 2**20


class Tree(ABC):
    is_image = False

    @abstractmethod
    def real(self, path: str) -> str | None:
        """The path with its links followed; None if nothing is there."""

    @abstractmethod
    def names(self, folder: str) -> list[str]:
        """Sorted; empty for anything but a folder."""

    @abstractmethod
    def text(self, path: str) -> str:
        """The start of a file; empty if it cannot be read."""

    @abstractmethod
    def binary(self, path: str, native: NativeProgram | None = None) -> Binary: ...

    @abstractmethod
    def walk(self, folder: str) -> Iterator[str]:
        """Each file below a folder that may be a binary, once."""

    def glob(self, folder: str, pattern: str) -> list[str]:
        paths = [folder]
        for part in pattern.split("/"):
            if "*" in part:
                paths = [posixpath.join(p, name) for p in paths for name in self.names(p) if fnmatchcase(name, part)]
            else:
                paths = [posixpath.join(path, part) for path in paths]
        return [path for path in paths if self.real(path)]

    def find(self, name: str, folders: Iterable[str]) -> str | None:
        return next(filter(self.real, (posixpath.join(folder, name) for folder in folders if folder)), None)


class Disk(Tree):
    """This machine's files. `use_cache` keeps each binary's result, keyed by its size and change time."""

    def __init__(self, archs: Sequence[Arch], *, use_cache: bool = False) -> None:
        self._archs, self._use_cache = tuple(archs), use_cache

    def real(self, path: str) -> str | None:
        return os.path.realpath(path) if os.path.exists(path) else None  # noqa: PTH110 (never raises)

    def names(self, folder: str) -> list[str]:
        try:
            return sorted(os.listdir(folder))  # noqa: PTH208 (several times as fast)
        except (OSError, ValueError):
            return []

    def text(self, path: str) -> str:
        try:
            with open(path, "rb", opener=_open_nonblocking) as file:
                return (file.read(MAX_TEXT) or b"").decode(errors="replace")
        except OSError:
            return ""

    def binary(self, path: str, native: NativeProgram | None = None) -> Binary:
        try:
            with open(path, "rb", buffering=0, opener=_open_nonblocking) as file:
                if not self._use_cache:
                    return read_binary(file.fileno(), path, self._archs, native)
                from preflight.binaries.cache import cached

                status = os.fstat(file.fileno())
                return cached(
                    Binary,
                    (path, status.st_size, status.st_mtime_ns, status.st_ctime_ns, self._archs, native),
                    lambda: read_binary(file.fileno(), path, self._archs, native),
                    keep=lambda found: not (found.library and found.library.error),
                )
        except OSError as error:
            return unreadable(path, error)

    def walk(self, folder: str) -> Iterator[str]:
        """Links to folders are not followed. A folder that cannot be listed is yielded, and so is reported."""
        links, pending = [], [folder]
        while pending:
            current = pending.pop()
            try:
                entries = sorted(os.scandir(current), key=lambda entry: entry.name)
            except OSError:
                yield current
                continue
            pending += [entry.path for entry in reversed(entries) if entry.is_dir(follow_symlinks=False)]
            for entry in entries:
                if worth_opening(entry.name) and entry.is_symlink():
                    links.append(entry.path)
                elif worth_opening(entry.name) and entry.is_file():
                    yield entry.path
        inside = Path(folder).resolve()
        outside = {os.path.realpath(link): link for link in links if os.path.isfile(link)}  # noqa: PTH113
        yield from (link for target, link in outside.items() if not Path(target).is_relative_to(inside))


def _open_nonblocking(path: str, flags: int) -> int:
    """Opening a named pipe would otherwise wait for a writer."""
    return os.open(path, flags | os.O_NONBLOCK)
