"""Downloads files into the hub's cache, in its layout.

The hub client starts an interrupted file again from its first byte, and a shard has several gigabytes. So the partial
file is ours, and the client only moves the bytes.
"""

import os
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from preflight.checkpoint.hub.retry import Truncated, retried
from preflight.checkpoint.hub.snapshots import Snapshot, hub_errors
from preflight.core.errors import Unavailable
from preflight.core.util.digest import sha256_of
from preflight.core.util.text import byte_size

if TYPE_CHECKING:
    from httpx2 import Response

PARALLEL_FILES = 8
SPARE_BYTES = 64 * 2**20


def download(snapshot: Snapshot, names: Iterable[str], progress: Callable[[int, int], None] | None = None) -> None:
    """Puts these files into the snapshot's folder. `progress` is told the bytes done and the bytes in all."""
    if missing := snapshot.missing(names):
        _need_network(snapshot, missing)
        with hub_errors(snapshot.repo):
            _fetch_all([_File(snapshot, name) for name in missing], progress)


def read_range(snapshot: Snapshot, name: str, start: int, length: int) -> bytes:
    """Part of a file that is not in the cache. Shorter where the file ends."""
    _need_network(snapshot, [name])
    if (length := min(length, snapshot.files[name] - start)) <= 0:
        return b""

    def read() -> bytes:
        with _open_file(snapshot, name, f"{start}-{start + length - 1}") as response:
            if response.status_code != 206 and start > 0:
                raise Unavailable("download", f"the hub does not serve parts of {name}")
            part = next(response.iter_bytes(length), b"")
        if len(part) < length and "Content-Length" not in response.headers:  # with one, the client has checked it
            raise Truncated(f"{name} broke off")
        return part

    with hub_errors(snapshot.repo):
        return retried(read)


@contextmanager
def _open_file(snapshot: Snapshot, name: str, byte_range: str | None) -> Iterator["Response"]:
    """One request for a file, or for a range of it such as `100-`. A server may ignore the range, and answer 200."""
    from huggingface_hub import constants, get_session, hf_hub_url
    from huggingface_hub.utils import build_hf_headers, hf_raise_for_status

    url = hf_hub_url(snapshot.repo, name, revision=snapshot.commit)
    headers = build_hf_headers() | {"Accept-Encoding": "identity"}
    if byte_range:
        headers["Range"] = f"bytes={byte_range}"
    with get_session().stream("GET", url, headers=headers, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT) as response:
        hf_raise_for_status(response)
        yield response


def _need_network(snapshot: Snapshot, missing: list[str]) -> None:
    if snapshot.offline:
        names = ", ".join(missing[:3]) + (f" and {len(missing) - 3} more" if len(missing) > 3 else "")
        raise Unavailable("download", f"the cache lacks {names} of {snapshot.repo}, and the hub is not in reach")


class _File:
    def __init__(self, snapshot: Snapshot, name: str) -> None:
        self.snapshot, self.name, self.size = snapshot, name, snapshot.files[name]
        self.sha256 = snapshot.sha256.get(name)
        self.blob = snapshot.folder.parents[1] / "blobs" / (self.sha256 or snapshot.git_ids[name])
        self.partial = self.blob.with_suffix(".preflight.incomplete")

    def bytes_here(self) -> int:
        try:
            return self.partial.stat().st_size
        except FileNotFoundError:
            return self.size if self._is_whole() else 0

    def _is_whole(self) -> bool:
        return self.blob.exists() and self.blob.stat().st_size == self.size

    def fetch(self) -> None:
        from filelock import FileLock
        from huggingface_hub import constants, hf_hub_download

        repo_folder = self.blob.parents[1]
        if self.size > constants.MAX_HTTP_DOWNLOAD_SIZE:  # the hub serves these through Xet only
            retried(lambda: hf_hub_download(self.snapshot.repo, self.name, revision=self.snapshot.commit))
            return
        with FileLock(repo_folder.parent / ".locks" / repo_folder.name / f"{self.blob.name}.lock"):
            if not self._is_whole():
                self._fill()
            link = self.snapshot.folder / self.name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.unlink(missing_ok=True)  # it may dangle
            link.symlink_to(os.path.relpath(self.blob, link.parent))

    def _fill(self) -> None:
        if self.bytes_here() > self.size:
            self.partial.unlink()
        self.partial.touch()
        retried(self._append_rest, progress=self.bytes_here)
        if self.bytes_here() > self.size or (self.sha256 and sha256_of(self.partial) != self.sha256):
            self.partial.unlink()
            raise Unavailable(
                "download", f"{self.name} arrived damaged: its size or SHA-256 is not the hub's", "fetch again"
            )
        self.partial.replace(self.blob)

    def _append_rest(self) -> None:
        if (start := self.bytes_here()) == self.size:
            return
        with (
            _open_file(self.snapshot, self.name, f"{start}-" if start else None) as response,
            self.partial.open("ab" if response.status_code == 206 else "wb") as file,
        ):
            for chunk in response.iter_bytes():
                file.write(chunk)
                if file.tell() > self.size:
                    return
        if self.bytes_here() < self.size:
            raise Truncated(f"{self.name} broke off after {self.bytes_here():,} of {self.size:,} bytes")


def _fetch_all(files: list[_File], progress: Callable[[int, int], None] | None) -> None:
    from multiprocessing.pool import ThreadPool

    from huggingface_hub.utils import disable_progress_bars

    blobs = files[0].blob.parent
    blobs.mkdir(parents=True, exist_ok=True)
    total = sum(file.size for file in files)
    needed, free = total - sum(file.bytes_here() for file in files), shutil.disk_usage(blobs).free
    if needed + SPARE_BYTES > free:
        raise Unavailable("disk-space", f"the download needs {byte_size(needed)}; {blobs} has {byte_size(free)} free")
    disable_progress_bars()
    failed = threading.Event()

    def fetch(file: _File) -> None:
        """After a failure the queued files are skipped, so that they do not each wait out the same outage."""
        try:
            if not failed.is_set():
                file.fetch()
        except Exception:
            failed.set()
            raise

    with ThreadPool(PARALLEL_FILES) as pool:  # its threads are daemons, so Ctrl-C does not wait for them
        result = pool.map_async(fetch, files, chunksize=1)
        while not result.ready():
            if progress:
                progress(sum(file.bytes_here() for file in files), total)
            result.wait(0.25)
        result.get()
