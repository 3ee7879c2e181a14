"""The worker that prints a `Sample` of every GPU each second, as a line of JSON, until its input is closed.

Each byte of input requests an immediate sample. LOAD_BEGINS and LOAD_ENDS also mark the limits of the load test.
"""

import json
import os
import select
import time
from contextlib import suppress
from typing import Any

import pynvml

from preflight.host import pci
from preflight.host.kernel_log import open_kernel_log
from preflight.host.nvml import Json, NvmlGpu
from preflight.host.worker import LOAD_BEGINS, LOAD_ENDS

INTERVAL_S = 1.0
_MAX_EVENTS = 1000  # in one sample, so that a flood of Xids cannot stop the sampling


class _WatchedGpu:
    def __init__(self, handle: Any) -> None:
        self.handle = handle
        self.identity = NvmlGpu(handle).identity()
        self._device = None if self.identity["integrated"] else pci.find(self.identity["pci_bus_id"])

    def read(self, driver: str) -> Json | None:
        """None if the GPU is lost."""
        gpu = NvmlGpu(self.handle)
        try:
            reading = gpu.activity(driver) | gpu.state()
        except pynvml.NVMLError:
            return None
        if self._device:
            reading["errors"] |= self._device.errors()
            reading["port_links"] = {port.bus_id: port.link("current") for port in self._device.ports()}
        return reading | {"memory_used_bytes": None, "link": {}} if self.identity["integrated"] else reading


class _XidEvents:
    """Xids from NVML's events. Unlike the kernel log, these need no privileges."""

    def __init__(self, gpus: list[_WatchedGpu]) -> None:
        self._set, self.complete = None, False
        with suppress(pynvml.NVMLError):
            self._set = pynvml.nvmlEventSetCreate()
            self.complete = all(list(map(self._register, gpus)))

    def new_xids(self) -> list[Json]:
        xids: list[Json] = []
        with suppress(pynvml.NVMLError):  # a time-out, once there are no more
            while self._set and len(xids) < _MAX_EVENTS:
                event = pynvml.nvmlEventSetWait(self._set, 0)
                xids.append({"code": event.eventData})
                xids[-1]["pci_bus_id"] = pynvml.nvmlDeviceGetPciInfo(event.device).busId
        return xids

    def _register(self, gpu: _WatchedGpu) -> bool:
        try:
            pynvml.nvmlDeviceRegisterEvents(gpu.handle, pynvml.nvmlEventTypeXidCriticalError, self._set)
        except pynvml.NVMLError:
            return False
        return True


def main() -> None:
    pynvml.nvmlInit()
    driver, gpus = pynvml.nvmlSystemGetDriverVersion(), _gpus()
    log, events = open_kernel_log(), _XidEvents(gpus)
    under_load, answered = False, 0
    request: bytes | None = None
    while request != b"":
        under_load = under_load or request == LOAD_BEGINS
        answered += bool(request)
        sample = {
            "clock_s": time.monotonic(),
            "under_load": under_load,
            "answered": answered,
            "gpus": {gpu.identity["uuid"]: gpu.read(driver) for gpu in gpus},
            "logged_xids": log.new_xids() if log else [],
            "event_xids": events.new_xids(),
            "sees_xids": bool(log) or events.complete,
        }
        print(json.dumps(sample), flush=True)
        under_load = under_load and request != LOAD_ENDS
        request = os.read(0, 1) if select.select([0], [], [], INTERVAL_S)[0] else None


def _gpus() -> list[_WatchedGpu]:
    gpus = []
    for index in range(pynvml.nvmlDeviceGetCount()):
        with suppress(pynvml.NVMLError):  # the parent reports a GPU that is absent from a sample as lost
            gpus.append(_WatchedGpu(pynvml.nvmlDeviceGetHandleByIndex(index)))
    return gpus
