"""A checkpoint's files, whether in a folder or on the hub."""

from dataclasses import dataclass
from pathlib import Path

from preflight.checkpoint.hub import snapshots, transfer
from preflight.core.errors import InputError
from preflight.core.facts.checkpoint import Fault, FaultKind

_LFS_POINTER = b"version https://git-lfs."


class BrokenFile(Exception):
    """A missing, truncated or damaged file. It becomes a finding."""

    def __init__(self, kind: FaultKind, file: str, detail: str) -> None:
        super().__init__(f"{file} {detail}")
        self.fault = Fault(kind=kind, file=file, detail=detail)


@dataclass(frozen=True)
class Store:
    folder: Path
    names: frozenset[str]  # relative to the folder; a dangling link counts
    snapshot: snapshots.Snapshot | None = None

    @classmethod
    def of_folder(cls, folder: Path) -> "Store":
        try:
            top = list(folder.iterdir())
            nested = [path for entry in top if entry.is_dir() and entry.name[0] != "." for path in entry.glob("*.gguf")]
            names = frozenset(str(path.relative_to(folder)) for path in top + nested if not path.is_dir())
        except OSError as error:
            raise InputError(f"cannot read {folder}: {error.strerror}") from None
        return cls(folder, names)

    @classmethod
    def of_snapshot(cls, snapshot: snapshots.Snapshot) -> "Store":
        return cls(snapshot.folder, frozenset(snapshot.files), snapshot)

    def where(self, name: str = "") -> str:
        return str(Path(self.snapshot.repo if self.snapshot else self.folder, name))

    def is_remote(self, name: str) -> bool:
        """Whether the file is on the hub and not yet in the cache."""
        return self.snapshot is not None and name in self.names and bool(self.snapshot.missing([name]))

    def can_read(self, name: str) -> bool:
        return not (self.snapshot and self.snapshot.offline and self.is_remote(name))

    def size(self, name: str) -> int:
        """Raises BrokenFile for a missing file, a dangling link or a Git LFS pointer."""
        if self.snapshot and self.is_remote(name):
            return self.snapshot.files[name]
        path = self.folder / name
        try:
            if not path.is_file():
                raise BrokenFile("missing", name, "is a link to nothing" if path.is_symlink() else "is missing")
            size = path.stat().st_size
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        if self.read(name, 0, len(_LFS_POINTER)) == _LFS_POINTER:
            raise BrokenFile("lfs-pointer", name, "is a Git LFS pointer, not the file itself")
        return size

    def read(self, name: str, start: int, length: int) -> bytes:
        if self.snapshot and self.is_remote(name):
            return transfer.read_range(self.snapshot, name, start, length)
        try:
            with (self.folder / name).open("rb") as file:
                file.seek(start)
                return file.read(length)
        except OSError as error:
            raise InputError(f"cannot read {self.folder / name}: {error.strerror}") from None
