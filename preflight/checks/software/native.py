"""The three ways in which a native engine's build fails on another machine: on the host, the GPU or the model."""

from collections.abc import Iterator

from preflight.checks.software.case import Deployment
from preflight.core.facts.software import Manifest, Software
from preflight.core.findings import Finding, Status
from preflight.core.names import Format
from preflight.knowledge.catalogue import finding
from preflight.knowledge.software import NativeProgram, native_programs


def check_native(software: Software, case: Deployment) -> Iterator[Finding]:
    if not (software.native_engine and software.stack and (manifest := software.stack.llamacpp)):
        return
    from preflight.engines import ENGINES

    title, native = ENGINES[software.native_engine].title, native_programs()[software.native_engine]
    # `binaries` is often run on a build machine, which need not be able to start what it holds.
    status = Status.WARN if case.command == "binaries" else case.foreseen
    if problems := [*_cpu(title, native, manifest, case, status), *_libraries(title, manifest, case, status)]:
        yield from problems
    elif manifest.cpu_features is None:
        message = f"{title} finds its libraries, but its files do not show which CPU extensions it needs"
        yield finding("host-binary", Status.UNKNOWN, message)
    else:
        message = f"{title} finds its libraries, and this processor has its instructions"
        yield finding("host-binary", Status.PASS, message)
    incomplete = any(missing.name.startswith(native.backend_prefix) for missing in manifest.missing_libraries)
    if case.archs and "cuda" not in manifest.backends and not incomplete:
        yield _without_cuda(title, native, manifest, case)
    model_type = case.checkpoint.model_type if case.checkpoint and Format.GGUF in case.checkpoint.formats else None
    # The linker may store a name as the tail of a longer one, so only its end can be matched.
    if model_type and software.loader_words and f"{model_type} " not in software.loader_words:
        message = f"this build of {title} does not know the model's architecture, {model_type}"
        yield finding("unsupported-model", case.foreseen, message, fix=f"use a newer build of {title}")


def _cpu(title: str, native: NativeProgram, manifest: Manifest, case: Deployment, status: Status) -> Iterator[Finding]:
    if not (processor := case.processor):
        return
    lacking = [name for name in manifest.cpu_features or () if native.cpu_flags[name] not in processor.flags]
    if manifest.machine != processor.machine:
        message = f"{title} cannot start here: it is built for {manifest.machine}, and this is {processor.machine}"
        yield finding("illegal-instruction", status, message, fix=f"use a build for {processor.machine}")
    elif lacking and processor.flags:
        message = f"{title} cannot run here: it is built with {', '.join(lacking)}, which this processor lacks"
        fix = f"rebuild on this machine, or with {native.portable_options}"
        yield finding("illegal-instruction", status, message, cause=native.cpu_cause, fix=fix)


def _libraries(title: str, manifest: Manifest, case: Deployment, status: Status) -> Iterator[Finding]:
    fix = "install them, or add their folder to LD_LIBRARY_PATH"
    linked = [missing for missing in manifest.missing_libraries if not missing.plugin]
    of_cuda = [missing for missing in manifest.missing_libraries if missing.plugin and "cuda" in missing.needed_by]
    for outcome, libraries in (("start here", linked), ("load its CUDA backend", of_cuda if case.archs else [])):
        if libraries:
            names = ", ".join(f"{missing.name} (for {missing.needed_by})" for missing in libraries)
            yield finding("missing-library", status, f"{title} cannot {outcome}: it does not find {names}", fix=fix)


def _without_cuda(title: str, native: NativeProgram, manifest: Manifest, case: Deployment) -> Finding:
    others = sorted(set(manifest.backends) - native.cpu_backends)
    outcome = f"it can reach the GPU only through {', '.join(others)}" if others else "it would serve from the CPU"
    cmake = ";".join(arch[3:] for arch in case.archs)
    return finding(
        "no-kernel-image",
        Status.WARN if others else case.foreseen,
        f"this build of {title} has no CUDA backend, so no code for {', '.join(case.archs)}; {outcome}",
        fix=f'use a CUDA build, or rebuild with {native.cuda_option} -DCMAKE_CUDA_ARCHITECTURES="{cmake}"',
    )
