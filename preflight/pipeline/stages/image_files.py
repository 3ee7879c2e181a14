"""Streams an image's files into an `Archive`, and shows the progress."""

from collections.abc import Callable, Sequence

from preflight.binaries.archive import Archive, read_tar
from preflight.binaries.blob import Unreadable
from preflight.core.arch import Arch
from preflight.core.facts.serving import ImageFacts
from preflight.core.util.text import byte_size
from preflight.report.terminal.progress import Progress
from preflight.runtimes.container import Container


def image_files(image: ImageFacts, archs: Sequence[Arch], wanted: Callable[[str], bool], progress: Progress) -> Archive:
    def report(size: int) -> None:
        progress.detail(f"reading {image.reference} (the result is cached): {byte_size(size)}")

    return Container(image).read_files(lambda tar: read_tar(tar, archs, wanted, report), Unreadable)
