"""An engine that is a native program: finds its files as the dynamic loader would, and builds its manifest."""

import posixpath
import re
from collections.abc import Mapping, Sequence

from preflight.binaries.compat import find_compat
from preflight.binaries.environment import EngineHidden, folders
from preflight.binaries.tree import Tree
from preflight.core.facts.binaries import Binary
from preflight.core.facts.software import Manifest, MissingLibrary, Software, Stack
from preflight.core.names import EngineName
from preflight.engines import ENGINES
from preflight.knowledge.software import NativeProgram, native_programs

_DRIVER_LIBRARIES = ("libcuda.so", "libnvidia-")  # a container gets them as it starts; the host check covers them
_MAX_FILES = 100


class _Loader:
    """Reads the engine's own files into `found`. Of other libraries it checks only that they exist."""

    def __init__(self, tree: Tree, native: NativeProgram, variables: Mapping[str, str]) -> None:
        self.found: dict[str, Binary] = {}
        self.missing: dict[str, MissingLibrary] = {}
        self._tree, self._native, self._variables = tree, native, variables
        self._loaded: set[str] = set()
        self._ld_cache = tree.text("/etc/ld.so.cache")
        self._system = [
            *(folder for root in ("/", "/usr") for folder in tree.glob(root, "lib*")),
            *(folder for root in ("/lib", "/usr/lib") for folder in tree.glob(root, "*-linux-gnu")),
        ]

    def load(self, path: str, inherited: Sequence[str] = (), *, plugin: bool = False) -> None:
        real = self._tree.real(path) or path
        if len(self.found) >= _MAX_FILES or real in map(self._tree.real, self.found):
            return
        self.found[path] = self._tree.binary(path, native=self._native)
        if not (program := self.found[path].program):
            return
        origin = posixpath.dirname(real)
        rpath = [] if program.runpath else [*_expanded(program.rpath, origin), *inherited]
        search = [*rpath, *folders(self._variables, "LD_LIBRARY_PATH"), *_expanded(program.runpath, origin)]
        own = []
        for name in program.needed:
            if name in self._loaded or name.startswith(_DRIVER_LIBRARIES):
                continue
            if not (found := self._locate(name, search)):
                needed_by = posixpath.basename(path)
                self.missing.setdefault(name, MissingLibrary(name=name, needed_by=needed_by, plugin=plugin))
                continue
            self._loaded.add(name)
            own += [found] if self._native.owns(name) else []
        for found in own:
            self.load(found, rpath, plugin=plugin)

    def _locate(self, name: str, search: Sequence[str]) -> str | None:
        registered = re.findall(rf"(/[^\0]*)/{re.escape(name)}\0", self._ld_cache) if name in self._ld_cache else []
        search = [posixpath.normpath(posixpath.join(self._variables.get("PWD", "/"), folder)) for folder in search]
        return self._tree.find(name, [*search, *registered, *self._system])


def _expanded(entries: Sequence[str], origin: str) -> list[str]:
    return [posixpath.normpath(entry.replace("${ORIGIN}", origin).replace("$ORIGIN", origin)) for entry in entries]


def read_native(tree: Tree, engine: EngineName, executable: str, variables: Mapping[str, str], name: str) -> Software:
    native = native_programs()[engine]
    loader = _Loader(tree, native, variables)
    loader.load(executable)
    files, main = loader.found, loader.found[executable]
    if main.library and main.library.error:
        return Software(name=name, libraries=(main.library,))
    links_own_library = main.program and any(re.fullmatch(native.files, needed) for needed in main.program.needed)
    if not main.program or not (main.program.loader_strings or links_own_library):
        raise EngineHidden(f"{executable} is a wrapper, which hides the build of {ENGINES[engine].title} that runs")
    if not any(binary.program and binary.program.cpu_features is not None for binary in files.values()):
        # No CPU backend is linked, so this build loads its backends at run time.
        homes = dict.fromkeys(posixpath.dirname(tree.real(path) or path) for path in files)
        plugins = [path for home in homes for path in tree.glob(home, native.plugins)]
        for plugin in (*plugins, *filter(tree.real, folders(variables, native.plugin_variable))):
            loader.load(plugin, plugin=True)
    programs = {posixpath.basename(path): binary.program for path, binary in files.items() if binary.program}
    libraries = tuple(binary.library for binary in files.values() if binary.library)
    backends = [match for file in programs if (match := re.fullmatch(native.backend, file))]
    variants = tuple(match[2] for match in backends if match[1] == "cpu" and match[2])
    has_cuda = any(library.modules for library in libraries)
    features = (program.cpu_features for program in programs.values() if program.cpu_features is not None)
    manifest = Manifest(
        executable=executable,
        sha256={file: program.sha256 for file, program in programs.items()},
        machine=main.program.machine,
        compilers=main.program.compilers,
        toolkit=next((library.cuda for library in libraries if library.cuda), None),
        cuda_targets=tuple(dict.fromkeys(target for library in libraries for target in library.targets)),
        backends=tuple(sorted({match[1] for match in backends} | ({"cuda"} if has_cuda else set()))),
        cpu_features=() if variants else next(features, None),
        cpu_variants=variants,
        missing_libraries=tuple(loader.missing.values()),
    )
    return Software(
        name=name,
        libraries=libraries,
        stack=Stack(location=name, llamacpp=manifest, cuda_compat=find_compat(tree, variables)),
        native_engine=engine,
        loader_strings=next(filter(None, (program.loader_strings for program in programs.values())), None),
    )
