"""Checks a recipe against what is known of its engine's release."""

import re
from collections.abc import Iterator

from preflight.checks.software.compat import CompatState, assess_compat, check_forced
from preflight.checks.software.deployment import Deployment
from preflight.checks.software.gaps import evidence_of, has_engine_core
from preflight.checks.software.requirements import check_requirements, container_variables
from preflight.checks.software.toolchain import check_floor, check_ptx
from preflight.core.config.recipe import EngineEntry
from preflight.core.facts.software import Compat, Software
from preflight.core.findings import Evidence, Finding, Status
from preflight.core.util.args import flags
from preflight.engines import ENGINES
from preflight.knowledge import cuda
from preflight.knowledge.catalogue import finding
from preflight.knowledge.releases import Build, KnownGap, Releases, build_of
from preflight.knowledge.software import switches_compat_on


def check_advisories(entry: EngineEntry, software: Software | None) -> Iterator[Finding]:
    version = _version(entry, software)
    for advisory in Releases.of(entry.name).advisories:
        if advisory.covers(version) and advisory.flag in _flags(entry):
            message = f"{ENGINES[entry.name].title} {version} with {advisory.flag} has {advisory.flaw}"
            yield finding("security-advisory", Status.WARN, f"{message} ({advisory.source})", fix=advisory.fix)


def check_known_gaps(entry: EngineEntry, software: Software | None, deployment: Deployment) -> Iterator[Finding]:
    for issue in Releases.of(entry.name).gaps:
        if issue.arch not in deployment.archs or not _triggers(entry, issue):
            continue
        checkpoint = deployment.checkpoint
        if checkpoint and (not getattr(checkpoint, issue.trait) or checkpoint.model_type in issue.except_models):
            continue
        if (evidence := _evidence_of_gap(issue, entry, software)) is None:
            continue
        gap = f"{ENGINES[entry.name].title} {_version(entry, software)} has no code for {issue.arch} in {issue.file}"
        outcome = "so this recipe should crash at its first request" if checkpoint else "and the model was not read"
        yield finding(
            "no-kernel-image",
            deployment.crash_status if checkpoint else Status.WARN,
            f"{gap}, which {issue.hit_by} needs, {outcome}",
            fix=issue.fix,
            evidence=evidence,
        )


def check_build(
    entry: EngineEntry, deployment: Deployment, installed: Compat | None, *, folder_is_here: bool
) -> Iterator[Finding]:
    """For an engine whose files cannot be read: what the upstream build of that release is known to need.

    `installed` is the cuda-compat that a process would find on this machine. `folder_is_here`: this machine has
    a folder in which the recipe looks for one.
    """
    if not deployment.archs or not (build := build_of(entry)):
        return
    upstream = bool(entry.image and build.image and re.search(rf"(^|/){build.image}[:@]", f"{entry.image}:"))
    if entry.image:
        state = _compat_of_image(entry, build, deployment, upstream=upstream)
    elif installed:
        state = assess_compat(installed, deployment)
    else:
        state = _unread_compat(entry, deployment, folder_is_here=folder_is_here)
    if installed:
        yield from check_forced(state, deployment)
    if deployment.driver:
        what = f"the published {ENGINES[entry.name].title} {entry.version}"
        floor = check_floor(what, build.cuda, deployment, state, build.other_builds)
        if floor.status is Status.FAIL:  # a run cannot be sure that this is the build behind the command
            status = deployment.crash_status
            yield floor.model_copy(update={"status": status, "required": status is Status.FAIL})
            return
        yield floor
    if upstream and entry.image:
        variables = {"NVIDIA_REQUIRE_CUDA": _requirement_of_base_image(build)} | container_variables(entry)
        yield from check_requirements(variables, entry.image, deployment)
    for arch in deployment.archs:
        if (ptx := build.ptx) and arch.capability[0] > ptx.native_up_to:
            text = f"modules with only PTX {ptx.version} for {arch}, in {build.source}"
            evidence = [Evidence(source=library, text=text) for library in ptx.libraries]
            yield check_ptx(evidence, ptx.version, arch, deployment, state)


def _version(entry: EngineEntry, software: Software | None) -> str:
    return software.stack.engines.get(entry.name, entry.version) if software and software.stack else entry.version


def _flags(entry: EngineEntry) -> set[str]:
    """`--speculative-config.method` counts as `--speculative-config`."""
    return {name.partition(".")[0] for name, _ in flags([*(entry.command or ()), *entry.args])}


def _triggers(entry: EngineEntry, issue: KnownGap) -> bool:
    avoided = any(entry.env.get(name, "").strip().lower() == value for name, value in issue.unless_env.items())
    return not avoided and not _flags(entry).isdisjoint(issue.flags)


def _evidence_of_gap(issue: KnownGap, entry: EngineEntry, software: Software | None) -> list[Evidence] | None:
    """None if the build has no such gap. Its files outrank its version: a nightly or a patched build may differ."""
    libraries = software.libraries if software else ()
    gaps = [(library, gap) for library in libraries for gap in library.gaps if gap.arch == issue.arch]
    if seen := [evidence_of(library, gap) for library, gap in gaps if gap.source == issue.file]:
        return seen
    ruled_out = has_engine_core(libraries, issue.arch) and not any(library.error for library in libraries)
    return [] if not ruled_out and issue.covers(_version(entry, software)) else None


def _asks_for_compat(entry: EngineEntry) -> bool:
    return bool(cuda.compat_folders(entry.env)) or switches_compat_on([entry.name], entry.env)


def _compat_of_image(entry: EngineEntry, build: Build, deployment: Deployment, *, upstream: bool) -> CompatState | None:
    """An image is taken to hold the cuda-compat of its CUDA version, as NVIDIA's base images do."""
    compat = Compat(
        driver=str((cuda.toolkit_for(build.cuda) or cuda.tables().toolkits[-1]).branch),
        path="the image" if upstream else "the image (if it has the one for its CUDA version)",
        enabled=_asks_for_compat(entry),
        automatic=True,
        host_branches=cuda.compat_of(build.cuda).compat_on,
    )
    return assess_compat(compat, deployment, unread=None if upstream else "pull the image, so that it can be read")


def _unread_compat(entry: EngineEntry, deployment: Deployment, *, folder_is_here: bool) -> CompatState | None:
    """The recipe turns cuda-compat on for a process, and none was found. On the server it may be of any version."""
    if not _asks_for_compat(entry):
        return None
    path = next(iter(cuda.compat_folders(entry.env)), "the engine's environment")
    compat = Compat(driver=str(cuda.tables().toolkits[-1].branch), path=path, enabled=True)
    if folder_is_here:
        return CompatState(compat, obstacle="has no real libcuda.so.1")
    return assess_compat(compat, deployment, unread="plan on the server itself")


def _requirement_of_base_image(build: Build) -> str:
    """As nvidia/cuda declares it: its own CUDA version, or a GPU and a driver on which its cuda-compat works."""
    branches = cuda.compat_of(build.cuda).compat_on
    return " ".join([f"cuda>={build.cuda}", *(f"brand=nvidia,driver>={each},driver<{each + 1}" for each in branches)])
