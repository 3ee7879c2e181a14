"""Which driver a CUDA version, a PTX version or a GPU needs."""

import re
from collections.abc import Mapping
from functools import cache

from preflight.core.arch import Arch
from preflight.core.facts.targets import capability_of
from preflight.core.model import Document
from preflight.knowledge import data


class Toolkit(Document):
    cuda: str
    branch: int
    ptx: str
    compat_on: tuple[int, ...] = ()


class GpuFamily(Document):
    cuda: str | None = None  # the first toolkit that knows it
    later: dict[Arch, str] = {}  # the members that came with a later toolkit
    open_modules: bool = False
    own_driver: bool = False
    mig_driver: str | None = None


class Bulletin(Document):
    source: str
    fixed: tuple[str, ...]  # the first fixed release of each branch, oldest first


class Tables(Document):
    toolkits: tuple[Toolkit, ...]
    families: dict[int, GpuFamily]
    geforce_gib: dict[Arch, int]
    bulletins: tuple[Bulletin, ...]


@cache
def tables() -> Tables:
    return Tables.model_validate(data.load("knowledge/cuda.yaml"))


def numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"[0-9]{1,9}", version))


def driver_version(text: str) -> str:
    """`580.95.05`, or `580` for a branch alone, from the usual spellings. Raises ValueError."""
    match = re.fullmatch(r"[rv]?([1-9][0-9]{2}(?:\.[0-9]{1,4}){0,2})", text.strip(), re.IGNORECASE)
    if not match:
        raise ValueError(f"'{text}' is not a driver version, such as 580.95.05 or R580; `nvidia-smi` shows it")
    return match[1]


def branch_of(driver: str) -> int:
    return numbers(driver)[0]


def family(arch: Arch) -> GpuFamily:
    return tables().families.get(capability_of(arch)[0], GpuFamily())


def paired(cuda: str) -> Toolkit | None:
    """The row of this version, or the next one that there is. None for a version that is newer than the table."""
    return next((row for row in tables().toolkits if numbers(row.cuda) >= numbers(cuda)), None)


def toolkit_of(driver: str) -> Toolkit | None:
    """The newest toolkit that the driver supports in full. None for a driver outside the table."""
    rows = [row for row in tables().toolkits if row.branch <= branch_of(driver)]
    return rows[-1] if rows and branch_of(driver) <= tables().toolkits[-1].branch else None


def compat_of(cuda: str) -> Toolkit:
    """The row that stands for this version's cuda-compat: the next whose note was read, or else the newest such."""
    rows = [row for row in tables().toolkits if row.compat_on]
    return next((row for row in rows if "." in cuda and numbers(row.cuda) >= numbers(cuda)), rows[-1])


def floor(cuda: str) -> Toolkit | None:
    return paired(str(numbers(cuda)[0]))


def compiler_of(ptx: str) -> Toolkit | None:
    return next((row for row in tables().toolkits if numbers(row.ptx) >= numbers(ptx)), None)


def reaches(driver: str, needed: Toolkit | None) -> bool | None:
    """`needed` is None for something newer than the table. So is the answer, if the driver is newer than it too."""
    if needed:
        return branch_of(driver) >= needed.branch
    return None if branch_of(driver) > tables().toolkits[-1].branch else False


def compat_folders(variables: Mapping[str, str]) -> list[str]:
    """Those on the library path that may hold cuda-compat."""
    return [folder for folder in variables.get("LD_LIBRARY_PATH", "").split(":") if "compat" in folder]
