"""The health of each GPU at idle."""

import re
from collections.abc import Iterator

from preflight.checks.host.mig import why_not_whole
from preflight.checks.host.order import POWER_TOLERANCE_W
from preflight.core.facts.host import Gpu, Host, MissingGpu, Process
from preflight.core.findings import Finding, Status
from preflight.core.util.text import byte_size, counted, excerpt, first_few, joined
from preflight.knowledge.catalogue import finding

IDLE_BYTES = 2 * 2**30  # the driver's reserve and a desktop stay below this
FORCED_SLOWDOWNS = {
    "hardware-thermal": "hardware thermal slowdown cut the clocks",
    "power-brake": "the power brake cut the clocks",
}
_MAX_PROCESSES = 5
_FIRST_TURING_ID = 0x1E00  # older GPUs have lower PCI device ids, and the open kernel modules know none of them


def check_missing(host: Host) -> Iterator[Finding]:
    if host.missing is None:
        message = "the driver's list of GPUs could not be compared with the PCI bus"
        yield finding("gpu-missing", Status.UNKNOWN, message, fix="compare `lspci -d 10de:` with `nvidia-smi -L`")
    elif host.gpus and not host.missing:
        yield finding("gpu-missing", Status.PASS, "the driver lists every NVIDIA GPU on the PCI bus")
    for gpu in host.missing or ():
        yield _missing(host, gpu)


def _missing(host: Host, gpu: MissingGpu) -> Finding:
    if gpu.error:
        return finding("gpu-lost", Status.FAIL, f"{gpu.label()} cannot be read: {gpu.error}")
    message = f"{gpu.label()} is on the PCI bus, but the driver does not list it"
    if is_obsolete(host, gpu):
        cause = "it is older than Turing, as a display adapter may be, so the open kernel modules cannot run it"
        return finding("gpu-missing", Status.WARN, message, cause=cause, fix="")
    if gpu.kernel_driver == "vfio-pci":
        return finding("gpu-missing", Status.WARN, message, cause="it is set aside for a virtual machine (vfio-pci)")
    if gpu.kernel_driver == "nvidia" and host.system.confined:
        cause = "this container or job may have been given only some of the GPUs"
        return finding("gpu-missing", Status.WARN, message, cause=cause, fix="run on the machine itself")
    cause = f"it is bound to {gpu.kernel_driver or 'no driver'}"
    if gpu.kernel_driver == "nvidia":
        cause = "the driver could not start it"
    if host.open_modules is False:
        cause += "; the proprietary kernel modules are loaded, and Blackwell GPUs need the open ones"
    return finding("gpu-missing", Status.FAIL, message, cause=cause)


def is_obsolete(host: Host, gpu: MissingGpu) -> bool:
    known = re.fullmatch(r"0x[0-9a-f]{4}", gpu.device_id or "")
    return bool(host.open_modules and known and int(known[0], 16) < _FIRST_TURING_ID and not gpu.error)


def needs_recovery(action: str | None) -> bool:
    return action not in (None, "none")


def check_health(gpu: Gpu) -> Iterator[Finding]:
    faults = list(_faults(gpu))
    yield from faults
    readings = {
        "recovery requests": gpu.recovery_action,
        "row remapping": gpu.row_remap,
        "ECC errors": gpu.errors.ecc_uncorrected,
        "slowdowns": gpu.slowdowns,
    }
    if not faults and (read := [name for name, value in readings.items() if value is not None]):
        yield finding("gpu-health", Status.PASS, f"no fault shows in {joined(read, 'or')}")
    if unread := [name for name, value in readings.items() if value is None]:
        cause = "ECC is off, so memory errors are not counted" if gpu.ecc is False else None
        message = f"the driver does not report {joined(unread, 'or')}"
        yield finding("gpu-health", Status.UNKNOWN, message, cause=cause, fix="test the GPU with DCGM")


def _faults(gpu: Gpu) -> Iterator[Finding]:
    if needs_recovery(gpu.recovery_action):
        yield finding("gpu-health", Status.FAIL, f"the driver asks for a recovery action: {gpu.recovery_action}")
    if gpu.row_remap == "failed":
        yield finding("gpu-health", Status.FAIL, "a faulty memory row could not be replaced by a spare")
    elif gpu.row_remap == "pending":
        yield finding("gpu-health", Status.WARN, "a faulty memory row will be replaced at the next reset")
    if count := gpu.errors.ecc_uncorrected:
        yield finding("ecc-errors", Status.FAIL, f"{counted(count, 'uncorrected ECC error')} since the driver loaded")
    forced = [text for reason, text in FORCED_SLOWDOWNS.items() if reason in (gpu.slowdowns or ())]
    if forced:
        yield finding("gpu-slowdown", Status.FAIL, f"even before any test, {joined(forced)}")
    elif "hardware" in (gpu.slowdowns or ()):
        yield finding("gpu-slowdown", Status.WARN, "a hardware slowdown showed, as it also may while the clocks change")


def check_mig(gpu: Gpu, *, tested: bool) -> Iterator[Finding]:
    if gpu.mig and (fault := why_not_whole(gpu)):
        yield finding("mig", Status.FAIL if tested else Status.WARN, f"MIG is on, {fault}", expected="the whole GPU")
    elif gpu.mig:
        yield finding("mig", Status.INFO, "MIG is on, with one instance that is the whole GPU")
    elif gpu.mig_pending:
        yield finding("mig", Status.WARN, "MIG will be on after the next reset")


def check_power_limit(gpu: Gpu) -> Iterator[Finding]:
    """Compares the limit with the GPU's default. Used if the order states no limit."""
    limit, default = gpu.power_limit_w, gpu.default_power_limit_w
    if limit is None or default is None:
        status = Status.SKIPPED if gpu.integrated else Status.UNKNOWN
        yield finding("power-limit", status, "the driver gives no power limit, or no default for it", fix="")
    elif limit < default - POWER_TOLERANCE_W:
        yield finding("power-limit", Status.WARN, f"the power is capped at {limit:g} W; the default is {default:g} W")


def check_processes(gpu: Gpu, *, matters: bool) -> Iterator[Finding]:
    status = Status.WARN if matters else Status.INFO
    if gpu.processes:
        names = first_few(list(map(_process, gpu.processes)), _MAX_PROCESSES)
        yield finding("gpu-processes", status, f"in use by {names}")
    elif (gpu.memory_used_bytes or 0) > IDLE_BYTES:
        used = byte_size(gpu.memory_used_bytes or 0)
        yield finding("gpu-processes", status, f"{used} is in use, by no compute process that can be seen from here")
    elif gpu.processes is None:
        yield finding("gpu-processes", Status.UNKNOWN, "the driver does not list the processes", fix="run as root")


def _process(process: Process) -> str:
    known = (process.name, process.user and f"user {process.user}", process.memory_bytes)
    details = ", ".join(byte_size(part) if isinstance(part, int) else excerpt(part, 40) for part in known if part)
    return f"process {process.pid}" + (f" ({details})" if details else "")
