"""What follows from the driver's version alone."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from preflight.core.arch import Arch
from preflight.core.facts.host import Gpu, Host
from preflight.core.findings import Finding, Status
from preflight.knowledge import cuda
from preflight.knowledge.catalogue import finding

if TYPE_CHECKING:
    from preflight.core.config.job import Job


def check_driver(
    driver: str, arch: Arch, job: "Job | None" = None, *, open_modules: bool | None = None, mig: bool | None = None
) -> list[Finding]:
    """`job` lets a fix name the branch that its engine needs as well. A None was not read, so is not checked."""
    try:
        driver = cuda.driver_version(driver)
    except ValueError as error:
        return [finding("driver", Status.UNKNOWN, str(error), required=True)]
    family = cuda.family(arch)
    found = [_floor(driver, arch, job)]
    if open_modules is False and family.open_modules:
        message = f"driver {driver} runs with the proprietary kernel modules, which do not support {arch}"
        found.append(finding("driver-modules", Status.FAIL, message, expected="the open kernel modules"))
    if mig and family.mig_driver and _older(driver, family.mig_driver):
        message = f"MIG is on, but on {arch} it needs driver {family.mig_driver} or newer, and this is {driver}"
        found.append(finding("driver-too-old", Status.FAIL, message, fix="update the driver, or turn MIG off"))
    if not family.own_driver and found[0].status is not Status.FAIL:
        found += _bulletins(driver)
    return found


def _floor(driver: str, arch: Arch, job: "Job | None") -> Finding:
    first = cuda.family(arch).cuda
    if not first or not (needed := cuda.toolkit_for(first)):
        return finding("driver", Status.PASS, f"driver {driver}; no floor is known for {arch}")
    if cuda.driver_supports(driver, needed):
        return finding("driver", Status.PASS, f"driver {driver} supports {arch}, which needs R{needed.branch} or newer")
    from preflight.knowledge.releases import build_of  # late: it would add a tenth to `preflight host`'s time

    build = build_of(job.engine) if job else None
    wanted = (cuda.toolkit_for(build.cuda) if build else None) or needed
    return finding(
        "driver-too-old",
        Status.FAIL,
        f"driver {driver} is too old for {arch}",
        expected=f"R{needed.branch} or newer: {arch} came with CUDA {first}",
        fix=f"install a driver of branch R{max(wanted.branch, needed.branch)} or newer",
    )


def _older(driver: str, other: str) -> bool:
    """A bare branch, such as 580, is not older than any of its releases, such as 580.178.04."""
    version = cuda.version_key(driver)
    return version < cuda.version_key(other)[: len(version)]


def _bulletins(driver: str) -> Iterator[Finding]:
    for bulletin in cuda.tables().bulletins:
        own = [fixed for fixed in bulletin.fixed if cuda.branch_of(fixed) == cuda.branch_of(driver)]
        if own and _older(driver, own[0]):
            message = f"driver {driver} lacks the fixes of {bulletin.source}"
            yield finding("security-advisory", Status.WARN, message, fix=f"update the driver to {own[0]} or newer")
        elif not own and _older(driver, bulletin.fixed[-1]):
            message = f"driver {driver} is of a branch with no known release that has the fixes of {bulletin.source}"
            fix = f"move to {' or '.join(bulletin.fixed)}, or to a later release of either branch"
            yield finding("security-advisory", Status.WARN, message, fix=fix)


def check_driver_for(host: Host, gpus: Iterable[Gpu]) -> list[Finding]:
    kinds = dict.fromkeys((gpu.arch, bool(gpu.mig)) for gpu in gpus)
    found = (check_driver(host.driver, arch, open_modules=host.open_modules, mig=mig) for arch, mig in kinds)
    return list(dict.fromkeys(each for findings in found for each in findings))
