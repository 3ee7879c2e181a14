"""The versions of the software around an engine, from the names and records of its files."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from preflight.binaries.compat import find_compat
from preflight.binaries.environment import Environment, which
from preflight.binaries.tree import Tree
from preflight.core.facts.binaries import Library
from preflight.core.facts.software import FlashInfer, Stack, Torch
from preflight.knowledge.libraries import layouts

_CUDA_HOME = "/usr/local/cuda"
_SYSTEM_FOLDERS = ("usr/local/cuda/lib64", "usr/lib/*-linux-gnu", "usr/lib64", "usr/local/tensorrt/lib")
# Others, such as the CUTLASS DSL, rightly install both variants side by side.
_RUNTIME_PACKAGE = re.compile(r"nvidia_(?:cuda_runtime|cuda_nvrtc|cublas|cudnn|nccl|cusparselt|nvshmem)(?:_cu(\d\d))?")


def read_stack(environment: Environment, location: str, libraries: Sequence[Library]) -> Stack:
    tree, variables = environment.tree, environment.variables
    nvcc, torch = _nvcc(tree, variables), _torch(environment, libraries)
    vllm_cuda = torch.cuda if torch and "vllm" in environment.versions else None
    return Stack(
        location=location,
        python=environment.python,
        engines={
            str(engine): environment.versions[layout.package]
            for engine, layout in layouts().items()
            if layout.package in environment.versions
        },
        build_commit=variables.get("VLLM_BUILD_COMMIT") or variables.get("SGLANG_BUILD_COMMIT"),
        cuda_runtime=_package(environment, r"nvidia_cuda_runtime(_cu\d\d)?") or _system(tree, "cudart"),
        cuda_toolkit=_toolkit(tree, nvcc) if nvcc else None,
        cudnn=_package(environment, r"nvidia_cudnn_cu\d\d") or _system(tree, "cudnn"),
        nccl=_package(environment, r"nvidia_nccl_cu\d\d") or _system(tree, "nccl"),
        torch=torch,
        triton=_package(environment, "(pytorch_)?triton"),
        flashinfer=_flashinfer(environment),
        deepgemm=_package(environment, "(sgl_)?deep_gemm") or _bundled(environment, "deep_gemm"),
        tensorrt=_package(environment, r"tensorrt(_cu\d\d)?") or _system(tree, "nvinfer"),
        nvcc=nvcc,
        ninja=which(tree, "ninja", variables),
        cuda_packages=_cuda_packages(environment.versions),
        cuda_compat=find_compat(tree, variables, vllm_cuda=vllm_cuda),
    )


def _package(environment: Environment, pattern: str) -> str | None:
    found = [version for name, version in environment.versions.items() if re.fullmatch(pattern, name)]
    return ", ".join(sorted(set(found))) or None


def _system(tree: Tree, library: str) -> str | None:
    paths = [path for folder in _SYSTEM_FOLDERS for path in tree.glob("/", f"{folder}/lib{library}.so.*.*")]
    return paths[0].rpartition(".so.")[2] if paths else None


def _bundled(environment: Environment, name: str) -> str | None:
    places = (f"vllm/third_party/{name}", f"tensorrt_llm/{name}")
    return next((f"bundled in {place.partition('/')[0]}" for place in places if environment.glob(place)), None)


def _nvcc(tree: Tree, variables: Mapping[str, str]) -> str | None:
    """Where FlashInfer looks for it. That is not among pip's packages, even if one of them holds an nvcc."""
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
    """From CUDA 13 on most packages have no suffix, and their own version tells."""
    by_major = defaultdict(list)
    for name, version in sorted(versions.items()):
        if (match := _RUNTIME_PACKAGE.fullmatch(name)) and (major := match[1] or version.partition(".")[0]) != "0":
            by_major[major].append(name.replace("_", "-"))
    return {major: tuple(names) for major, names in sorted(by_major.items())}
