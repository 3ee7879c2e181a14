"""The driver against the CUDA version of the software, and against the PTX that it would have to compile."""

from collections.abc import Iterator, Sequence

from preflight.checks.software.case import Deployment
from preflight.checks.software.compat import Forward, check_forced, forward_of
from preflight.checks.software.gaps import has_core, standings
from preflight.core.arch import Arch
from preflight.core.facts.binaries import Library
from preflight.core.facts.software import Software
from preflight.core.findings import Evidence, Finding, Status
from preflight.core.names import EngineName
from preflight.core.util.text import counted, first_few, joined
from preflight.knowledge import cuda
from preflight.knowledge.catalogue import finding
from preflight.knowledge.software import role_of

_MAX_EVIDENCE = 4


def check_toolchain(software: Software, case: Deployment) -> Iterator[Finding]:
    forward = forward_of(software, case)
    yield from check_forced(forward, case)
    if case.driver and case.archs and (built := _built_with(software, case.archs[0])):
        floor = check_floor(*built, case, forward=forward, way_out=_other_builds(software))
        yield floor
        if floor.status is Status.FAIL:
            return
    for arch in case.archs:
        if compiled := _compiled(software, arch, case.driver):
            version = max((library.ptx[arch] for library in compiled), key=cuda.numbers)
            needed = [f"most of {each.name}" for each in compiled if _is_mostly_ptx_core(each, arch)]
            evidence = [_jit_share(each, arch) for each in compiled]
            yield check_ptx(evidence, version, arch, case, forward=forward, always_used=needed)


def check_floor(what: str, version: str, case: Deployment, *, forward: Forward | None, way_out: str | None) -> Finding:
    assert case.driver
    needed = cuda.floor(version)
    branch = f"R{needed.branch} or newer" if needed else "a newer branch than is known here"
    built = f"{what} is built with CUDA {version}, which needs {branch}"
    if (enough := cuda.reaches(case.driver, needed)) is not False:
        return finding("driver", Status.PASS if enough else Status.UNKNOWN, f"{built}; the driver is {case.driver}")
    helper = _helper(forward, needed)
    status = Status.FAIL if not helper else Status.WARN if helper.loads else case.undecided
    ways = [helper.way_to_know if helper else None, f"update the driver to {branch}", way_out]
    return finding(
        "driver-too-old",
        status,
        f"{built}, but the driver is {case.driver}",
        required=status is Status.UNKNOWN,
        cause=_role_of_compat(forward, needed),
        fix=", or ".join(filter(None, ways)),
    )


def check_ptx(
    libraries: Sequence[Evidence],
    version: str,
    arch: Arch,
    case: Deployment,
    *,
    forward: Forward | None,
    always_used: Sequence[str] = (),
) -> Finding:
    """`libraries` are those that hold PTX of up to this version, and no machine code, for some of their modules."""
    needed, driver = cuda.compiler_of(version), case.driver
    branch = f"R{needed.branch} or newer (CUDA {needed.cuda})" if needed else "a newer branch than is known here"
    names = [library.source.rpartition("/")[2] for library in libraries]
    seen = f"on {arch}, modules of {first_few(names, 1)} run only as PTX {version}"
    enough = cuda.reaches(driver, needed) if driver else None
    if driver and enough is None:
        return finding(
            "ptx-toolchain", Status.UNKNOWN, f"{seen}; both that and driver {driver} are newer than is known here"
        )
    if enough is not False:
        driver_note = f"driver {driver} can compile" if enough else f"needs a driver of {branch}"
        return finding("ptx-jit", Status.INFO, f"{seen}, which {driver_note}", fix="")
    helper = _helper(forward, needed)
    if helper and helper.loads:
        message = f"{seen}, which is too new for driver {driver} and is left to the cuda-compat in {helper.compat.path}"
        return finding("ptx-jit", Status.INFO, message, fix="")
    used = [*always_used, *(use for library in libraries for use in case.uses(library.source, arch))]
    status = case.if_used(used)
    if helper and status is Status.FAIL:
        status = Status.UNKNOWN
    outcome = f"this recipe needs {joined(used)}, so it" if used and case.command != "binaries" else "a use of one"
    in_use = [library for library in libraries if case.uses(library.source, arch)] or libraries
    avoidable = not used or all(role_of(library.source, arch).avoid for library in in_use)
    ways = [
        helper.way_to_know if helper else None,
        f"update the driver to {branch}",
        None if helper or case.geforce else "put a new enough cuda-compat first on LD_LIBRARY_PATH (not on GeForce)",
        *(role_of(library.source, arch).avoid for library in in_use if avoidable),
    ]
    return finding(
        "ptx-toolchain",
        status,
        f"{seen}, which driver {driver} cannot compile; {outcome} {'may' if helper else 'should'} crash the engine",
        required=status is Status.UNKNOWN,
        expected=f"a driver of {branch}",
        cause=_role_of_compat(forward, needed),
        fix="; or ".join(dict.fromkeys(filter(None, ways))),
        evidence=libraries[:_MAX_EVIDENCE],
    )


def _helper(forward: Forward | None, needed: cuda.Toolkit | None) -> Forward | None:
    """The cuda-compat, unless it is sure to be of no help."""
    return forward if forward and not forward.obstacle and forward.provides(needed) else None


def _role_of_compat(forward: Forward | None, needed: cuda.Toolkit | None) -> str | None:
    if not forward:
        return None
    subject = f"the cuda-compat in {forward.compat.path}"
    if not _helper(forward, needed):
        return f"{subject} {forward.obstacle or 'is too old as well'}"
    return f"it depends on {subject}" + (f", but {forward.doubt}" if forward.doubt else ", which should load here")


def _is_mostly_ptx_core(library: Library, arch: Arch) -> bool:
    return has_core([library], arch) and library.coverage[arch].jit > library.coverage[arch].native


def _compiled(software: Software, arch: Arch, driver: str | None) -> list[Library]:
    """The libraries that rely on PTX, those with the most first; only those that are too new, if any is."""
    found = [
        library
        for library, standing in standings(software, arch)
        if standing == "usable" and arch in library.ptx and role_of(library.path, arch).kind != "vendor"
    ]
    too_new = [each for each in found if driver and cuda.reaches(driver, cuda.compiler_of(each.ptx[arch])) is False]
    return sorted(too_new or found, key=lambda library: library.coverage[arch].jit, reverse=True)


def _jit_share(library: Library, arch: Arch) -> Evidence:
    share = f"{library.coverage[arch].jit} of {counted(library.modules, 'module')}"
    return Evidence(source=library.path, text=f"only PTX {library.ptx[arch]} for {arch} in {share}")


def _built_with(software: Software, arch: Arch) -> tuple[str, str] | None:
    """What needs the newest CUDA, and that version. Beside an engine, other packages may hold unused variants."""
    beside_engine = has_core(software.libraries, arch)
    needs = [
        (library.name, library.cuda)
        for library in software.libraries
        if library.cuda and (not beside_engine or has_core([library], arch))
    ]
    torch = software.stack.torch if software.stack else None
    if torch and torch.cuda and cuda.numbers(torch.cuda):
        needs.append((f"PyTorch {torch.version}", torch.cuda))
    return max(needs, key=lambda need: cuda.numbers(need[1]), default=None)


def _other_builds(software: Software) -> str | None:
    from preflight.knowledge.releases import default_build

    installed = software.stack.engines if software.stack else {}
    builds = (default_build(EngineName(engine), version) for engine, version in installed.items())
    return next((build.other_builds for build in builds if build), None)
