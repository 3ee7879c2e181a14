"""Reads one engine's software, or everything under a path."""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from preflight.binaries.environment import Environment, Hidden, behind, of_interpreter, sites_under, which
from preflight.binaries.files import LIBCUDA_FILE, LLAMACPP_FILE
from preflight.binaries.llamacpp import read_llamacpp
from preflight.binaries.stack import read_stack
from preflight.binaries.tree import Tree
from preflight.core.facts.software import Software
from preflight.core.names import EngineName
from preflight.engines import ENGINES
from preflight.knowledge.libraries import layouts


def read_engine(
    tree: Tree, engine: EngineName, command: Sequence[str], variables: Mapping[str, str], name: str | None = None
) -> Software:
    """Only the libraries that the engine cannot do without, or is known to have gaps in. Raises Hidden."""
    if not (executable := which(tree, command[0], variables)):
        raise Hidden(f"{command[0]} is not in {name or 'this machine'}")
    if not (layout := layouts().get(engine)):
        return read_llamacpp(tree, executable, variables, name or executable)
    environment = behind(tree, executable, command[1:], layout.package, variables)
    paths = [path for pattern in layout.libraries for path in environment.glob(pattern)]
    software = read_files(tree, paths, name or posixpath.dirname(posixpath.dirname(executable)))
    return _with_stack(software, environment)


def matters(engine: EngineName, path: str) -> bool:
    """Whether `read_engine` may ask for this binary."""
    if LIBCUDA_FILE.fullmatch(posixpath.basename(path)):
        return True
    if layout := layouts().get(engine):
        return any(fnmatchcase(path, f"*/{pattern}") for pattern in layout.libraries)
    return bool(LLAMACPP_FILE.fullmatch(posixpath.basename(path)))


def read_files(tree: Tree, paths: Iterable[str], name: str) -> Software:
    libraries, engines = [], []
    for path in paths:
        binary = tree.binary(path)
        libraries += [binary.library] if binary.library else []
        engines += [path] if binary.tensorrt_engine else []
    return Software(name=name, libraries=tuple(libraries), tensorrt_engines=tuple(engines))


def read_folder(tree: Tree, folder: str, variables: Mapping[str, str]) -> Software:
    """Every binary below it; and its stack, if it is an environment, a site-packages or a build of llama.cpp."""
    software = read_files(tree, tree.walk(folder), folder)
    programs = posixpath.join(folder, "bin")
    variables = {**variables, "PATH": f"{programs}:{variables.get('PATH', '')}"}
    environment = Environment(tree, (*sites_under(tree, folder), folder), variables)
    return _with_any_stack(software, [environment], tree.find("llama-server", [folder, programs]))


def read_image(tree: Tree, variables: Mapping[str, str], name: str) -> Software:
    software = read_files(tree, tree.walk("/"), name)
    pythons = filter(None, (which(tree, python, variables) for python in ("python3", "python")))
    environments = [*(of_interpreter(tree, python, variables) for python in pythons), Environment(tree, (), variables)]
    llamacpp = ENGINES[EngineName.LLAMACPP]
    server = which(tree, llamacpp.executable, variables) or tree.real(llamacpp.image_executable or "")
    software = _with_any_stack(software, environments, server)
    return software if software.stack else _with_stack(software, environments[0])


def _with_any_stack(software: Software, environments: Sequence[Environment], llama_server: str | None) -> Software:
    for environment in environments:
        if "torch" in environment.versions:
            return _with_stack(software, environment)
    if llama_server:
        with suppress(Hidden):
            build = read_llamacpp(environments[0].tree, llama_server, environments[0].variables, software.name)
            tree = environments[0].tree
            listed = {tree.real(library.path) for library in software.libraries}
            elsewhere = [library for library in build.libraries if tree.real(library.path) not in listed]
            return software.model_copy(update={"stack": build.stack, "libraries": (*software.libraries, *elsewhere)})
    return software


def _with_stack(software: Software, environment: Environment) -> Software:
    return software.model_copy(update={"stack": read_stack(environment, software.name, software.libraries)})
