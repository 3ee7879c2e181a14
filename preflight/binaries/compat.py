"""Finds NVIDIA's cuda-compat where the dynamic loader, vLLM or the container toolkit would find it."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from preflight.binaries.environment import folders
from preflight.binaries.tree import Tree
from preflight.core.facts.software import Compat
from preflight.knowledge.cuda import asks_for_compat, numbers

_LOADED_NAME = "libcuda.so.1"
_VERSIONED_NAME = re.compile(r"libcuda\.so\.([1-9][0-9]{2}(?:\.[0-9]{1,4}){1,2})")
# The container toolkit's hook looks in the first. The entrypoint of NGC's images tries the second.
_CONTAINER_FOLDERS = ("/usr/local/cuda/compat", "/usr/local/cuda/compat/lib.real")


def find_compat(tree: Tree, variables: Mapping[str, str], *, vllm_cuda: str | None = None) -> Compat | None:
    """The one that the variables turn on, else the best that is installed. `vllm_cuda` is that of vLLM's PyTorch."""
    of_vllm = list(_vllm_folders(variables, vllm_cuda))
    asked = [folder for folder in of_vllm if tree.real(folder)][:1] if vllm_cuda and asks_for_compat(variables) else []
    first = tree.find(_LOADED_NAME, [*asked, *folders(variables, "LD_LIBRARY_PATH")])
    if first and (compat := _read(tree, posixpath.dirname(first))):
        return compat.model_copy(update={"enabled": True})
    installed = [*of_vllm, *tree.glob("/usr/local", "cuda*/compat"), *tree.glob("/usr/local", "cuda*/compat/lib*")]
    found = [
        compat.model_copy(update={"automatic": not first and _is_automatic(tree, folder)})
        for folder in installed
        if (compat := _read(tree, folder))
    ]
    return max(found, key=lambda compat: (compat.automatic, numbers(compat.driver)), default=None)


def _vllm_folders(variables: Mapping[str, str], cuda: str | None) -> Iterator[str]:
    """In the order of vllm/env_override.py."""
    yield from folders(variables, "VLLM_CUDA_COMPATIBILITY_PATH")
    yield from (posixpath.join(prefix, "cuda-compat") for prefix in folders(variables, "CONDA_PREFIX"))
    if cuda:
        yield f"/usr/local/cuda-{cuda}/compat"


def _is_automatic(tree: Tree, folder: str) -> bool:
    if tree.is_image:
        return tree.real(folder) in map(tree.real, _CONTAINER_FOLDERS)
    return f"{folder}/{_LOADED_NAME}\0" in tree.text("/etc/ld.so.cache")


def _read(tree: Tree, folder: str) -> Compat | None:
    """None for a file that only has the name, and for an installed driver's own folder, which holds NVML too."""
    names = tree.names(folder)
    versions = [match[1] for match in map(_VERSIONED_NAME.fullmatch, names) if match]
    if not (
        path := tree.find(_LOADED_NAME, [folder]) or tree.find(f"libcuda.so.{max(versions, default='1')}", [folder])
    ):
        return None
    linked = _VERSIONED_NAME.fullmatch(posixpath.basename(tree.real(path) or path))
    version = linked[1] if linked else max(versions, default=None)
    if not version or f"libnvidia-ml.so.{version}" in names or not (libcuda := tree.binary(path).libcuda):
        return None
    return Compat(driver=version, path=folder, enabled=False, cuda=libcuda.cuda, host_branches=libcuda.host_branches)
