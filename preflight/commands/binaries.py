"""`preflight binaries`: checks files, wheels, folders and images against GPUs and a driver."""

import ctypes
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from preflight.binaries.blob import Unreadable
from preflight.binaries.tree import Disk
from preflight.checks.software import Deployment, check_software
from preflight.core.arch import Arch
from preflight.core.errors import InputError, Unavailable
from preflight.core.facts.binaries import Library
from preflight.core.facts.software import Software
from preflight.core.findings import Finding, Status
from preflight.core.report import Facts, Report
from preflight.core.util.paths import expanded
from preflight.knowledge.catalogue import finding, unavailable
from preflight.knowledge.software import native_programs

_KINDS = "a library, an executable, a wheel, a folder or an image"
_WHEELS = (".whl", ".zip")
_IMAGE = re.compile(r"[a-z0-9][\w.:/@-]*")
_FILE_NAME = re.compile(r".*\.(?:so[\d.]*|whl|zip|o|fatbin|engine|plan)")


def binaries_report(paths: Sequence[str], archs: Sequence[Arch], driver: str | None) -> Report:
    archs = tuple(dict.fromkeys(archs))
    findings: list[Finding] = []
    read: list[Software] = []
    for path in dict.fromkeys(paths):
        try:
            read += _read(path, archs)
        except Unavailable as error:
            findings.append(unavailable(error))
    read = _with_files_together(read)
    processor = None
    if any(software.native_engine for software in read):
        from preflight.binaries.program import this_processor

        processor = this_processor()
    if driver := driver or _host_driver(archs):
        from preflight.checks.host.driver import check_driver

        findings += dict.fromkeys(found for arch in archs for found in check_driver(driver, arch))
    else:
        findings.append(finding("driver", Status.SKIPPED, "no driver was checked; give its version with --driver"))
    deployment = Deployment("binaries", archs, driver, processor)
    findings += [found for software in read for found in check_software(software, deployment)]
    findings += _without_gpu_code(read)
    libraries = tuple(library for software in read for library in software.libraries)
    stack = next((software.stack for software in read if software.stack), None)
    return Report(findings=tuple(findings), facts=Facts(libraries=libraries, stack=stack))


def _read(text: str, archs: Sequence[Arch]) -> Iterator[Software]:
    path = os.path.normpath(expanded(text)) if text else ""
    if os.path.isdir(path):  # noqa: PTH112 (never raises)
        from preflight.binaries.software import read_folder

        wheels = [_wheel(wheel, archs) for wheel in Disk(archs).glob(path, "*.whl")]
        folder = read_folder(Disk(archs), path, os.environ)
        yield from [folder, *wheels] if folder.libraries or not wheels else wheels
    elif os.path.isfile(path):  # noqa: PTH113 (never raises)
        yield _wheel(path, archs) if path.lower().endswith(_WHEELS) else _file(path, archs)
    elif os.path.lexists(path):
        raise InputError(f"{text} is a broken link, a pipe or a device; give {_KINDS}")
    elif _IMAGE.fullmatch(text) and not _FILE_NAME.fullmatch(text):
        yield _image(text, archs)
    else:
        raise InputError(f"{text or repr(text)} does not exist; give {_KINDS}")


def _file(path: str, archs: Sequence[Arch]) -> Software:
    disk = Disk(archs)
    for engine, native in native_programs().items():
        if Path(path).name.startswith(native.executable_prefix):
            from preflight.binaries.environment import EngineHidden
            from preflight.binaries.native import read_native

            with suppress(EngineHidden):
                return read_native(disk, engine, path, os.environ, path)
    binary = disk.binary(path)
    library = binary.library if binary.recognised else Library(path=path, error=f"it is not {_KINDS}")
    engines = (path,) if binary.tensorrt_engine else ()
    return Software(name=path, libraries=(library,) if library else (), tensorrt_engines=engines)


def _wheel(path: str, archs: Sequence[Arch]) -> Software:
    from preflight.binaries.archive import read_wheel
    from preflight.binaries.software import read_files

    try:
        archive = read_wheel(Path(path), archs)
    except Unreadable as error:
        return Software(name=path, libraries=(Library(path=path, error=str(error)),))
    return read_files(archive, archive.walk("/"), path)


def _image(reference: str, archs: Sequence[Arch]) -> Software:
    from preflight.binaries.cache import cached
    from preflight.binaries.software import read_image
    from preflight.pipeline.stages.image_files import image_files
    from preflight.report.terminal.progress import Progress
    from preflight.runtimes.images import find_client, image_variables, inspect_image

    try:
        client = find_client(None)
    except Unavailable:
        if ":" in reference:
            raise
        raise InputError(f"{reference} does not exist; give {_KINDS}") from None
    if not (image := inspect_image(client, reference)):
        raise InputError(
            f"{reference} is neither a path nor an image on this machine; `{client} pull` fetches an image"
        )

    def read() -> Software:
        with Progress() as progress:
            return read_image(image_files(image, archs, lambda _: True, progress), image_variables(image), reference)

    return cached(Software, (image.id, reference, archs), read)


def _with_files_together(read: Sequence[Software]) -> list[Software]:
    """Files that are named side by side, as by a shell's `*.so`, are checked as they would be in their folder."""
    files = [each for each in read if not each.stack and [library.path for library in each.libraries] == [each.name]]
    if len(files) < 2:
        return list(read)
    together = Software(name=f"{len(files)} files", libraries=tuple(each.libraries[0] for each in files))
    return [together, *(each for each in read if each not in files)]


def _host_driver(archs: Sequence[Arch]) -> str | None:
    """This machine's driver, but only if the machine has one of these GPUs."""
    try:
        ctypes.CDLL("libnvidia-ml.so.1")  # far cheaper than asking a driver that is not there
    except OSError:
        return None
    from preflight.core.facts.host import Host
    from preflight.host.inventory import read_host

    host = read_host()
    return host.driver if isinstance(host, Host) and any(gpu.arch in archs for gpu in host.gpus) else None


def _without_gpu_code(read: Sequence[Software]) -> Iterator[Finding]:
    """If no path has GPU code, nothing was checked, which is not a pass."""
    if bare := [software.name for software in read if not software.libraries and not software.tensorrt_engines]:
        more = f" and {len(bare) - 1} more" if len(bare) > 1 else ""
        message = f"there is no GPU code in {bare[0]}{more}"
        if len(bare) < len(read):
            yield finding("gpu-code", Status.INFO, message)
        else:
            fix = "give the library, wheel or environment that holds the CUDA kernels"
            yield finding("gpu-code", Status.UNKNOWN, message, required=True, fix=fix)
