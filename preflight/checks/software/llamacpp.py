"""The three ways in which a build of llama.cpp fails elsewhere: on the host, on the GPU, and on the model."""

from collections.abc import Iterator

from preflight.checks.software.case import Deployment
from preflight.core.facts.software import Manifest, Software
from preflight.core.findings import Finding, Status
from preflight.core.names import Format
from preflight.knowledge.catalogue import finding
from preflight.knowledge.libraries import cpu_flags

_CPU_BACKENDS = {"cpu", "blas", "rpc"}


def check_llamacpp(software: Software, case: Deployment) -> Iterator[Finding]:
    if not software.stack or not (manifest := software.stack.llamacpp):
        return
    # `binaries` is often run on a build machine, which need not be able to start what it holds.
    status = Status.WARN if case.command == "binaries" else case.foreseen
    problems = [*_processor(manifest, case, status), *_libraries(manifest, case, status)]
    yield from problems or [_starts(manifest)]
    incomplete = any(missing.name.startswith("libggml") for missing in manifest.missing_libraries)
    if case.archs and "cuda" not in manifest.backends and not incomplete:
        yield _without_cuda(manifest, case)
    yield from _model(software, case)


def _processor(manifest: Manifest, case: Deployment, status: Status) -> Iterator[Finding]:
    if not (processor := case.processor):
        return
    lacking = [name for name in manifest.cpu_features or () if cpu_flags()[name] not in processor.flags]
    if manifest.machine != processor.machine:
        message = f"llama.cpp cannot start here: it is built for {manifest.machine}, and this is {processor.machine}"
        yield finding("illegal-instruction", status, message, fix=f"use a build for {processor.machine}")
    elif lacking and processor.flags:
        message = f"llama.cpp cannot run here: it is built with {', '.join(lacking)}, which this processor lacks"
        cause = "a build with GGML_NATIVE=ON, the default, uses every extension of the machine that built it"
        fix = "rebuild on this machine, or with -DGGML_NATIVE=OFF -DGGML_BACKEND_DL=ON -DGGML_CPU_ALL_VARIANTS=ON"
        yield finding("illegal-instruction", status, message, cause=cause, fix=fix)


def _libraries(manifest: Manifest, case: Deployment, status: Status) -> Iterator[Finding]:
    fix = "install them, or add their folder to LD_LIBRARY_PATH"
    linked = [missing for missing in manifest.missing_libraries if not missing.plugin]
    of_cuda = [missing for missing in manifest.missing_libraries if missing.plugin and "cuda" in missing.needed_by]
    outcomes = {
        "llama.cpp cannot start here": linked,
        "llama.cpp cannot load its CUDA backend": of_cuda if case.archs else [],
    }
    for outcome, libraries in outcomes.items():
        if libraries:
            names = ", ".join(f"{missing.name} (for {missing.needed_by})" for missing in libraries)
            yield finding("missing-library", status, f"{outcome}: it does not find {names}", fix=fix)


def _starts(manifest: Manifest) -> Finding:
    if manifest.cpu_features is None:
        message = "llama.cpp finds its libraries, but its files do not show which CPU extensions it needs"
        return finding("host-binary", Status.UNKNOWN, message)
    return finding("host-binary", Status.PASS, "llama.cpp finds its libraries, and this processor has its instructions")


def _without_cuda(manifest: Manifest, case: Deployment) -> Finding:
    others = sorted(set(manifest.backends) - _CPU_BACKENDS)
    outcome = f"it can reach the GPU only through {', '.join(others)}" if others else "it would serve from the CPU"
    cmake = ";".join(arch[3:] for arch in case.archs)
    return finding(
        "no-kernel-image",
        Status.WARN if others else case.foreseen,
        f"this build of llama.cpp has no CUDA backend, so no code for {', '.join(case.archs)}; {outcome}",
        fix=f'use a CUDA build, or rebuild with -DGGML_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES="{cmake}"',
    )


def _model(software: Software, case: Deployment) -> Iterator[Finding]:
    checkpoint = case.checkpoint
    if not software.loader_words or not checkpoint or Format.GGUF not in checkpoint.formats:
        return
    # The linker may store a name as the tail of a longer one, so only its end can be matched.
    if checkpoint.model_type and f"{checkpoint.model_type} " not in software.loader_words:
        message = f"this build of llama.cpp does not know the model's architecture, {checkpoint.model_type}"
        yield finding("unsupported-model", case.foreseen, message, fix="use a newer build of llama.cpp")
