"""Whether the libraries hold code for each GPU."""

from collections.abc import Iterator, Sequence

from preflight.checks.software.case import Deployment
from preflight.checks.software.gaps import Standing, evidence_of, has_core, is_thin, real_gaps, standings, title
from preflight.core.arch import Arch
from preflight.core.facts.binaries import Gap, Library
from preflight.core.facts.software import Software
from preflight.core.findings import Finding, Status
from preflight.core.names import EngineName
from preflight.core.util.text import counted, joined
from preflight.knowledge.catalogue import finding
from preflight.knowledge.software import native_programs, role_of

_MAX_EVIDENCE = 3
_MAX_GAPS = 5  # with a finding of their own, in one library


def check_coverage(software: Software, case: Deployment) -> Iterator[Finding]:
    yield from (_unreadable(library, software, case) for library in software.libraries if library.error)
    for arch in case.archs:
        judged = standings(software, arch)
        found = [found for library, standing in judged for found in _judge(library, standing, arch, case)]
        yield from found
        if judged and not any(found.status is Status.FAIL for found in found):
            yield _summary(software, judged, arch)


def _unreadable(library: Library, software: Software, case: Deployment) -> Finding:
    """An engine's environment holds hundreds of files that it never loads, so those leave the verdict alone."""
    incidental = software.stack and all(
        has_core(software.libraries, arch) and not has_core([library], arch) for arch in case.archs
    )
    message = f"{library.path} cannot be read: {library.error}"
    return finding("gpu-code", Status.UNKNOWN, message, required=case.command == "binaries" and not incidental)


def _judge(library: Library, standing: Standing, arch: Arch, case: Deployment) -> Iterator[Finding]:
    if standing in ("fatal", "lacking"):
        yield _without_code(library, arch, case, fatal=standing == "fatal")
    elif standing == "usable" and is_thin(library, arch):
        yield _without_code(library, arch, case, fatal=False)
    elif standing == "usable" and (gaps := real_gaps(library, arch)):
        yield from (_gap(library, gap, case) for gap in gaps[:_MAX_GAPS])
        if rest := gaps[_MAX_GAPS:]:
            message = f"{counted(sum(gap.modules for gap in rest), 'more module')} of {library.name} skip {arch}"
            evidence = [evidence_of(library, gap) for gap in rest[:_MAX_EVIDENCE]]
            yield finding("kernel-gap", Status.WARN, message, evidence=evidence, fix=_rebuild(library, case.archs))


def _without_code(library: Library, arch: Arch, case: Deployment, *, fatal: bool) -> Finding:
    role, missing = role_of(library.path, arch), library.coverage[arch].missing
    gaps = [gap for gap in library.gaps if gap.arch == arch and not gap.empty]
    fix = f"use a build for {arch}, or {_rebuild(library, case.archs)}"
    used = ["its core kernels"] if role.kind == "core" else case.uses(library.path, arch)
    need = f", and this recipe needs {joined(used)}" if used and case.command != "binaries" else ""
    return finding(
        role.rule if fatal else "kernel-gap",
        Status.FAIL if fatal else case.if_used(used),
        f"{library.name} has no code for {arch} in {missing} of its {counted(library.modules, 'module')}"
        + ("" if fatal else f"; the engine crashes if it uses one of them{need}"),
        expected=f"machine code or PTX that runs on {arch}; it has {', '.join(library.targets)}",
        fix=f"{role.avoid}; or {fix}" if role.avoid else fix,
        evidence=[evidence_of(library, gap) for gap in gaps[:_MAX_EVIDENCE]],
    )


def _gap(library: Library, gap: Gap, case: Deployment) -> Finding:
    from preflight.knowledge.releases import releases

    known = (issue for engine in EngineName for issue in releases(engine).gaps)
    issue = next((issue for issue in known if (issue.file, issue.arch) == (gap.source, gap.arch)), None)
    return finding(
        "kernel-gap",
        Status.WARN,
        f"{library.name} has no code for {gap.arch} in {title(gap)}, which it builds for comparable GPUs",
        fix=f"for {issue.hit_by}, {issue.fix}"
        if issue
        else f"test every feature that you will use, or add {gap.arch} to this file's targets and rebuild",
        evidence=[evidence_of(library, gap)],
    )


def _summary(software: Software, judged: Sequence[tuple[Library, Standing]], arch: Arch) -> Finding:
    used = [library.coverage[arch] for library, standing in judged if standing != "foreign"]
    if not used:
        reasons = {role_of(library.path, arch).why or "" for library, _ in judged}
        message = f"{software.name} is never loaded on {arch}, and need not run there: {'; '.join(sorted(reasons))}"
        return finding("gpu-code", Status.INFO, message, fix="")
    total = sum(library.modules for library, _ in judged)
    native, jit = sum(each.native for each in used), sum(each.jit for each in used)
    gaps = sum(
        library.coverage[arch].missing
        if standing == "lacking" or is_thin(library, arch)
        else sum(g.modules for g in real_gaps(library, arch))
        for library, standing in judged
        if standing != "foreign"
    )
    counts = {
        "through PTX JIT": jit,
        "with a gap": gaps,
        "for other GPUs or without kernels": total - native - jit - gaps,
    }
    rest = "".join(f", {count} {what}" for what, count in counts.items() if count)
    return finding(
        "gpu-code", Status.PASS, f"{software.name} on {arch}: {counted(native, 'native module')}{rest}", fix=""
    )


def _rebuild(library: Library, archs: Sequence[Arch]) -> str:
    capabilities = sorted(arch.capability for arch in archs)
    torch = " ".join(f"{major}.{minor}" for major, minor in capabilities)
    cmake = ";".join(f"{major}{minor}" for major, minor in capabilities)
    for native in native_programs().values():
        if library.name.startswith((native.backend_prefix, native.executable_prefix)):
            return f'rebuild with -DCMAKE_CUDA_ARCHITECTURES="{cmake}" {native.cross_option}'
    return f'rebuild with TORCH_CUDA_ARCH_LIST="{torch}" (with plain CMake, CMAKE_CUDA_ARCHITECTURES="{cmake}")'
