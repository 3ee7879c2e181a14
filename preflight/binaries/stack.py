"""The versions of the software around an engine, from the names and records of its files."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from preflight.binaries.compat import find_compat
from preflight.binaries.environment import Environment, which
from preflight.binaries.tree import Tree
from preflight.core.facts.binaries import Library
from preflight.core.facts.software import FlashInfer, Software, Stack, Torch
from preflight.knowledge.software import python_packages

_CUDA_HOME = "/usr/local/cuda"
_SYSTEM_FOLDERS = ("usr/local/cuda/lib64", "usr/lib/*-linux-gnu", "usr/lib64", "usr/local/tensorrt/lib")
# Not every package: the CUTLASS DSL, for one, rightly installs its CUDA 12 and CUDA 13 variants side by side.
_RUNTIME_PACKAGE = re.compile(r"nvidia_(?:cuda_runtime|cuda_nvrtc|cublas|cudnn|nccl|cusparselt|nvshmem)(?:_cu(\d\d))?")


def with_stack(software: Software, environment: Environment) -> Software:
    tree, variables, versions = environment.tree, environment.variables, environment.versions
    nvcc, torch, packages = _nvcc(tree, variables), _torch(environment, software.libraries), python_packages()
    engines = {engine: versions[package.name] for engine, package in packages.items() if package.name in versions}
    bundled = (p.name for p in packages.values() if p.bundled_deepgemm and environment.glob(p.bundled_deepgemm))
    stack = Stack(
        location=software.name,
        python=environment.python,
        engines={str(engine): version for engine, version in engines.items()},
        build_commit=next(filter(None, (variables.get(p.commit_variable) for p in packages.values())), None),
        cuda_runtime=_package(environment, r"nvidia_cuda_runtime(_cu\d\d)?") or _system(tree, "cudart"),
        cuda_toolkit=_toolkit(tree, nvcc) if nvcc else None,
        cudnn=_package(environment, r"nvidia_cudnn_cu\d\d") or _system(tree, "cudnn"),
        nccl=_package(environment, r"nvidia_nccl_cu\d\d") or _system(tree, "nccl"),
        torch=torch,
        triton=_package(environment, "(pytorch_)?triton"),
        flashinfer=_flashinfer(environment),
        deepgemm=_package(environment, "(sgl_)?deep_gemm") or next((f"bundled in {name}" for name in bundled), None),
        tensorrt=_package(environment, r"tensorrt(_cu\d\d)?") or _system(tree, "nvinfer"),
        nvcc=nvcc,
        ninja=which(tree, "ninja", variables),
        cuda_packages=_cuda_packages(versions),
        cuda_compat=find_compat(tree, variables, engines, torch.cuda if torch else None),
    )
    return software.model_copy(update={"stack": stack})


def _package(environment: Environment, pattern: str) -> str | None:
    found = [version for name, version in environment.versions.items() if re.fullmatch(pattern, name)]
    return ", ".join(sorted(set(found))) or None


def _system(tree: Tree, library: str) -> str | None:
    paths = [path for folder in _SYSTEM_FOLDERS for path in tree.glob("/", f"{folder}/lib{library}.so.*.*")]
    return paths[0].rpartition(".so.")[2] if paths else None


def _nvcc(tree: Tree, variables: Mapping[str, str]) -> str | None:
    """Searches where FlashInfer does, so an nvcc inside a pip package does not count."""
    if home := variables.get("CUDA_HOME") or variables.get("CUDA_PATH"):
        return tree.find("bin/nvcc", [home])
    return which(tree, "nvcc", variables) or tree.find("bin/nvcc", [_CUDA_HOME])


def _toolkit(tree: Tree, nvcc: str) -> str | None:
    home = posixpath.dirname(posixpath.dirname(tree.real(nvcc) or nvcc))
    header = tree.find("include/cuda.h", [home, _CUDA_HOME])
    defined = header and re.search(r"#define CUDA_VERSION (\d{4,5})", tree.text(header))
    return f"{int(defined[1]) // 1000}.{int(defined[1]) % 1000 // 10}" if defined else None


def _torch(environment: Environment, libraries: Sequence[Library]) -> Torch | None:
    if "torch" not in environment.versions:
        return None
    text = "".join(map(environment.tree.text, environment.glob("torch/version.py")))
    stated = dict(re.findall(r"""^(__version__|cuda)\b[^=\n]*= *['"]([\w.+]{1,60})['"]""", text, re.MULTILINE))
    built = next((library.common_targets for library in libraries if library.name == "libtorch_cuda.so"), ())
    version = stated.get("__version__", environment.versions["torch"])
    return Torch(version=version, cuda=stated.get("cuda"), architectures=built)


def _flashinfer(environment: Environment) -> FlashInfer | None:
    if not (version := _package(environment, "flashinfer(_python)?")):
        return None
    exports = "".join(map(environment.tree.text, environment.glob("flashinfer/comm/__init__.py")))
    return FlashInfer(
        version=version,
        cubin=_package(environment, "flashinfer_cubin"),
        jit_cache=_package(environment, r"flashinfer_jit_cache\w*"),
        pcie_ipc_all_reduce="PcieIpcAllReduceWorkspace" in exports,
    )


def _cuda_packages(versions: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    """From CUDA 13 on, most packages have no suffix such as `_cu12`, and their own version is CUDA's."""
    by_major = defaultdict(list)
    for name, version in sorted(versions.items()):
        if (match := _RUNTIME_PACKAGE.fullmatch(name)) and (major := match[1] or version.partition(".")[0]) != "0":
            by_major[major].append(name.replace("_", "-"))
    return {major: tuple(names) for major, names in sorted(by_major.items())}
