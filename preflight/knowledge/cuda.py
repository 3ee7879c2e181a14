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
    own_driver: bool = False  # its drivers are not those that the security bulletins list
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


def version_key(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"[0-9]{1,9}", version))


def driver_version(text: str) -> str:
    """`580.95.05`, or `580` for a branch alone, from the usual spellings. Raises ValueError."""
    match = re.fullmatch(r"[rv]?([1-9][0-9]{2}(?:\.[0-9]{1,4}){0,2})", text.strip(), re.IGNORECASE)
    if not match:
        raise ValueError(f"'{text}' is not a driver version, such as 580.95.05 or R580; `nvidia-smi` shows it")
    return match[1]


def branch_of(driver: str) -> int:
    return version_key(driver)[0]


def family(arch: Arch) -> GpuFamily:
    return tables().families.get(capability_of(arch)[0], GpuFamily())


def toolkit_for(cuda: str) -> Toolkit | None:
    """The row of this CUDA version, or else the next newer one. None if the version is newer than the table."""
    return next((row for row in tables().toolkits if version_key(row.cuda) >= version_key(cuda)), None)


def newest_toolkit(driver: str) -> Toolkit | None:
    """The newest toolkit that the driver supports in full. None for a driver outside the table."""
    rows = [row for row in tables().toolkits if row.branch <= branch_of(driver)]
    return rows[-1] if rows and branch_of(driver) <= tables().toolkits[-1].branch else None


def compat_of(cuda: str) -> Toolkit:
    """The nearest row from this version up that has `compat_on`, or else the newest row that has it."""
    rows = [row for row in tables().toolkits if row.compat_on]
    return next((row for row in rows if "." in cuda and version_key(row.cuda) >= version_key(cuda)), rows[-1])


def driver_floor(cuda: str) -> Toolkit | None:
    return toolkit_for(str(version_key(cuda)[0]))


def toolkit_for_ptx(ptx: str) -> Toolkit | None:
    return next((row for row in tables().toolkits if version_key(row.ptx) >= version_key(ptx)), None)


def driver_supports(driver: str, needed: Toolkit | None) -> bool | None:
    """`needed` is None for a toolkit newer than the table. The answer is None if the driver is newer as well."""
    if needed:
        return branch_of(driver) >= needed.branch
    return None if branch_of(driver) > tables().toolkits[-1].branch else False


def compat_folders(variables: Mapping[str, str]) -> list[str]:
    """The folders on the library path that may hold cuda-compat."""
    return [folder for folder in variables.get("LD_LIBRARY_PATH", "").split(":") if "compat" in folder]
