"""Whether cuda-compat loads in place of the driver's own library. docs/binaries.md has the conditions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from preflight.checks.software.case import Deployment
from preflight.core.arch import Arch
from preflight.core.facts.host import Gpu
from preflight.core.facts.software import Compat, Software
from preflight.core.findings import Finding
from preflight.knowledge import cuda
from preflight.knowledge.catalogue import finding
from preflight.knowledge.software import compat_switches

EDITION_UNKNOWN = "it is not known whether the GPU is a GeForce, on which cuda-compat does not work"
NAME_THE_GPU = (
    "save the server's snapshot with `preflight host --save FILE` and give it with --host "
    "(gpus.memory_gib tells only a GPU with more memory than any GeForce)"
)
_NOT_ON_GEFORCE = "does not work on a GeForce GPU"


@dataclass(frozen=True)
class Forward:
    """One cuda-compat on one host. It loads if there is neither an obstacle nor a doubt."""

    compat: Compat
    obstacle: str | None = None
    doubt: str | None = None
    way_to_know: str | None = None

    def provides(self, needed: cuda.Toolkit | None) -> bool:
        """Whether it is new enough. The CUDA version in its note outranks the driver version in its name."""
        noted = cuda.paired(self.compat.cuda) if self.compat.cuda else None
        return bool(cuda.reaches(str(noted.branch) if noted else self.compat.driver, needed))

    @property
    def loads(self) -> bool:
        return not self.obstacle and not self.doubt


def is_geforce(arch: Arch, gpus: Sequence[Gpu], memory_gib: float | None) -> bool | None:
    """From the GPUs' names, else from their memory or architecture. None where those leave it open."""
    if any("geforce" in gpu.name.lower() or "titan" in gpu.name.lower() for gpu in gpus):
        return True
    named = bool(gpus) and not any("graphics device" in gpu.name.lower() for gpu in gpus)
    largest = cuda.tables().geforce_gib.get(arch)
    memory = min((gpu.memory_bytes / 2**30 for gpu in gpus if gpu.memory_bytes), default=memory_gib)
    return False if named or largest is None or (memory or 0) > largest else None


def forward_of(software: Software, case: Deployment) -> Forward | None:
    compat = software.stack.cuda_compat if software.stack else None
    return judge(compat, case) if compat else None


def judge(compat: Compat, case: Deployment, *, unread: str | None = None) -> Forward | None:
    """`unread`: the library itself was not read, and this is how it could be."""
    if not case.driver:
        return None
    if obstacle := _refusal(compat, case):
        return Forward(compat, obstacle=obstacle)
    if cuda.numbers(compat.driver) <= cuda.numbers(case.driver):
        return Forward(compat, obstacle="is no newer than the driver")
    if not compat.enabled and not compat.automatic:
        return Forward(compat, obstacle="is not on the library path, under the name libcuda.so.1")
    if unread:
        return Forward(compat, doubt="its files were not read", way_to_know=unread)
    if case.geforce is None:
        return Forward(compat, doubt=EDITION_UNKNOWN, way_to_know=NAME_THE_GPU)
    if not compat.host_branches:
        return Forward(compat, doubt="the library does not list the drivers that it works on", way_to_know="run it")
    return Forward(compat)


def check_forced(forward: Forward | None, case: Deployment) -> Iterator[Finding]:
    """A cuda-compat that the variables turn on hides the driver's library, even where that would have done."""
    if not forward or not forward.compat.enabled or not case.driver:
        return
    compat = forward.compat
    if cuda.branch_of(compat.driver) != cuda.branch_of(case.driver) and (refusal := _refusal(compat, case)):
        yield finding(
            "driver-library-mismatch",
            case.foreseen,
            f"the engine's variables turn on the cuda-compat in {compat.path}, which {refusal}, so CUDA cannot start",
            fix=f"take it off LD_LIBRARY_PATH, and unset {' and '.join(compat_switches())}",
        )


def _refusal(compat: Compat, case: Deployment) -> str | None:
    """Why the library, once loaded, would refuse this host."""
    assert case.driver
    branch = cuda.branch_of(case.driver)
    if case.geforce:
        return _NOT_ON_GEFORCE
    if compat.host_branches and branch not in compat.host_branches:
        return f"works on {', '.join(f'R{each}' for each in compat.host_branches)}, and not on R{branch}"
    return f"is older than driver {case.driver}" if cuda.branch_of(compat.driver) < branch else None
