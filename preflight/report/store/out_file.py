"""Writes the output file of `preflight report`, without replacing any file that matters."""

import os
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

from preflight.core.errors import InputError
from preflight.report.handover.html import GENERATOR
from preflight.report.store.folder import PAGE, REPORT


def free_name(stem: str, suffix: str) -> Path:
    paths = (Path(f"{stem}-{number}{suffix}" if number > 1 else stem + suffix) for number in count(1))
    return next(path for path in paths if not os.path.lexists(path))


def write_out_file(path: Path, write: Callable[[Path], object]) -> None:
    """`write` is given a temporary file, so that a failure leaves nothing half-written."""
    draft = path.with_name(f".preflight-{os.getpid()}.tmp")
    try:
        _check_replaceable(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        write(draft)
        draft.replace(path)
    except OSError as error:
        unread = f" ({error.filename})" if error.filename not in (None, str(draft), str(path)) else ""
        raise InputError(f"cannot write {path}: {error.strerror}{unread}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _check_replaceable(path: Path) -> None:
    """Only an empty file or an earlier page of `preflight report` may be replaced."""
    if not os.path.lexists(path):
        return
    if path.is_symlink() or not path.is_file():
        raise InputError(f"--out: {path} is not a plain file; choose another name")
    if (path.parent / REPORT).exists() and (path.name == PAGE or not _is_page(path)):
        raise InputError(
            f"--out: {path} is a file in a run's folder, and those are never replaced; choose another name"
        )
    if path.stat().st_size and not _is_page(path):
        raise InputError(f"--out: {path} exists; remove it, or choose another name")


def _is_page(path: Path) -> bool:
    with path.open("rb") as file:
        return GENERATOR.encode() in file.read(256)
