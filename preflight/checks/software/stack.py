"""Checks the packages and tools around an engine: PyTorch's build, mixed CUDA versions, and the JIT compilers."""

from collections.abc import Iterator

from preflight.checks.software.deployment import Deployment
from preflight.checks.software.gaps import is_core
from preflight.core.arch import Arch
from preflight.core.facts.software import Software, Stack
from preflight.core.findings import Evidence, Finding, Status
from preflight.knowledge import cuda
from preflight.knowledge.catalogue import finding
from preflight.knowledge.software import python_packages

_MAX_EVIDENCE = 4


def check_stack(software: Software, deployment: Deployment) -> Iterator[Finding]:
    if engines := software.tensorrt_engines:
        message = f"{engines[0]} is a prebuilt TensorRT engine, and loads only on the kind of GPU that it was built on"
        others = [Evidence(source=path, text="another one") for path in engines[1:_MAX_EVIDENCE]]
        yield finding("tensorrt-engine", Status.WARN, message, evidence=others)
    if software.stack and deployment.archs:
        if (torch := software.stack.torch) and not torch.cuda and torch.version.endswith("+cpu"):
            message = f"PyTorch {torch.version} is a build without CUDA, so it has no code for {deployment.archs[0]}"
            yield finding("torch-arch-unsupported", Status.FAIL, message)
        yield from _mixed(software, software.stack, deployment.archs[0])
        yield from _jit_tools(software.stack, deployment)


def _mixed(software: Software, stack: Stack, arch: Arch) -> Iterator[Finding]:
    users = {major: list(names) for major, names in stack.cuda_packages.items()}
    built = [(library.name, library.cuda) for library in software.libraries if is_core(library, arch)]
    for name, version in [*built, ("torch", stack.torch and stack.torch.cuda)]:
        if version:
            users.setdefault(version.partition(".")[0], []).append(name)
    if len(users) > 1:
        texts = [f"CUDA {major}: {', '.join(names)}" for major, names in sorted(users.items())]
        evidence = [Evidence(source=stack.location, text=text) for text in texts]
        message = f"packages for CUDA {' and CUDA '.join(sorted(users))} are mixed"
        yield finding("cuda-mixed", Status.WARN, message, evidence=evidence)


def _jit_tools(stack: Stack, deployment: Deployment) -> Iterator[Finding]:
    compilers = [name for name, version in (("FlashInfer", stack.flashinfer), ("DeepGEMM", stack.deepgemm)) if version]
    if not compilers:
        return
    who = " and ".join(compilers)
    precompiled = stack.flashinfer and (stack.flashinfer.cubin or stack.flashinfer.jit_cache)
    compiled_here = stack.flashinfer and not stack.flashinfer.jit_cache
    used = compiled_here and any(kernel.partition(":")[2].startswith("flashinfer") for kernel in deployment.kernels)
    if absent := [tool for tool, path in (("nvcc", stack.nvcc), ("ninja", stack.ninja)) if not path]:
        message = f"{who} cannot compile kernels at run time without {' and '.join(absent)}"
        if precompiled:
            yield finding("jit-tools", Status.INFO, f"{message}; FlashInfer is limited to its precompiled packages")
        else:
            falls_back = any(p.falls_back_without_jit for name, p in python_packages().items() if name in stack.engines)
            forced = "attention:flashinfer" in deployment.kernels and "attention:auto" not in deployment.kernels
            yield finding("jit-tools", deployment.status_if_used(used and (forced or not falls_back)), message)
    for arch in deployment.archs:
        first = cuda.family(arch).later.get(arch, cuda.family(arch).cuda)
        if stack.cuda_toolkit and first and cuda.version_key(stack.cuda_toolkit) < cuda.version_key(first):
            message = f"{stack.nvcc} is of CUDA {stack.cuda_toolkit}, so {who} cannot compile kernels for {arch}"
            status = deployment.status_if_used(used)
            yield finding("cuda-toolkit-too-old", status, message, expected=f"CUDA {first} or newer")
