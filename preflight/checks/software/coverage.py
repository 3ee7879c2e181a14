"""Whether the libraries hold code for each GPU."""

from collections.abc import Iterator, Sequence

from preflight.checks.software.deployment import Deployment
from preflight.checks.software.gaps import Support, classify, describe_gap, evidence_of, has_core, is_core, real_gaps
from preflight.core.arch import Arch
from preflight.core.facts.binaries import Gap, Library
from preflight.core.facts.software import Software
from preflight.core.findings import Finding, Status
from preflight.core.names import EngineName
from preflight.core.util.text import counted, joined
from preflight.knowledge.catalogue import finding
from preflight.knowledge.software import native_programs, role_of

_MAX_EVIDENCE = 3
_MAX_GAPS = 5  # in one library, that each get a finding of their own


def check_coverage(software: Software, deployment: Deployment) -> Iterator[Finding]:
    yield from (_unreadable(library, software, deployment) for library in software.libraries if library.error)
    for arch in deployment.archs:
        classified = classify(software, arch)
        found = [each for library, support in classified for each in _check_library(library, support, arch, deployment)]
        yield from found
        if classified and not any(each.status is Status.FAIL for each in found):
            yield _summary(software, classified, arch)


def _unreadable(library: Library, software: Software, deployment: Deployment) -> Finding:
    """An engine's environment holds hundreds of files that it never loads, so those do not affect the verdict."""
    incidental = software.stack and all(
        has_core(software.libraries, arch) and not is_core(library, arch) for arch in deployment.archs
    )
    message = f"{library.path} cannot be read: {library.error}"
    return finding("gpu-code", Status.UNKNOWN, message, required=deployment.command == "binaries" and not incidental)


def _check_library(library: Library, support: Support, arch: Arch, deployment: Deployment) -> Iterator[Finding]:
    if support in ("fatal", "lacking", "mostly_missing"):
        yield _without_code(library, arch, deployment, fatal=support == "fatal")
    elif support == "usable" and (gaps := real_gaps(library, arch)):
        yield from (_gap(library, gap) for gap in gaps[:_MAX_GAPS])
        if rest := gaps[_MAX_GAPS:]:
            message = f"{counted(sum(gap.modules for gap in rest), 'more module')} of {library.name} skip {arch}"
            evidence = [evidence_of(library, gap) for gap in rest[:_MAX_EVIDENCE]]
            yield finding("kernel-gap", Status.WARN, message, evidence=evidence, fix=_rebuild(library, deployment))


def _without_code(library: Library, arch: Arch, deployment: Deployment, *, fatal: bool) -> Finding:
    role, missing = role_of(library.path, arch), library.coverage[arch].missing
    fix = f"use a build for {arch}, or {_rebuild(library, deployment)}"
    used = ["its core kernels"] if role.kind == "core" else deployment.uses(library.path, arch)
    need = f", and this recipe needs {joined(used)}" if used and deployment.command != "binaries" else ""
    return finding(
        role.rule if fatal else "kernel-gap",
        Status.FAIL if fatal else deployment.status_if_used(used),
        f"{library.name} has no code for {arch} in {missing} of its {counted(library.modules, 'module')}"
        + ("" if fatal else f"; the engine crashes if it uses one of them{need}"),
        expected=f"machine code or PTX that runs on {arch}; it has {', '.join(library.targets)}",
        fix=f"{role.avoid}; or {fix}" if role.avoid else fix,
        evidence=[evidence_of(library, gap) for gap in library.gaps_on(arch)[:_MAX_EVIDENCE]],
    )


def _gap(library: Library, gap: Gap) -> Finding:
    from preflight.knowledge.releases import Releases

    known = (issue for engine in EngineName for issue in Releases.of(engine).gaps)
    fixes = (f"for {each.hit_by}, {each.fix}" for each in known if (each.file, each.arch) == (gap.source, gap.arch))
    fix = next(fixes, f"test every feature that you will use, or add {gap.arch} to this file's targets and rebuild")
    message = f"{library.name} has no code for {gap.arch} in {describe_gap(gap)}, which it builds for comparable GPUs"
    return finding("kernel-gap", Status.WARN, message, fix=fix, evidence=[evidence_of(library, gap)])


def _summary(software: Software, classified: Sequence[tuple[Library, Support]], arch: Arch) -> Finding:
    used = [(library, support) for library, support in classified if support != "for_other_gpus"]
    if not used:
        reasons = {role_of(library.path, arch).why or "" for library, _ in classified}
        message = f"{software.name} is never loaded on {arch}, and need not run there: {'; '.join(sorted(reasons))}"
        return finding("gpu-code", Status.INFO, message)
    total = sum(library.modules for library, _ in classified)
    native = sum(library.coverage[arch].native for library, _ in used)
    jit = sum(library.coverage[arch].jit for library, _ in used)
    gaps = sum(
        library.coverage[arch].missing
        if support in ("lacking", "mostly_missing")
        else sum(g.modules for g in real_gaps(library, arch))
        for library, support in used
    )
    counts = {
        "through PTX JIT": jit,
        "with a gap": gaps,
        "for other GPUs or without kernels": total - native - jit - gaps,
    }
    rest = "".join(f", {count} {what}" for what, count in counts.items() if count)
    return finding("gpu-code", Status.PASS, f"{software.name} on {arch}: {counted(native, 'native module')}{rest}")


def _rebuild(library: Library, deployment: Deployment) -> str:
    capabilities = sorted(arch.capability for arch in deployment.archs)
    torch = " ".join(f"{major}.{minor}" for major, minor in capabilities)
    cmake = ";".join(f"{major}{minor}" for major, minor in capabilities)
    for native in native_programs().values():
        if library.name.startswith((native.backend_prefix, native.executable_prefix)):
            return f'rebuild with -DCMAKE_CUDA_ARCHITECTURES="{cmake}" {native.cross_option}'
    return f'rebuild with TORCH_CUDA_ARCH_LIST="{torch}" (with plain CMake, CMAKE_CUDA_ARCHITECTURES="{cmake}")'
