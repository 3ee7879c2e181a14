"""The stage of `run` and `plan` that reads the engine's software, before any weight is loaded."""

import os
import posixpath
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from preflight.binaries.cache import cached
from preflight.binaries.compat import compat_paths, find_compat
from preflight.binaries.environment import EngineHidden
from preflight.binaries.program import this_processor
from preflight.binaries.software import is_engine_binary, read_engine, read_files
from preflight.binaries.tree import Disk
from preflight.checks.predictions import unless_version_assumed
from preflight.checks.software import Deployment, check_software
from preflight.checks.software.compat import compat_state, is_geforce
from preflight.checks.software.expected_kernels import expected_kernels
from preflight.checks.software.gaps import has_engine_core
from preflight.checks.software.release import check_advisories, check_build, check_known_gaps
from preflight.checks.software.requirements import check_requirements, container_variables
from preflight.checks.software.stack import check_stack
from preflight.core.arch import Arch
from preflight.core.config.recipe import EngineEntry
from preflight.core.errors import Unavailable
from preflight.core.facts.serving import ImageFacts
from preflight.core.facts.software import Software, Stack
from preflight.core.findings import Finding, Status
from preflight.core.model import Fact
from preflight.core.names import ContainerRuntime
from preflight.engines import ENGINES
from preflight.knowledge.catalogue import finding
from preflight.knowledge.cuda import compat_folders, driver_version
from preflight.knowledge.releases import build_of
from preflight.knowledge.software import compat_switches, native_programs, python_packages
from preflight.pipeline.builder import ReportBuilder
from preflight.recipe.variables import expand
from preflight.report.terminal.progress import Progress
from preflight.runtimes.process import locate

_PATH_VARIABLES = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "HOME", "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX")


class _Scan(Fact):
    """A failure is cached too: finding that an image's command is a wrapper also takes a read of the whole image."""

    software: Software | None = None
    failure: str = ""


def examine_software(
    builder: ReportBuilder,
    progress: Progress,
    *,
    image: ImageFacts | None,
    arch: Arch | None,
    driver: str | None,
    planning: bool,
) -> list[Finding]:
    """Records the stack and the libraries. Returns the findings, which are predictions, for the caller to add."""
    entry, facts = builder.job.engine, builder.facts
    memory_gib = builder.job.gpus.memory_gib if builder.job.gpus else None
    deployment = Deployment(
        command="plan" if planning else "run",
        archs=(arch,) if arch else (),
        driver=_valid_driver(driver),
        processor=this_processor(),
        checkpoint=facts.checkpoint,
        geforce=is_geforce(arch, facts.gpus or (), memory_gib) if arch else None,
        docker=(image.runtime if image else entry.runtime) is not ContainerRuntime.PODMAN,
        kernels=expected_kernels(entry, facts.checkpoint, facts.matrix or ()),
    )
    progress.stage("reading the engine's libraries")
    scan = _read(entry, image, deployment.archs, progress)
    if software := scan.software:
        builder.note(stack=_effective_stack(software, deployment), libraries=software.libraries if arch else None)
        found = check_software(software, deployment)
        if image:
            variables = software.nvidia_variables | container_variables(entry)
            found += check_requirements(variables, image.reference, deployment)
        if arch and entry.name in python_packages() and not has_engine_core(software.libraries, arch):
            found = [each for each in found if (each.rule, each.status) != ("gpu-code", Status.PASS)]
            found += [_not_checked(f"its own kernels are not where they are expected in {software.name}")]
    else:
        found = [_not_checked(scan.failure), *_check_unread_build(entry, deployment)]
    known = list(check_known_gaps(entry, software, deployment))
    covered = {evidence for issue in known for evidence in issue.evidence}
    found = [each for each in found if each.rule != "kernel-gap" or covered.isdisjoint(each.evidence)]
    return [*found, *known, *check_advisories(entry, software), *_prebuilt_engines(builder, deployment)]


