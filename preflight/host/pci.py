"""Reads the PCI bus through sysfs."""

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from preflight.host.files import kernel_path, text_of

_ADDRESS = re.compile(r"[0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]")
_GENERATIONS = {2.5: 1, 5.0: 2, 8.0: 3, 16.0: 4, 32.0: 5, 64.0: 6}  # by GT/s
_NVIDIA, _DISPLAY_CLASS = "0x10de", "0x03"
# From the kernel's pci_regs.h.
_EXTENDED_START, _ACS_ID, _ACS_CONTROL, _ACS_REDIRECT = 0x100, 0x0D, 6, 0x4 | 0x8
_MAX_CAPABILITIES = (4096 - _EXTENDED_START) // 8


class Device:
    def __init__(self, folder: Path) -> None:
        self.folder, self.bus_id = folder, folder.name

    def ports(self) -> list["Device"]:
        """The bridges above it, the nearest first."""
        return [Device(folder) for folder in self.folder.parents if _ADDRESS.fullmatch(folder.name)]

    def link(self, which: str) -> dict[str, int | None]:
        """`which` is max or current."""
        speed = re.match(r"[0-9]+(\.[0-9])?", self._read(f"{which}_link_speed") or "")
        width = self._number(f"{which}_link_width")
        return {
            "generation": _GENERATIONS.get(float(speed[0])) if speed else None,
            "width": width if width and width <= 32 else None,  # a device that is gone reads as all ones
        }

    def placement(self) -> dict[str, Any]:
        group = self.folder / "iommu_group"
        return {
            "slot": self.slot(),
            "numa_node": self._number("numa_node"),
            "iommu": text_of(group / "type") if group.is_symlink() else "off",
            "ports": [
                {"bus_id": port.bus_id, "link_limit": port.link("max"), "acs_redirect": port.acs_redirect()}
                for port in self.ports()
            ],
        }

    def slot(self) -> str | None:
        """Its own slot, or else the one that holds the switch or riser it is on."""
        addresses = [device.bus_id.rpartition(".")[0] for device in (self, *self.ports())]
        return next(filter(None, map(_slots().get, addresses)), None)

    def identity(self) -> dict[str, Any]:
        driver = self.folder / "driver"
        return {
            "pci_bus_id": self.bus_id,
            "slot": self.slot(),
            "device_id": self._read("device"),
            "kernel_driver": driver.readlink().name if driver.is_symlink() else None,
        }

    def is_gpu(self) -> bool:
        """False for a GPU's audio function, an NVSwitch and an SR-IOV virtual function."""
        display = self._read("vendor") == _NVIDIA and (self._read("class") or "").startswith(_DISPLAY_CLASS)
        return display and not (self.folder / "physfn").is_symlink()

    def errors(self) -> dict[str, int | None]:
        path = [self, *self.ports()]
        return {
            "pcie_corrected": _total([device._aer("correctable") for device in path]),
            "pcie_uncorrected": _total([device._aer(kind) for device in path for kind in ("nonfatal", "fatal")]),
        }

    def acs_redirect(self) -> bool | None:
        """Without CAP_SYS_ADMIN the kernel gives only the first 64 bytes of `config`."""
        with suppress(OSError), (self.folder / "config").open("rb", buffering=0) as config:
            offset = _EXTENDED_START
            for _ in range(_MAX_CAPABILITIES):
                entry = os.pread(config.fileno(), 8, offset)
                header = int.from_bytes(entry[:4], "little")
                if len(entry) < 8 or header == 0xFFFFFFFF:
                    break
                if header & 0xFFFF == _ACS_ID:
                    return bool(entry[_ACS_CONTROL] & _ACS_REDIRECT)
                if (offset := header >> 20 & 0xFFC) < _EXTENDED_START:
                    return False
        return None

    def _aer(self, kind: str) -> int | None:
        total = re.search(r"TOTAL_ERR_\w+ ([0-9]+)", self._read(f"aer_dev_{kind}") or "")
        return int(total[1]) if total else None

    def _read(self, name: str) -> str | None:
        return text_of(self.folder / name)

    def _number(self, name: str) -> int | None:
        text = self._read(name) or ""
        return int(text) if text.isdecimal() else None


def find(bus_id: str | None) -> Device | None:
    """`bus_id` may be in NVML's format (00000000:C1:00.0) or the kernel's (0000:c1:00.0)."""
    if not bus_id:
        return None
    domain, _, rest = bus_id.lower().partition(":")
    link = kernel_path(f"/sys/bus/pci/devices/{int(domain, 16):04x}:{rest}")
    return Device(link.resolve()) if link.exists() else None


def gpus_on_bus() -> list[Device] | None:
    try:
        links = sorted(kernel_path("/sys/bus/pci/devices").iterdir())
    except OSError:
        return None
    return [Device(link.resolve()) for link in links if Device(link).is_gpu()]


@cache
def _slots() -> dict[str | None, str]:
    return {text_of(file): file.parent.name for file in kernel_path("/sys/bus/pci/slots").glob("*/address")}


def _total(counts: list[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
