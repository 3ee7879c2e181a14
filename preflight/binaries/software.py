"""Reads one engine's software, or everything under a path."""

import posixpath
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from preflight.binaries.environment import EngineHidden, Environment, command_env, python_env, sites_under, which
from preflight.binaries.files import LIBCUDA_FILE
from preflight.binaries.native import read_native
from preflight.binaries.stack import with_stack
from preflight.binaries.tree import Tree
from preflight.core.facts.software import Software
from preflight.core.names import EngineName
from preflight.engines import ENGINES
from preflight.engines.base import Engine
from preflight.knowledge.software import native_programs, python_packages


def read_engine(
    tree: Tree, engine: EngineName, command: Sequence[str], variables: Mapping[str, str], name: str | None = None
) -> Software:
    """Only the libraries that the engine cannot do without, or is known to have gaps in. Raises EngineHidden."""
    if not (executable := which(tree, command[0], variables)):
        raise EngineHidden(f"{command[0]} is not in {name or 'this machine'}")
    if not (package := python_packages().get(engine)):
        return read_native(tree, engine, executable, variables, name or executable)
    environment = command_env(tree, [executable, *command[1:]], package.name, variables)
    paths = [path for pattern in package.libraries for path in environment.glob(pattern)]
    return with_stack(read_files(tree, paths, name or posixpath.dirname(posixpath.dirname(executable))), environment)


def is_engine_binary(engine: EngineName, path: str) -> bool:
    """Whether `read_engine` may ask for this binary."""
    if LIBCUDA_FILE.fullmatch(posixpath.basename(path)):
        return True
    if package := python_packages().get(engine):
        return any(fnmatchcase(path, f"*/{pattern}") for pattern in package.libraries)
    return native_programs()[engine].owns(path)


def read_files(tree: Tree, paths: Iterable[str], name: str) -> Software:
    libraries, engines = [], []
    for path in paths:
        binary = tree.binary(path)
        libraries += [binary.library] if binary.library else []
        engines += [path] if binary.tensorrt_engine else []
    return Software(name=name, libraries=tuple(libraries), tensorrt_engines=tuple(engines))


def read_folder(tree: Tree, folder: str, variables: Mapping[str, str]) -> Software:
    """Every binary below it; and its stack, if it is an environment, a site-packages or a native engine's build."""
    software = read_files(tree, tree.walk(folder), folder)
    programs = posixpath.join(folder, "bin")
    variables = {**variables, "PATH": f"{programs}:{variables.get('PATH', '')}"}
    environment = Environment(tree, (*sites_under(tree, folder), folder), variables)
    return _with_any_stack(software, [environment], lambda engine: tree.find(engine.executable, [folder, programs]))


def read_image(tree: Tree, variables: Mapping[str, str], name: str) -> Software:
    pythons = filter(None, (which(tree, python, variables) for python in ("python3", "python")))
    environments = [python_env(tree, python, variables) for python in pythons]
    environments.append(Environment(tree, (), variables))
    software = _with_any_stack(
        read_files(tree, tree.walk("/"), name),
        environments,
        lambda engine: which(tree, engine.executable, variables) or tree.real(engine.image_executable or ""),
    )
    return software if software.stack else with_stack(software, environments[0])


def _with_any_stack(
    software: Software, environments: Sequence[Environment], find_server: Callable[[Engine], str | None]
) -> Software:
    """The stack of the first environment that has PyTorch, or else that of a native engine."""
    for environment in environments:
        if "torch" in environment.versions:
            return with_stack(software, environment)
    tree, variables = environments[0].tree, environments[0].variables
    for engine in native_programs():
        if server := find_server(ENGINES[engine]):
            with suppress(EngineHidden):
                build = read_native(tree, engine, server, variables, software.name)
                listed = {tree.real(library.path) for library in software.libraries}
                more = tuple(library for library in build.libraries if tree.real(library.path) not in listed)
                update = {"stack": build.stack, "native_engine": engine, "libraries": software.libraries + more}
                return software.model_copy(update=update)
    return software