def _effective_stack(software: Software, deployment: Deployment) -> Stack | None:
    """The stack, with cuda-compat shown as enabled if the container toolkit turns it on."""
    state = compat_state(software, deployment)
    if not (software.stack and state and state.loads):
        return software.stack
    return software.stack.model_copy(update={"cuda_compat": state.compat.model_copy(update={"enabled": True})})


def _check_unread_build(entry: EngineEntry, deployment: Deployment) -> list[Finding]:
    """Checks upstream's build of the release instead. This machine's cuda-compat can still be read."""
    disk, variables = Disk(()), {**os.environ, **_variables(entry)}
    build = build_of(entry)
    compat = None if entry.image else find_compat(disk, variables, [entry.name], build.cuda if build else None)
    looked_in = [*compat_folders(variables), *compat_paths(variables)]
    found = check_build(entry, deployment, compat, folder_is_here=any(map(disk.real, looked_in)))
    return [unless_version_assumed(each, entry, planning=deployment.command == "plan") for each in found]


def _variables(entry: EngineEntry) -> dict[str, str]:
    """Those of the recipe's variables that decide which files the engine uses."""
    names = [*_PATH_VARIABLES, *compat_switches(), *(native.plugin_variable for native in native_programs().values())]
    names += [package.compat_path_variable for package in python_packages().values() if package.compat_path_variable]
    variables = {name: entry.env[name] for name in names if name in entry.env}
    for name, value in variables.items():
        with suppress(ValueError):  # `plan` does not need the variables that a recipe refers to
            variables[name] = expand(value)
    return variables


def _valid_driver(driver: str | None) -> str | None:
    try:
        return driver_version(driver) if driver else None
    except ValueError:  # check_driver reports it
        return None


def _not_checked(why: str) -> Finding:
    fix = "run `preflight binaries` on the engine's environment or image"
    return finding("gpu-code", Status.UNKNOWN, f"the engine's libraries were not checked: {why}", fix=fix)


def _read(entry: EngineEntry, image: ImageFacts | None, archs: Sequence[Arch], progress: Progress) -> _Scan:
    variables = _variables(entry)
    if image:
        key = (image.id, image.reference, entry.name.value, entry.command, variables, archs)
        try:
            return cached(_Scan, key, lambda: _attempt(lambda: _in_image(image, entry, archs, progress)))
        except Unavailable as error:
            return _Scan(failure=str(error))
    if entry.image:
        return _Scan(failure=f"the image {entry.image} is not on this machine")
    name, *args = entry.command or [ENGINES[entry.name].executable]
    variables = {**os.environ, **variables}
    if not (executable := locate(name, variables.get("PATH"))):
        return _Scan(failure=f"{name} is not installed on this machine")
    variables["PATH"] = f"{executable.parent}:{variables.get('PATH', os.defpath)}"  # as the engine is started
    return _attempt(partial(read_engine, Disk(archs, use_cache=True), entry.name, [str(executable), *args], variables))


def _attempt(read: Callable[[], Software]) -> _Scan:
    try:
        return _Scan(software=read())
    except EngineHidden as error:
        return _Scan(failure=str(error))


def _in_image(image: ImageFacts, entry: EngineEntry, archs: Sequence[Arch], progress: Progress) -> Software:
    from preflight.pipeline.stages.image_files import image_files
    from preflight.runtimes.images import image_variables

    files, engine = image_files(image, archs, partial(is_engine_binary, entry.name), progress), ENGINES[entry.name]
    upstream = engine.image_executable or engine.executable
    command = entry.command or [upstream if files.real(upstream) else posixpath.basename(upstream)]
    own = image_variables(image)
    software = read_engine(files, entry.name, command, own | _variables(entry), image.reference)
    return software.model_copy(update={"nvidia_variables": {k: v for k, v in own.items() if k.startswith("NVIDIA_")}})


def _prebuilt_engines(builder: ReportBuilder, deployment: Deployment) -> list[Finding]:
    folder = builder.facts.model.path if builder.facts.model else builder.job.model_path
    disk = Disk(())
    paths = [path for pattern in ("*.engine", "*.plan") for path in disk.glob(str(folder), pattern)] if folder else []
    return list(check_stack(read_files(disk, paths, str(folder)), deployment))
