"""The child that prints a `Sample` of every card each second, as a line of JSON, until its input is closed.

Each byte of input asks for a sample at once, and may say that the load test begins or ends with it.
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
_MAX_EVENTS = 1000  # in one sample, so that a storm of them cannot stop the sampling


class _Watched:
    def __init__(self, handle: Any) -> None:
        self.handle = handle
        self.identity = NvmlGpu(handle).identity()
        self._device = None if self.identity["integrated"] else pci.find(self.identity["pci_bus_id"])

    def read(self, driver: str) -> Json | None:
        """None if the card is lost."""
        card = NvmlGpu(self.handle)
        try:
            reading = card.activity(driver) | card.state()
        except pynvml.NVMLError:
            return None
        if self._device:
            reading["errors"] |= self._device.errors()
            reading["port_links"] = {port.bus_id: port.link("current") for port in self._device.ports()}
        return reading | {"memory_used_bytes": None, "link": {}} if self.identity["integrated"] else reading


class _Events:
    """Xids as NVML reports them, which takes no privileges."""

    def __init__(self, cards: list[_Watched]) -> None:
        self._set, self.complete = None, False
        with suppress(pynvml.NVMLError):
            self._set = pynvml.nvmlEventSetCreate()
            self.complete = all(list(map(self._register, cards)))

    def new_xids(self) -> list[Json]:
        xids: list[Json] = []
        with suppress(pynvml.NVMLError):  # a time-out, once there are no more
            while self._set and len(xids) < _MAX_EVENTS:
                event = pynvml.nvmlEventSetWait(self._set, 0)
                xids.append({"code": event.eventData})
                xids[-1]["pci_bus_id"] = pynvml.nvmlDeviceGetPciInfo(event.device).busId
        return xids

    def _register(self, card: _Watched) -> bool:
        try:
            pynvml.nvmlDeviceRegisterEvents(card.handle, pynvml.nvmlEventTypeXidCriticalError, self._set)
        except pynvml.NVMLError:
            return False
        return True


def main() -> None:
    pynvml.nvmlInit()
    driver, cards = pynvml.nvmlSystemGetDriverVersion(), _cards()
    log, events = open_kernel_log(), _Events(cards)
    under_load, answered = False, 0
    request: bytes | None = None
    while request != b"":
        under_load = under_load or request == LOAD_BEGINS
        answered += bool(request)
        sample = {
            "clock_s": time.monotonic(),
            "under_load": under_load,
            "answered": answered,
            "cards": {card.identity["uuid"]: card.read(driver) for card in cards},
            "logged_xids": log.new_xids() if log else [],
            "event_xids": events.new_xids(),
            "sees_xids": bool(log) or events.complete,
        }
        print(json.dumps(sample), flush=True)
        under_load = under_load and request != LOAD_ENDS
        request = os.read(0, 1) if select.select([0], [], [], INTERVAL_S)[0] else None


def _cards() -> list[_Watched]:
    cards = []
    for index in range(pynvml.nvmlDeviceGetCount()):
        with suppress(pynvml.NVMLError):  # the parent misses it in the first sample
            cards.append(_Watched(pynvml.nvmlDeviceGetHandleByIndex(index)))
    return cards
