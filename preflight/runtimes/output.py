"""Copies an engine's output into its log as it comes, with the secrets masked on the way."""

import os
import select
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO

from preflight.core.facts.log import END_MARK, STOP_MARK
from preflight.core.findings import Evidence
from preflight.core.util.text import excerpt

_BLOCK = 2**16
_MAX_PARTIAL_LINE = 2**20  # an unfinished line is held back, since a secret may straddle two reads
_RECENT_LINES = 2000
_POLL_S = 0.05


class Output:
    def __init__(self, path: Path, redact: Callable[[str], str]) -> None:
        self.path = path
        self.lines = 0
        self.latest = ""  # the last line or state of a progress bar
        self.write_error: OSError | None = None
        self._redact = redact
        self._file = path.open("wb", buffering=0)
        self._partial_line = b""
        self._at_line_start = True
        self._stopped = False
        self._recent: deque[tuple[int, str]] = deque(maxlen=_RECENT_LINES)
        self._lock = threading.RLock()
        self._read: Callable[[], bytes | None] = bytes
        self._pipe: IO[bytes] | None = None
        self._reader: threading.Thread | None = None
        self._closing = threading.Event()

    def __enter__(self) -> "Output":
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        if self._reader:
            self._reader.join()
        self._flush()
        if self._stopped:
            self._mark(END_MARK)
        self._file.close()
        if self._pipe:
            self._pipe.close()

    def follow_pipe(self, pipe: IO[bytes]) -> None:
        os.set_blocking(pipe.fileno(), False)
        self._pipe, self._read = pipe, lambda: pipe.read(_BLOCK)
        self._reader = threading.Thread(target=self._drain, args=(pipe,), daemon=True)
        self._reader.start()

    def follow_file(self, read: Callable[[], bytes]) -> None:
        """For the log of a server that we did not start. It is read often, since it may be truncated at any time."""
        self._read = read
        self.catch_up()
        self._reader = threading.Thread(target=self._poll, daemon=True)
        self._reader.start()

    def position(self) -> int:
        """The number of lines in the log so far."""
        self.catch_up()
        return self.lines

    def shows(self, text: str) -> bool:
        """Whether one of the latest lines has this text."""
        with self._lock:
            self.catch_up()
            return any(text in line for _, line in self._recent)

    def catch_up(self) -> None:
        # A pipe holds at most 1 MiB; reading on could last for ever while the engine keeps writing.
        blocks = 2**20 // _BLOCK if self._pipe else 2**40
        with self._lock:
            for _ in range(blocks):
                if not (block := self._read()):
                    return
                self._append(block)

    def mark_stop(self) -> None:
        with self._lock:
            self._flush()
            self._mark(STOP_MARK)
            self._stopped = True

    def recent(self, count: int, *, after: int = 0) -> list[Evidence]:
        """The last `count` lines that have text, among those past line `after`."""
        with self._lock:
            self.catch_up()
            lines = [(number, text) for number, text in self._recent if number > after]
        return [Evidence(source=self.path.name, line=number, text=excerpt(text)) for number, text in lines[-count:]]

    def _mark(self, text: str) -> None:
        self._write(("" if self._at_line_start else "\n") + text + "\n", keep=False)

    def _drain(self, pipe: IO[bytes]) -> None:
        poller = select.poll()
        poller.register(pipe, select.POLLIN)
        while not self._closing.is_set():
            poller.poll(100)
            with self._lock:
                if (block := self._read()) == b"":
                    return
                if block:
                    self._append(block)

    def _poll(self) -> None:
        while not self._closing.wait(_POLL_S):
            with suppress(OSError):  # the last `catch_up` raises it, if it lasts
                self.catch_up()

    def _flush(self) -> None:
        self.catch_up()
        rest, self._partial_line = self._partial_line, b""
        self._write(rest.decode(errors="surrogateescape"))

    def _append(self, block: bytes) -> None:
        data = self._partial_line + block
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        if not end and len(data) > _MAX_PARTIAL_LINE:
            end = data.rfind(b", ") + 1 or len(data)
        self._partial_line = data[end:]
        self._write(data[:end].decode(errors="surrogateescape"))

    def _write(self, text: str, *, keep: bool = True) -> None:
        if not text:
            return
        text = self._redact(text)
        data = text.encode(errors="surrogateescape")
        try:
            while data:  # a full disk accepts part of a write, and fails only on the next
                data = data[self._file.write(data) :]
        except OSError as error:  # keep reading, or the engine would block on a full pipe
            self.write_error = error
        if keep:
            for number, line in enumerate(text.split("\n"), self.lines + 1):
                if shown := line.rstrip().rpartition("\r")[2][:1000]:
                    if self._recent and self._recent[-1][0] == number:
                        self._recent.pop()
                    self._recent.append((number, shown))
                    self.latest = shown
        self.lines += text.count("\n")
        self._at_line_start = text.endswith("\n")
