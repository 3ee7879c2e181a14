"""Bytes of a file whose own size fields cannot be trusted."""

import os

MAX_READ = 64 * 2**20


class Unreadable(Exception):
    """A file is cut short, corrupt, or of a layout that is not known. The message says which."""


class Blob:
    """Reads by position. A memory map would count as memory in use, and end the process if the file shrank."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.size = os.fstat(descriptor).st_size

    def head(self, size: int) -> bytes:
        return os.pread(self._descriptor, size, 0)

    def require(self, offset: int, size: int, what: str) -> None:
        if offset + size > self.size:
            raise Unreadable(f"{what} ends at byte {offset + size}, but the file has {self.size}")

    def read(self, offset: int, size: int, what: str) -> bytes:
        self.require(offset, size, what)
        if size > MAX_READ:
            raise Unreadable(f"{what} claims {size} bytes, and the limit is {MAX_READ}")
        data = os.pread(self._descriptor, size, offset)
        if len(data) < size:
            raise Unreadable("the file shrank while it was read")
        return data
