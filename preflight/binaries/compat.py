"""Finds NVIDIA's cuda-compat where the dynamic loader, the engine or the container toolkit would find it."""

import posixpath
import re
from collections.abc import Collection, Mapping

from preflight.binaries.environment import folders
from preflight.binaries.tree import Tree
from preflight.core.facts.software import Compat
from preflight.core.names import EngineName
from preflight.knowledge.cuda import version_key
from preflight.knowledge.software import compat_switches, python_packages, switches_compat_on

_LOADED_NAME = "libcuda.so.1"
_VERSIONED_NAME = re.compile(r"libcuda\.so\.([1-9][0-9]{2}(?:\.[0-9]{1,4}){1,2})")
# The container toolkit's hook looks in the first. The entrypoint of NGC's images tries the second.
_CONTAINER_FOLDERS = ("/usr/local/cuda/compat", "/usr/local/cuda/compat/lib.real")


def find_compat(
    tree: Tree, variables: Mapping[str, str], engines: Collection[EngineName] = (), cuda: str | None = None
) -> Compat | None:
    """The one that the variables turn on, else the best that is installed. `cuda` is that of the engines' PyTorch."""
    # Where an engine with a `compat_switch` looks, in the order of vllm/env_override.py.
    searched = compat_paths(variables) + [posixpath.join(p, "cuda-compat") for p in folders(variables, "CONDA_PREFIX")]
    if cuda and compat_switches(engines):
        searched.append(f"/usr/local/cuda-{cuda}/compat")
    asked = list(filter(tree.real, searched))[:1] if cuda and switches_compat_on(engines, variables) else []
    first = tree.find(_LOADED_NAME, [*asked, *folders(variables, "LD_LIBRARY_PATH")])
    if first and (compat := _read(tree, posixpath.dirname(first))):
        return compat.model_copy(update={"enabled": True})
    installed = [*searched, *tree.glob("/usr/local", "cuda*/compat"), *tree.glob("/usr/local", "cuda*/compat/lib*")]
    found = [
        compat.model_copy(update={"automatic": not first and _is_automatic(tree, folder)})
        for folder in installed
        if (compat := _read(tree, folder))
    ]
    return max(found, key=lambda compat: (compat.automatic, version_key(compat.driver)), default=None)


def compat_paths(variables: Mapping[str, str]) -> list[str]:
    """The folders that the engines' own variables name for cuda-compat."""
    names = filter(None, (package.compat_path_variable for package in python_packages().values()))
    return [folder for name in names for folder in folders(variables, name)]


def _is_automatic(tree: Tree, folder: str) -> bool:
    if tree.is_image:
        return tree.real(folder) in map(tree.real, _CONTAINER_FOLDERS)
    return f"{folder}/{_LOADED_NAME}\0" in tree.text("/etc/ld.so.cache")


def _read(tree: Tree, folder: str) -> Compat | None:
    """None if the file is not a real libcuda, or if NVML lies beside it: that is the installed driver's folder."""
    names = tree.names(folder)
    versions = [match[1] for match in map(_VERSIONED_NAME.fullmatch, names) if match]
    path = tree.find(_LOADED_NAME, [folder]) or tree.find(f"libcuda.so.{max(versions, default='1')}", [folder])
    if not path:
        return None
    linked = _VERSIONED_NAME.fullmatch(posixpath.basename(tree.real(path) or path))
    version = linked[1] if linked else max(versions, default=None)
    if not version or f"libnvidia-ml.so.{version}" in names or not (libcuda := tree.binary(path).libcuda):
        return None
    return Compat(driver=version, path=folder, enabled=False, cuda=libcuda.cuda, host_branches=libcuda.host_branches)
