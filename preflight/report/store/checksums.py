"""SHA256SUMS: the list that `sha256sum -c` checks."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath

from preflight.core.util.digest import sha256_of
from preflight.report.store.folder import REPORT

SUMS = "SHA256SUMS"
_MAX_BYTES = 16 * 2**20
_LINE = re.compile(r"(\\?)([0-9a-fA-F]{64}) [ *](.+)", re.DOTALL)
_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r"}


def files_in(folder: Path) -> list[str]:
    """Plain files, in subfolders too. Symlinks may point anywhere and pipes may never end, so both are skipped."""
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sorted(path.relative_to(folder).as_posix() for path in paths if path.is_file() and not path.is_symlink())


def as_list(digests: Mapping[str, str]) -> bytes:
    """A line whose name needed escapes begins with a backslash, as sha256sum writes it."""
    lines = []
    for name, value in sorted(digests.items()):
        escaped = name.translate(str.maketrans(_ESCAPES))
        lines.append("\\" * (escaped != name) + f"{value}  {escaped}\n")
    return os.fsencode("".join(lines))


def read_list(folder: Path) -> dict[str, str]:
    """Digests by name. Raises OSError, and ValueError if the file is not a list of checksums."""
    if not (folder / SUMS).is_file() or (folder / SUMS).stat().st_size > _MAX_BYTES:
        raise ValueError("it is not a list of checksums")
    digests = {}
    for number, line in enumerate((folder / SUMS).read_text("utf-8-sig", "surrogateescape").split("\n"), 1):
        if match := _LINE.fullmatch(line):
            digests[PurePosixPath(_unescaped(match[3]) if match[1] else match[3]).as_posix()] = match[2].lower()
        elif line.strip():
            raise ValueError(f"its line {number} is not a checksum")
    return digests


def _unescaped(name: str) -> str:
    plain = {escaped: character for character, escaped in _ESCAPES.items()}
    return re.sub(r"\\.", lambda match: plain.get(match[0], match[0]), name)


def mismatches(folder: Path, only: Collection[str] | None = None) -> list[str]:
    """How the folder differs from its list. Files that were added since, such as a signed copy, do not count."""
    try:
        listed, present = read_list(folder), set(files_in(folder))
        faults = [] if REPORT in listed else [f"{REPORT} is not listed"]
        for name, value in listed.items():
            if only is not None and name not in only:
                continue
            if name not in present:
                faults.append(f"{name} is missing")
            elif sha256_of(folder / name) != value:
                faults.append(f"{name} has changed")
    except OSError as error:
        return [f"{Path(error.filename or SUMS).name} cannot be read: {error.strerror}"]
    except ValueError as error:
        return [str(error)]
    return faults
