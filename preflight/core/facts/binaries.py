"""GPU code inside binaries. A module is one translation unit, and CUDA chooses an image for each module on its own."""

from preflight.core.arch import Arch
from preflight.core.model import Fact


class Coverage(Fact):
    """How many modules run on one GPU as machine code, only through the driver's PTX compiler, or not at all."""

    native: int = 0
    jit: int = 0
    missing: int = 0


class Gap(Fact):
    """A module without code for one GPU."""

    arch: Arch
    targets: tuple[str, ...]
    kernels: tuple[str, ...] = ()  # the first few, without their template arguments
    source: str | None = None
    empty: bool = False  # it holds no kernel, so nothing is lost
    modules: int = 1  # more than 1 if this entry counts unopened modules that have the same targets


class Library(Fact):
    path: str
    modules: int = 0
    targets: tuple[str, ...] = ()  # that any module has
    common_targets: tuple[str, ...] = ()  # that every module has
    cuda: str | None = None  # the toolkit that built it: 13.2, or 13 where only its runtime shows
    coverage: dict[Arch, Coverage] = {}
    ptx: dict[Arch, str] = {}  # the newest PTX version that the driver must compile for this GPU
    unusable: tuple[Arch, ...] = ()  # no kernel runs natively on these, and most do not run at all
    gaps: tuple[Gap, ...] = ()
    error: str | None = None  # why it could not be read

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def gaps_on(self, arch: Arch) -> list[Gap]:
        """Leaves out the modules that hold no kernel."""
        return [gap for gap in self.gaps if gap.arch == arch and not gap.empty]


class Program(Fact):
    """What an executable or a shared library needs from its host."""

    sha256: str
    machine: str
    compilers: tuple[str, ...] = ()
    needed: tuple[str, ...] = ()
    rpath: tuple[str, ...] = ()
    runpath: tuple[str, ...] = ()
    cpu_features: tuple[str, ...] | None = None  # the extensions that the CPU backend uses, if it is in this file
    loader_strings: str | None = None  # the model loader's short strings, each followed by a space


class Libcuda(Fact):
    """The driver's user-space library, and what its note on forward compatibility says."""

    cuda: str | None = None
    host_branches: tuple[int, ...] = ()


class Binary(Fact):
    """What one file holds."""

    recognised: bool = True
    library: Library | None = None
    program: Program | None = None
    libcuda: Libcuda | None = None
    tensorrt_engine: bool = False
