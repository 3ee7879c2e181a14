"""The log file of a server that we did not start, followed through rotation and truncation as `tail -F` does."""

import io
import os
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from preflight.logscan.source import open_log

_BLOCK = 2**20
_MARGIN = 4096  # this many of the first and last bytes read identify a file later


class _Truncated(Exception):
    pass


class _Cursor:
    """How far one file has been read."""

    def __init__(self, file: BinaryIO, offset: int = 0) -> None:
        self.file, self.offset = file, offset
        self.head = self._tail = b""

    def read(self) -> bytes:
        while True:
            data = os.pread(self.file.fileno(), len(self._tail) + _BLOCK, self.offset - len(self._tail))
            if not data.startswith(self._tail):
                raise _Truncated
            block, self._tail = data[len(self._tail) :], data[-_MARGIN:]
            self.head += block[: max(0, _MARGIN - self.offset)]
            self.offset += len(block)
            # After a truncation, a writer that does not append leaves a hole of zeros up to its old offset.
            if (text := block.lstrip(b"\0")) or not block:
                return text


class LogFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.gap = False  # lines may have been lost
        self._opened = time.time()
        self._files = ExitStack()
        self._stream = self._files.enter_context(open_log(path))
        is_plain = isinstance(getattr(self._stream, "raw", None), io.FileIO)
        self._cursors = [_Cursor(self._stream)] if is_plain else []  # a compressed log is read once, not followed

    def close(self) -> None:
        self._files.close()

    def read(self) -> bytes:
        """Returns new bytes, if any. A renamed file is still read, since its writer may keep it open."""
        if not self._cursors:
            return self._stream.read(_BLOCK)
        self._open_new_file()
        for index, cursor in enumerate(self._cursors):
            try:
                if block := cursor.read():
                    return block
            except _Truncated:
                copy = self._find_copy(cursor)
                self._cursors[index : index + 1] = [*copy, _Cursor(cursor.file)]
                return self.read() if copy else b"\n"
        return b""

    def _open_new_file(self) -> None:
        try:
            now = self.path.stat()
            if not any(os.path.samestat(now, os.fstat(cursor.file.fileno())) for cursor in self._cursors):
                self._cursors.append(_Cursor(self._files.enter_context(self.path.open("rb"))))
        except OSError:  # the file is being rotated; if no new one appears, `log-origin` notices
            return

    def _find_copy(self, truncated: _Cursor) -> list[_Cursor]:
        """logrotate's copytruncate leaves a copy beside the file, which has the lines that were not read in time."""
        with suppress(OSError):
            for path in self.path.parent.iterdir():
                if path != self.path and path.name.startswith(self.path.stem) and self._is_copy(path, truncated):
                    return [_Cursor(self._files.enter_context(path.open("rb")), truncated.offset)]
        self.gap = True
        return []

    def _is_copy(self, path: Path, original: _Cursor) -> bool:
        if not path.is_file() or path.stat().st_ctime < self._opened - 1:  # a file's clock is coarse
            return False
        with path.open("rb") as file:
            return file.read(len(original.head)) == original.head
