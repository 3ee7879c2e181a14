"""The worker that prints the inventory: a `Host` or a `HostFault`, as JSON."""

import json
from contextlib import suppress
from itertools import combinations
from typing import Any

import pynvml

from preflight.host import pci, system
from preflight.host.files import made_up_root
from preflight.host.kernel_log import open_kernel_log
from preflight.host.nvml import Json, NvmlGpu

_FAULTS = {
    pynvml.NVML_ERROR_LIBRARY_NOT_FOUND: ("no-gpu", "no NVIDIA driver is installed: libnvidia-ml.so.1 is missing"),
    pynvml.NVML_ERROR_DRIVER_NOT_LOADED: ("no-gpu", "the NVIDIA kernel module is not loaded"),
    pynvml.NVML_ERROR_GPU_IS_LOST: ("no-gpu", "a GPU has fallen off the bus"),
    pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH: (
        "driver-library-mismatch",
        "the loaded NVIDIA kernel module and the installed driver library are of different versions",
    ),
}
_GPU_FAULTS = {
    pynvml.NVML_ERROR_GPU_IS_LOST: "it has fallen off the bus",
    pynvml.NVML_ERROR_INSUFFICIENT_POWER: "its power cables are not properly attached",
    pynvml.NVML_ERROR_IRQ_ISSUE: "its interrupts do not arrive",
    pynvml.NVML_ERROR_RESET_REQUIRED: "it needs a reset",
}


def main() -> None:
    try:
        pynvml.nvmlInit()
        print(json.dumps(_host()))
    except pynvml.NVMLError as error:
        print(json.dumps(_fault(error)))


def _fault(error: pynvml.NVMLError) -> Json:
    rule, message = _FAULTS.get(error.value) or ("gpus", f"the driver does not list the GPUs: {error}")
    if (devices := pci.gpus_on_bus()) is not None:
        drivers = sorted({device.identity()["kernel_driver"] or "no driver" for device in devices})
        message += f"; NVIDIA GPUs on the PCI bus: {len(devices)}"
        message += f", bound to {' and '.join(drivers)}" if drivers else ""
    if root := made_up_root():
        message += f" (with the made-up files in {root})"
    return {"rule": rule, "message": message}


def _host() -> Json:
    system_facts = system.read_system()
    readers, gpus, unreadable = {}, [], []
    for index in range(pynvml.nvmlDeviceGetCount()):
        try:
            reader = NvmlGpu(pynvml.nvmlDeviceGetHandleByIndex(index))
            gpus.append({"index": index, **_gpu(reader, system_facts)})
            readers[index] = reader
        except pynvml.NVMLError as error:
            if error.value == pynvml.NVML_ERROR_NO_PERMISSION:
                system_facts["confined"] = True
            else:
                unreadable.append({"index": index, "error": _GPU_FAULTS.get(error.value) or str(error)})
    log = open_kernel_log()
    return {
        "driver": pynvml.nvmlSystemGetDriverVersion(),
        "open_modules": system.has_open_modules(),
        "gpus": gpus,
        "missing": _missing(gpus, unreadable),
        "pairs": [_pair(readers, *indices) for indices in combinations(readers, 2)],
        "xids": log and log.new_xids(),
        "driver_options": system.driver_options(),
        "container_gpus": system.container_gpus(),
        "system": system_facts,
        "made_up_root": made_up_root(),
    }


def _gpu(reader: NvmlGpu, system_facts: Json) -> Json:
    gpu = reader.state() | reader.identity() | reader.settings()
    if gpu["processes"] is not None:
        gpu["process_ids"] = [process["pid"] for process in gpu["processes"]]
        if not system_facts["confined"]:  # in a container, the driver's host PIDs would name other processes
            gpu["processes"] = [process | system.process_owner(process["pid"]) for process in gpu["processes"]]
    if gpu["integrated"]:
        return gpu | {"memory_used_bytes": None, "link": {}, "link_limit": {}, "card_link_limit": {}}
    if device := pci.find(gpu["pci_bus_id"]):
        gpu |= device.placement()
        gpu["errors"] |= device.errors()
        gpu["card_link_limit"]["width"] = device.link("max")["width"]
        if system_facts["virtual"] is False:  # a hypervisor reports fake figures for its ports
            gpu["link_limit"]["width"] = _slot_width(gpu)
    return gpu


def _slot_width(gpu: Json) -> Any:
    """The driver's maximum width, unless the GPU's port has fewer lanes and the current link is no wider than that."""
    by_driver, by_port = gpu["link_limit"]["width"], gpu["ports"] and gpu["ports"][0]["link_limit"]["width"]
    return by_port if by_port and by_driver and (gpu["link"]["width"] or 0) <= by_port < by_driver else by_driver


def _pair(readers: dict[int, NvmlGpu], first: int, second: int) -> Json:
    pair: Json = {"gpus": (first, second)}
    with suppress(pynvml.NVMLError):  # NVML also fails for a healthy pair if a third GPU is lost
        pair |= readers[first].topology_to(readers[second])
    return pair


def _missing(gpus: list[Json], unreadable: list[Json]) -> list[Json] | None:
    """None if the bus cannot be compared with the driver's list."""
    devices, listed = pci.gpus_on_bus(), [pci.find(gpu["pci_bus_id"]) for gpu in gpus]
    if devices is None or None in listed:
        return unreadable or None
    known = {device.bus_id for device in listed if device}
    unlisted = [device.identity() for device in devices if device.bus_id not in known]
    return [unlisted[0] | unreadable[0]] if len(unlisted) == len(unreadable) == 1 else [*unreadable, *unlisted]
