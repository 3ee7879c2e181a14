"""The software around an engine."""

from preflight.core.facts.binaries import Library
from preflight.core.model import Fact
from preflight.core.names import EngineName


class Torch(Fact):
    version: str
    cuda: str | None = None  # None for a build without CUDA
    architectures: tuple[str, ...] = ()


class FlashInfer(Fact):
    version: str
    cubin: str | None = None
    jit_cache: str | None = None
    pcie_ipc_all_reduce: bool = False


class Compat(Fact):
    """NVIDIA's cuda-compat: a newer driver's user-space libraries, for an older kernel module."""

    driver: str
    path: str
    enabled: bool  # the engine's variables put it on the library path, or it is expected to load on this host
    automatic: bool = False  # the container toolkit, the image's entrypoint or ld.so.conf can turn it on
    cuda: str | None = None
    host_branches: tuple[int, ...] = ()  # the driver branches that it works on; empty if it does not say


class MissingLibrary(Fact):
    name: str
    needed_by: str
    plugin: bool = False  # only a backend that is loaded at run time needs it


class Manifest(Fact):
    """A build of an engine that is a native program, as far as its files reveal it."""

    executable: str
    sha256: dict[str, str]  # of the executable and of the engine's own libraries, by name
    machine: str
    compilers: tuple[str, ...] = ()
    toolkit: str | None = None
    cuda_targets: tuple[str, ...] = ()
    backends: tuple[str, ...] = ()
    cpu_features: tuple[str, ...] | None = None  # the extensions that it requires; None if its files do not show them
    cpu_variants: tuple[str, ...] = ()  # the CPU backends that it chooses from at startup
    missing_libraries: tuple[MissingLibrary, ...] = ()


class Stack(Fact):
    """The versions in the engine's own environment or image. None for what is not there."""

    location: str
    python: str | None = None  # the interpreter's path
    engines: dict[str, str] = {}
    build_commit: str | None = None
    cuda_runtime: str | None = None
    cuda_toolkit: str | None = None
    cudnn: str | None = None
    nccl: str | None = None
    torch: Torch | None = None
    triton: str | None = None
    flashinfer: FlashInfer | None = None
    deepgemm: str | None = None
    tensorrt: str | None = None
    nvcc: str | None = None
    ninja: str | None = None
    cuda_packages: dict[str, tuple[str, ...]] = {}  # NVIDIA's runtime packages, by CUDA's major version
    cuda_compat: Compat | None = None
    llamacpp: Manifest | None = None  # the manifest of a native engine, under the key that reports use


class Software(Fact):
    """Everything that was read from one file, wheel, folder, environment or image."""

    name: str
    libraries: tuple[Library, ...] = ()
    stack: Stack | None = None
    tensorrt_engines: tuple[str, ...] = ()
    nvidia_variables: dict[str, str] = {}  # the image's variables that the container toolkit reads
    native_engine: EngineName | None = None  # the engine that the stack's manifest describes
    loader_strings: str | None = None  # its `Program.loader_strings`


class Processor(Fact):
    """This machine's CPU."""

    machine: str
    flags: frozenset[str]
