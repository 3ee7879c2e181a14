"""Reads Xid errors from the kernel log."""

import os
import re
import stat
from collections.abc import Iterator
from typing import Any

from preflight.host.files import kernel_path

_KMSG = os.makedev(1, 11)
_OFF_BUS_XID = 79
_RECORD_BYTES = 16384  # a read of /dev/kmsg fails unless a whole record fits
_DEVICE = r"([0-9a-fA-F]{4,8}:[0-9a-fA-F]{2}:[0-9a-fA-F]{2})"
_XID = re.compile(rf"NVRM: Xid \((?:PCI:)?{_DEVICE}[^)]*\): ([0-9]{{1,9}})\b")
_OFF_BUS = re.compile(rf"NVRM: (?:The NVIDIA )?GPU (?:at )?{_DEVICE}.{{0,120}}fallen off the bus")
_KERNEL_RECORD = re.compile(r"^[0-7],[^;\n]*;(.*NVRM: .*)", re.MULTILINE)  # only the kernel logs priority 0 to 7


class KernelLog:
    """/dev/kmsg, from its oldest record. Raises OSError if it is closed to this user, as it usually is."""

    def __init__(self) -> None:
        self._file = os.open(kernel_path("/dev/kmsg"), os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        opened = os.fstat(self._file)
        if not stat.S_ISREG(opened.st_mode) and opened.st_rdev != _KMSG:
            os.close(self._file)
            raise OSError("a container may put the console or /dev/null in its place")

    def new_xids(self) -> list[dict[str, Any]]:
        """The Xids since the last call, one entry for each GPU and code."""
        found: dict[tuple[str, int], dict[str, Any]] = {}
        for record in _KERNEL_RECORD.findall(b"".join(self._read()).decode(errors="replace")):
            text = " ".join(record.replace("\\x0a", " ").split())[:300]
            numbered = _XID.search(text)
            if match := numbered or _OFF_BUS.search(text):
                bus_id, code = f"{match[1].lower()}.0", int(match[2]) if numbered else _OFF_BUS_XID
                entry = found.setdefault((bus_id, code), {"code": code, "pci_bus_id": bus_id, "text": text, "count": 0})
                # A "fallen off the bus" line usually repeats Xid 79, so it counts only if it comes alone.
                entry["count"] += 1 if numbered or not entry["count"] else 0
        return list(found.values())

    def _read(self) -> Iterator[bytes]:
        while True:
            try:
                if not (data := os.read(self._file, _RECORD_BYTES)):
                    return
            except BrokenPipeError:  # records were overwritten; the next read gives the oldest that is left
                continue
            except BlockingIOError:
                return
            yield data


def open_kernel_log() -> KernelLog | None:
    try:
        return KernelLog()
    except OSError:
        return None
