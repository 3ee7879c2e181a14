"""A compile target, and the GPUs that its code runs on."""

from typing import NamedTuple

from preflight.core.arch import Arch

_RENAMED = {101: 110}  # CUDA 12 calls Jetson Thor sm_101, although it is not of the sm_100 family


class Target(NamedTuple):
    """Machine code (`sm_120a`) or PTX (`compute_120a`)."""

    ptx: bool
    number: int
    suffix: str = ""  # `a`: this capability alone; `f`: this family, from this minor version on

    def __str__(self) -> str:
        return f"{'compute' if self.ptx else 'sm'}_{self.number}{self.suffix}"

    @classmethod
    def parse(cls, text: str) -> "Target":
        kind, _, name = text.partition("_")
        return cls(kind == "compute", int(name.rstrip("af")), name.lstrip("0123456789"))

    @property
    def capability(self) -> tuple[int, int]:
        return divmod(_RENAMED.get(self.number, self.number), 10)

    def runs_on(self, arch: Arch) -> bool:
        built, gpu = self.capability, capability_of(arch)
        if self.suffix == "a":
            return built == gpu
        crosses_families = self.ptx and not self.suffix
        return built <= gpu and (crosses_families or built[0] == gpu[0])


def capability_of(arch: Arch) -> tuple[int, int]:
    return Target(False, int(arch[3:])).capability
