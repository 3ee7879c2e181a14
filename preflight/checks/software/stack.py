"""The packages and tools around an engine."""

from collections.abc import Iterator

from preflight.checks.software.case import Deployment
from preflight.checks.software.gaps import has_core
from preflight.core.arch import Arch
from preflight.core.facts.software import Software, Stack
from preflight.core.findings import Evidence, Finding, Status
from preflight.knowledge import cuda
from preflight.knowledge.catalogue import finding
from preflight.knowledge.software import python_packages

_MAX_EVIDENCE = 4


def check_stack(software: Software, case: Deployment) -> Iterator[Finding]:
    if engines := software.tensorrt_engines:
        message = f"{engines[0]} is a prebuilt TensorRT engine, and loads only on the kind of GPU that it was built on"
        others = [Evidence(source=path, text="another one") for path in engines[1:_MAX_EVIDENCE]]
        yield finding("tensorrt-engine", Status.WARN, message, evidence=others)
    if software.stack and case.archs:
        yield from _torch(software.stack, case)
        yield from _mixed(software, software.stack, case.archs[0])
        yield from _jit_tools(software.stack, case)


def _torch(stack: Stack, case: Deployment) -> Iterator[Finding]:
    if stack.torch and not stack.torch.cuda and stack.torch.version.endswith("+cpu"):
        message = f"PyTorch {stack.torch.version} is a build without CUDA, so it has no code for {case.archs[0]}"
        yield finding("torch-arch-unsupported", Status.FAIL, message)


def _mixed(software: Software, stack: Stack, arch: Arch) -> Iterator[Finding]:
    users = {major: list(names) for major, names in stack.cuda_packages.items()}
    built = [(library.name, library.cuda) for library in software.libraries if has_core([library], arch)]
    for name, version in [*built, ("torch", stack.torch and stack.torch.cuda)]:
        if version:
            users.setdefault(version.partition(".")[0], []).append(name)
    if len(users) > 1:
        evidence = [
            Evidence(source=stack.location, text=f"CUDA {major}: {', '.join(names)}")
            for major, names in sorted(users.items())
        ]
        message = f"packages for CUDA {' and CUDA '.join(sorted(users))} are mixed"
        yield finding("cuda-mixed", Status.WARN, message, evidence=evidence)


def _jit_tools(stack: Stack, case: Deployment) -> Iterator[Finding]:
    compilers = [name for name, there in (("FlashInfer", stack.flashinfer), ("DeepGEMM", stack.deepgemm)) if there]
    if not compilers:
        return
    who = " and ".join(compilers)
    precompiled = stack.flashinfer and (stack.flashinfer.cubin or stack.flashinfer.jit_cache)
    compiled_here = stack.flashinfer and not stack.flashinfer.jit_cache
    used = compiled_here and any(kernel.partition(":")[2].startswith("flashinfer") for kernel in case.kernels)
    if absent := [tool for tool, path in (("nvcc", stack.nvcc), ("ninja", stack.ninja)) if not path]:
        message = f"{who} cannot compile kernels at run time without {' and '.join(absent)}"
        if precompiled:
            yield finding("jit-tools", Status.INFO, f"{message}; FlashInfer is limited to its precompiled packages")
        else:
            falls_back = any(p.falls_back_without_jit for name, p in python_packages().items() if name in stack.engines)
            forced = "attention:flashinfer" in case.kernels and "attention:auto" not in case.kernels
            yield finding("jit-tools", case.if_used(used and (forced or not falls_back)), message)
    for arch in case.archs:
        first = cuda.family(arch).later.get(arch, cuda.family(arch).cuda)
        if stack.cuda_toolkit and first and cuda.numbers(stack.cuda_toolkit) < cuda.numbers(first):
            message = f"{stack.nvcc} is of CUDA {stack.cuda_toolkit}, so {who} cannot compile kernels for {arch}"
            yield finding("cuda-toolkit-too-old", case.if_used(used), message, expected=f"CUDA {first} or newer")
