"""The three ways in which a native engine's build fails on another machine: on the host, the GPU or the model."""

from collections.abc import Iterator

from preflight.checks.software.deployment import Deployment
from preflight.core.facts.software import Manifest, Processor, Software
from preflight.core.findings import Finding, Status
from preflight.core.names import Format
from preflight.knowledge.catalogue import finding
from preflight.knowledge.software import NativeProgram, native_programs


def check_native(software: Software, deployment: Deployment) -> Iterator[Finding]:
    if not (software.native_engine and software.stack and (manifest := software.stack.llamacpp)):
        return
    from preflight.engines import ENGINES

    title, native = ENGINES[software.native_engine].title, native_programs()[software.native_engine]
    # `binaries` is often run on a build machine, which need not be able to start what it holds.
    status = Status.WARN if deployment.command == "binaries" else deployment.crash_status
    problems = list(_cpu(title, native, manifest, deployment.processor, status)) if deployment.processor else []
    problems += _libraries(title, manifest, deployment, status)
    if problems:
        yield from problems
    elif manifest.cpu_features is None:
        message = f"{title} finds its libraries, but its files do not show which CPU extensions it needs"
        yield finding("host-binary", Status.UNKNOWN, message)
    else:
        message = f"{title} finds its libraries, and this processor has its instructions"
        yield finding("host-binary", Status.PASS, message)
    incomplete = any(missing.name.startswith(native.backend_prefix) for missing in manifest.missing_libraries)
    if deployment.archs and "cuda" not in manifest.backends and not incomplete:
        yield _without_cuda(title, native, manifest, deployment)
    checkpoint = deployment.checkpoint
    model_type = checkpoint.model_type if checkpoint and Format.GGUF in checkpoint.formats else None
    # The linker may store a name as the tail of a longer one, so only its end can be matched.
    if model_type and software.loader_strings and f"{model_type} " not in software.loader_strings:
        message = f"this build of {title} does not know the model's architecture, {model_type}"
        yield finding("unsupported-model", deployment.crash_status, message, fix=f"use a newer build of {title}")


def _cpu(title: str, native: NativeProgram, manifest: Manifest, cpu: Processor, status: Status) -> Iterator[Finding]:
    lacking = [name for name in manifest.cpu_features or () if native.cpu_flags[name] not in cpu.flags]
    if manifest.machine != cpu.machine:
        message = f"{title} cannot start here: it is built for {manifest.machine}, and this is {cpu.machine}"
        yield finding("illegal-instruction", status, message, fix=f"use a build for {cpu.machine}")
    elif lacking and cpu.flags:
        message = f"{title} cannot run here: it is built with {', '.join(lacking)}, which this processor lacks"
        fix = f"rebuild on this machine, or with {native.portable_options}"
        yield finding("illegal-instruction", status, message, cause=native.cpu_cause, fix=fix)


def _libraries(title: str, manifest: Manifest, deployment: Deployment, status: Status) -> Iterator[Finding]:
    fix = "install them, or add their folder to LD_LIBRARY_PATH"
    linked = [missing for missing in manifest.missing_libraries if not missing.plugin]
    of_cuda = [missing for missing in manifest.missing_libraries if missing.plugin and "cuda" in missing.needed_by]
    for outcome, libraries in (("start here", linked), ("load its CUDA backend", of_cuda if deployment.archs else [])):
        if libraries:
            names = ", ".join(f"{missing.name} (for {missing.needed_by})" for missing in libraries)
            yield finding("missing-library", status, f"{title} cannot {outcome}: it does not find {names}", fix=fix)


def _without_cuda(title: str, native: NativeProgram, manifest: Manifest, deployment: Deployment) -> Finding:
    others = sorted(set(manifest.backends) - native.cpu_backends)
    outcome = f"it can reach the GPU only through {', '.join(others)}" if others else "it would serve from the CPU"
    cmake = ";".join(arch[3:] for arch in deployment.archs)
    return finding(
        "no-kernel-image",
        Status.WARN if others else deployment.crash_status,
        f"this build of {title} has no CUDA backend, so no code for {', '.join(deployment.archs)}; {outcome}",
        fix=f'use a CUDA build, or rebuild with {native.cuda_option} -DCMAKE_CUDA_ARCHITECTURES="{cmake}"',
    )
