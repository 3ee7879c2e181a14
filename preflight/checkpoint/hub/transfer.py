"""Downloads files into the hub's cache, in its layout.

The hub client starts an interrupted file again from its first byte, and a shard has several gigabytes. So the partial
file is ours, and the client only moves the bytes.
"""

import os
import shutil
import threading
from collections.abc import Callable
from multiprocessing.pool import ThreadPool
from pathlib import Path

from filelock import FileLock
from huggingface_hub import constants, hf_hub_download
from huggingface_hub.utils.tqdm import disable_progress_bars

from preflight.checkpoint.hub.retry import Truncated, retried
from preflight.checkpoint.hub.snapshots import Snapshot, open_file
from preflight.core.errors import Unavailable
from preflight.core.util.digest import sha256_of
from preflight.core.util.text import byte_size

PARALLEL_FILES = 8
SPARE_BYTES = 64 * 2**20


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
            open_file(self.snapshot, self.name, f"{start}-" if start else None) as response,
            self.partial.open("ab" if response.status_code == 206 else "wb") as file,
        ):
            for chunk in response.iter_bytes():
                file.write(chunk)
                if file.tell() > self.size:
                    return
        if self.bytes_here() < self.size:
            raise Truncated(f"{self.name} broke off after {self.bytes_here():,} of {self.size:,} bytes")


def transfer(snapshot: Snapshot, names: list[str], progress: Callable[[int, int], None] | None) -> None:
    files = [_File(snapshot, name) for name in names]
    blobs = files[0].blob.parent
    blobs.mkdir(parents=True, exist_ok=True)
    total = sum(file.size for file in files)
    _check_space(blobs, total - sum(file.bytes_here() for file in files))
    disable_progress_bars()
    failed = threading.Event()

    def fetch(file: _File) -> None:
        """After one file has failed, the waiting ones do not each sit out the same outage."""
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


def _check_space(folder: Path, needed: int) -> None:
    free = shutil.disk_usage(folder).free
    if needed + SPARE_BYTES > free:
        raise Unavailable("disk-space", f"the download needs {byte_size(needed)}; {folder} has {byte_size(free)} free")
