"""A build of llama.cpp: its own files, found as the dynamic loader would find them, and its manifest."""

import posixpath
import re
from collections.abc import Mapping, Sequence

from preflight.binaries.compat import find_compat
from preflight.binaries.environment import Hidden, folders
from preflight.binaries.files import LLAMACPP_FILE
from preflight.binaries.tree import Tree
from preflight.core.facts.binaries import Binary, Program
from preflight.core.facts.software import Manifest, MissingLibrary, Software, Stack

_BACKEND = re.compile(r"libggml-(?!base)([a-z]+)(?:-([\w.]+?))?\.so[\d.]*")
_DRIVER_LIBRARIES = ("libcuda.so", "libnvidia-")  # a container gets them as it starts; the host check covers them
_MAX_FILES = 100


class _Files:
    """llama.cpp's own files by path. Other libraries are looked for, but not read."""

    def __init__(self, tree: Tree, variables: Mapping[str, str]) -> None:
        self.found: dict[str, Binary] = {}
        self.missing: dict[str, MissingLibrary] = {}
        self._tree, self._variables = tree, variables
        self._loaded: set[str] = set()
        self._registered = tree.text("/etc/ld.so.cache")
        self._system = [
            *(folder for root in ("/", "/usr") for folder in tree.glob(root, "lib*")),
            *(folder for root in ("/lib", "/usr/lib") for folder in tree.glob(root, "*-linux-gnu")),
        ]

    def load(self, path: str, inherited: Sequence[str] = (), *, plugin: bool = False) -> None:
        real = self._tree.real(path) or path
        if len(self.found) >= _MAX_FILES or real in map(self._tree.real, self.found):
            return
        self.found[path] = self._tree.binary(path, program=True)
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
            own += [found] if LLAMACPP_FILE.fullmatch(posixpath.basename(name)) else []
        for found in own:
            self.load(found, rpath, plugin=plugin)

    def _locate(self, name: str, search: Sequence[str]) -> str | None:
        registered = re.findall(rf"(/[^\0]*)/{re.escape(name)}\0", self._registered) if name in self._registered else []
        search = [posixpath.normpath(posixpath.join(self._variables.get("PWD", "/"), folder)) for folder in search]
        return self._tree.find(name, [*search, *registered, *self._system])


def _expanded(entries: Sequence[str], origin: str) -> list[str]:
    return [posixpath.normpath(entry.replace("${ORIGIN}", origin).replace("$ORIGIN", origin)) for entry in entries]


def read_llamacpp(tree: Tree, executable: str, variables: Mapping[str, str], name: str) -> Software:
    files = _Files(tree, variables)
    files.load(executable)
    main = files.found[executable]
    if main.library and main.library.error:
        return Software(name=name, libraries=(main.library,))
    if not main.program or not (main.program.words or any(map(LLAMACPP_FILE.fullmatch, main.program.needed))):
        raise Hidden(f"{executable} is a wrapper, which hides the build of llama.cpp that runs")
    if not any(binary.program and binary.program.cpu_features is not None for binary in files.found.values()):
        for plugin in _plugins(tree, list(files.found), variables):
            files.load(plugin, plugin=True)
    programs = {posixpath.basename(path): binary.program for path, binary in files.found.items() if binary.program}
    libraries = tuple(binary.library for binary in files.found.values() if binary.library)
    backends = [match for match in map(_BACKEND.fullmatch, programs) if match]
    variants = tuple(match[2] for match in backends if match[1] == "cpu" and match[2])
    has_cuda = any(library.modules for library in libraries)
    manifest = Manifest(
        executable=executable,
        sha256={file: program.sha256 for file, program in programs.items()},
        machine=main.program.machine,
        compilers=main.program.compilers,
        toolkit=next((library.cuda for library in libraries if library.cuda), None),
        cuda_targets=tuple(dict.fromkeys(target for library in libraries for target in library.targets)),
        backends=tuple(sorted({match[1] for match in backends} | ({"cuda"} if has_cuda else set()))),
        cpu_features=() if variants else _cpu_features(list(programs.values())),
        cpu_variants=variants,
        missing_libraries=tuple(files.missing.values()),
    )
    return Software(
        name=name,
        libraries=libraries,
        stack=Stack(location=name, llamacpp=manifest, cuda_compat=find_compat(tree, variables)),
        loader_words=next((program.words for program in programs.values() if program.words), None),
    )


def _plugins(tree: Tree, loaded: Sequence[str], variables: Mapping[str, str]) -> list[str]:
    """The backends of a build with GGML_BACKEND_DL, which links none."""
    homes = dict.fromkeys(posixpath.dirname(tree.real(path) or path) for path in loaded)
    beside = [path for home in homes for path in tree.glob(home, "libggml-*.so")]
    return [*beside, *filter(tree.real, folders(variables, "GGML_BACKEND_PATH"))]


def _cpu_features(programs: Sequence[Program]) -> tuple[str, ...] | None:
    return next((program.cpu_features for program in programs if program.cpu_features is not None), None)
