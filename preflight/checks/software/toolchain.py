"""Whether the driver is new enough for the software's CUDA version, and for the PTX that it must compile."""

from collections.abc import Iterator, Sequence

from preflight.checks.software.compat import CompatState, check_forced, compat_state
from preflight.checks.software.deployment import Deployment
from preflight.checks.software.gaps import classify, has_core, is_core
from preflight.core.arch import Arch
from preflight.core.facts.software import Software
from preflight.core.findings import Evidence, Finding, Status
from preflight.core.names import EngineName
from preflight.core.util.text import counted, first_few, joined
from preflight.knowledge import cuda
from preflight.knowledge.catalogue import finding
from preflight.knowledge.software import role_of

_MAX_EVIDENCE = 4
_ADD_COMPAT = "put a new enough cuda-compat first on LD_LIBRARY_PATH (not on GeForce)"


def check_toolchain(software: Software, deployment: Deployment) -> Iterator[Finding]:
    state = compat_state(software, deployment)
    yield from check_forced(state, deployment)
    if deployment.driver and deployment.archs and (built := _built_with(software, deployment.archs[0])):
        floor = check_floor(*built, deployment, state, _other_builds(software))
        yield floor
        if floor.status is Status.FAIL:
            return
    for arch in deployment.archs:
        yield from _check_jit(software, arch, deployment, state)


def check_floor(
    what: str, version: str, deployment: Deployment, state: CompatState | None, alternative: str | None
) -> Finding:
    needed, driver = cuda.driver_floor(version), deployment.driver
    assert driver
    branch = f"R{needed.branch} or newer" if needed else "a newer branch than is known here"
    built = f"{what} is built with CUDA {version}, which needs {branch}"
    if (enough := cuda.driver_supports(driver, needed)) is not False:
        return finding("driver", Status.PASS if enough else Status.UNKNOWN, f"{built}; the driver is {driver}")
    remedy = state if state and state.may_help(needed) else None
    status = Status.FAIL if not remedy else Status.WARN if remedy.loads else deployment.unsure_status
    ways = [remedy.how_to_check if remedy else None, f"update the driver to {branch}", alternative]
    return finding(
        "driver-too-old",
        status,
        f"{built}, but the driver is {driver}",
        required=status is Status.UNKNOWN,
        cause=state.explain(needed) if state else None,
        fix=", or ".join(filter(None, ways)),
    )


def check_ptx(
    libraries: Sequence[Evidence],
    version: str,
    arch: Arch,
    deployment: Deployment,
    state: CompatState | None,
    always_used: Sequence[str] = (),
) -> Finding:
    """In each of `libraries`, some modules have no machine code for the GPU, only PTX of up to this version."""
    needed, driver = cuda.toolkit_for_ptx(version), deployment.driver
    branch = f"R{needed.branch} or newer (CUDA {needed.cuda})" if needed else "a newer branch than is known here"
    names = [library.source.rpartition("/")[2] for library in libraries]
    seen = f"on {arch}, modules of {first_few(names, 1)} run only as PTX {version}"
    enough = cuda.driver_supports(driver, needed) if driver else None
    if driver and enough is None:
        message = f"{seen}; both that and driver {driver} are newer than is known here"
        return finding("ptx-toolchain", Status.UNKNOWN, message)
    if enough is not False:
        driver_note = f"driver {driver} can compile" if enough else f"needs a driver of {branch}"
        return finding("ptx-jit", Status.INFO, f"{seen}, which {driver_note}")
    remedy = state if state and state.may_help(needed) else None
    if remedy and remedy.loads:
        message = f"{seen}, which is too new for driver {driver} and is left to the cuda-compat in {remedy.compat.path}"
        return finding("ptx-jit", Status.INFO, message)
    used = [*always_used, *(use for library in libraries for use in deployment.uses(library.source, arch))]
    status = deployment.status_if_used(used)
    if remedy and status is Status.FAIL:
        status = Status.UNKNOWN
    is_needed = used and deployment.command != "binaries"
    outcome = f"this recipe needs {joined(used)}, so it" if is_needed else "any use of those modules"
    in_use = [library for library in libraries if deployment.uses(library.source, arch)] or libraries
    avoidable = not used or all(role_of(library.source, arch).avoid for library in in_use)
    ways = [
        remedy.how_to_check if remedy else None,
        f"update the driver to {branch}",
        None if remedy or deployment.geforce else _ADD_COMPAT,
        *(role_of(library.source, arch).avoid for library in in_use if avoidable),
    ]
    return finding(
        "ptx-toolchain",
        status,
        f"{seen}, which driver {driver} cannot compile; {outcome} {'may' if remedy else 'should'} crash the engine",
        required=status is Status.UNKNOWN,
        expected=f"a driver of {branch}",
        cause=state.explain(needed) if state else None,
        fix="; or ".join(dict.fromkeys(filter(None, ways))),
        evidence=libraries[:_MAX_EVIDENCE],
    )


def _check_jit(software: Software, arch: Arch, deployment: Deployment, state: CompatState | None) -> Iterator[Finding]:
    """One finding for the libraries that rely on PTX. If any is too new for the driver, it names only those."""
    usable = [library for library, support in classify(software, arch) if support in ("usable", "mostly_missing")]
    found = [library for library in usable if arch in library.ptx and role_of(library.path, arch).kind != "vendor"]
    if driver := deployment.driver:
        too_new = [lib for lib in found if cuda.driver_supports(driver, cuda.toolkit_for_ptx(lib.ptx[arch])) is False]
        found = too_new or found
    evidence, always_used = [], []
    for library in sorted(found, key=lambda library: library.coverage[arch].jit, reverse=True):
        modules = library.coverage[arch]
        text = f"only PTX {library.ptx[arch]} for {arch} in {modules.jit} of {counted(library.modules, 'module')}"
        evidence.append(Evidence(source=library.path, text=text))
        if is_core(library, arch) and modules.jit > modules.native:
            always_used.append(f"most of {library.name}")
    if found:
        version = max((library.ptx[arch] for library in found), key=cuda.version_key)
        yield check_ptx(evidence, version, arch, deployment, state, always_used)


def _built_with(software: Software, arch: Arch) -> tuple[str, str] | None:
    """What needs the newest CUDA, and that version. Beside an engine, other packages may hold unused variants."""
    beside_engine = has_core(software.libraries, arch)
    needs = [
        (library.name, library.cuda)
        for library in software.libraries
        if library.cuda and (not beside_engine or is_core(library, arch))
    ]
    torch = software.stack.torch if software.stack else None
    if torch and torch.cuda and cuda.version_key(torch.cuda):
        needs.append((f"PyTorch {torch.version}", torch.cuda))
    return max(needs, key=lambda need: cuda.version_key(need[1]), default=None)


def _other_builds(software: Software) -> str | None:
    from preflight.knowledge.releases import default_build

    installed = software.stack.engines if software.stack else {}
    builds = (default_build(EngineName(engine), version) for engine, version in installed.items())
    return next((build.other_builds for build in builds if build), None)
