"""Reads engines/NAME/software.yaml: which files an engine has, and how much it depends on each library."""

import posixpath
import re
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any, Literal

from preflight.core.arch import Arch
from preflight.core.model import Document
from preflight.core.names import EngineName
from preflight.knowledge import data


class PythonPackage(Document):
    name: str
    libraries: tuple[str, ...]  # the globs that `run` and `plan` read in the engine's environment
    commit_variable: str = ""  # set in upstream's image
    bundled_deepgemm: str = ""
    compat_switch: str = ""  # the variable that makes the engine put cuda-compat on its own library path
    compat_path_variable: str = ""  # where it then looks first
    falls_back_without_jit: bool = False  # without nvcc or ninja it avoids FlashInfer, unless a flag names it


class NativeProgram(Document):
    files: str  # a regular expression for the names of its server and its own libraries
    executable_prefix: str
    backend_prefix: str
    backend: str  # a regular expression for a backend's file; the groups are its name and its CPU variant
    cpu_backends: frozenset[str]
    plugins: str  # a glob for the backends that it loads at run time
    plugin_variable: str  # names more of them
    loader_marker: str  # a string in the file that holds the names of the model architectures
    cpu_cause: str  # why a build may need extensions that this CPU lacks
    portable_options: str  # CMake's options for a build that runs on any CPU
    cuda_option: str  # for a build with the CUDA backend
    cross_option: str  # for a build for other machines' GPUs
    cpu_function_prefix: str  # of the functions that return whether the build uses an x86 extension
    cpu_flags: dict[str, str]  # the rest of each such function's name, and the extension's name in /proc/cpuinfo

    def owns(self, path: str) -> bool:
        return bool(re.fullmatch(self.files, posixpath.basename(path)))


class Role(Document):
    """The first role that matches the end of a library's path applies. A library without one is `extra`."""

    match: tuple[str, ...]
    on: tuple[int, ...] = ()  # only on these major versions of the compute capability
    # core: nothing is served without it. unused: never loaded on this GPU.
    # vendor: it has separate modules for each GPU and chooses among them, so a module without this GPU is no gap.
    kind: Literal["core", "extra", "unused", "vendor"]
    serves: tuple[str, ...] = ()  # the kernels, as the matrix's `layer:kernel`, whose modules here hold only PTX
    why: str | None = None  # why it is unused
    avoid: str | None = None  # how to serve without it
    rule: str = "no-kernel-image"


@cache
def python_packages() -> dict[EngineName, PythonPackage]:
    return {engine: PythonPackage(**found) for engine in EngineName if (found := _load(engine).get("package"))}


@cache
def native_programs() -> dict[EngineName, NativeProgram]:
    return {engine: NativeProgram(**found) for engine in EngineName if (found := _load(engine).get("program"))}


def compat_switches(engines: Collection[str] = tuple(EngineName)) -> list[str]:
    return [p.compat_switch for engine, p in python_packages().items() if engine in engines and p.compat_switch]


def switches_compat_on(engines: Collection[str], variables: Mapping[str, str]) -> bool:
    return any(variables.get(name, "").strip().lower() in ("1", "true") for name in compat_switches(engines))


@cache
def role_of(path: str, arch: Arch) -> Role:
    for role in _roles():
        if (not role.on or arch.capability[0] in role.on) and re.search(f"/(?:{'|'.join(role.match)})$", f"/{path}"):
            return role
    return Role.model_construct(match=(), kind="extra")


@cache
def _roles() -> list[Role]:
    files = [*map(_load, EngineName), data.load("knowledge/software.yaml")]
    return [Role(**role) for file in files for role in file["roles"]]


def _load(engine: EngineName) -> Any:
    return data.load(f"engines/{engine}/software.yaml")
