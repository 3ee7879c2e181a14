"""Standard output and error that cannot fail, so that a closed pipe or a full disk never changes a verdict."""

import io
import os
import sys
from typing import Any, TextIO


class _Guard(io.RawIOBase):
    """Passes writes on. After one has failed, it drops all that follow."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._raw = getattr(stream.buffer, "raw", stream.buffer)  # a buffer would fail again at exit
        self.error: OSError | None = None

    def as_text(self) -> TextIO:
        return io.TextIOWrapper(io.BufferedWriter(self), self._stream.encoding, "backslashreplace", line_buffering=True)

    def write(self, data: Any, /) -> int | None:
        if self.error is None:
            try:
                return self._raw.write(data)
            except OSError as error:
                self.error = error
        return len(data)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._stream.fileno()

    def isatty(self) -> bool:
        return self._stream.isatty()


class Streams:
    def __init__(self) -> None:
        """Takes the place of `sys.stdout` and `sys.stderr`."""
        # A descriptor that the caller closed would otherwise go to the next file that is opened, such as the report.
        while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
            os.set_inheritable(spare, True)
        os.close(spare)
        self._out = _Guard(sys.stdout or os.fdopen(1, "w", closefd=False))
        sys.stdin = sys.stdin or os.fdopen(0, closefd=False)
        sys.stdout = self._out.as_text()
        sys.stderr = _Guard(sys.stderr or os.fdopen(2, "w", closefd=False)).as_text()

    def lost_output(self) -> str | None:
        """Why output was lost, if it was. A pipe that its reader closed, as `head` does, is not a loss."""
        sys.stdout.flush()
        error = self._out.error
        return None if error is None or isinstance(error, BrokenPipeError) else error.strerror
