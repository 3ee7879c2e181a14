"""Checks Xid errors, from before and during a run."""

from collections.abc import Iterator, Sequence

from preflight.core.facts.host import Host, Xid, gpu_label, short_bus_id
from preflight.core.findings import Evidence, Finding, Status
from preflight.core.util.text import excerpt
from preflight.knowledge import data
from preflight.knowledge.catalogue import finding

_CLEANUP_XID = 45  # follows other Xids, but also appears when a healthy program is killed


def check_past_xids(host: Host) -> Iterator[Finding]:
    """Xids from before the run never fail it, since the fault may have been repaired."""
    if host.xids is None:
        yield finding("xid", Status.UNKNOWN, "the kernel log cannot be read for earlier Xid errors", fix="run as root")
    elif not host.xids:
        yield finding("xid", Status.PASS, "the kernel log holds no Xid error")
    for xid in host.xids or ():
        yield _finding(host, xid, Status.INFO if _is_application_error(xid) else Status.WARN, "earlier since boot")


def check_new_xids(host: Host, xids: Sequence[Xid] | None, *, complete: bool) -> Iterator[Finding]:
    if xids is None:
        message = "neither the kernel log nor the driver's events could be watched for Xid errors"
        yield finding("xid", Status.UNKNOWN, message, fix="run as root")
    elif complete and not xids:
        yield finding("xid", Status.PASS, "no Xid error came during the run")
    for xid in xids or ():
        status = Status.INFO if xid.code == _CLEANUP_XID else Status.WARN if _is_application_error(xid) else Status.FAIL
        yield _finding(host, xid, status, "during the run")


def _is_application_error(xid: Xid) -> bool:
    return str(xid.code) in data.load("knowledge/xids.yaml")["programs"]


def _finding(host: Host, xid: Xid, status: Status, when: str) -> Finding:
    times = f", {xid.count} times" if xid.count > 1 else ""
    return finding(
        "xid",
        status,
        f"{_gpu_name(host, xid)}: the driver reported Xid {xid.code} {when}{times}",
        component=str(xid.code),
        cause="usually a program's fault, not the GPU's" if _is_application_error(xid) else None,
        evidence=[Evidence(source="kernel log", text=excerpt(xid.text))] if xid.text else [],
    )


def _gpu_name(host: Host, xid: Xid) -> str:
    address = xid.pci_bus_id and short_bus_id(xid.pci_bus_id)
    labels = {gpu.pci_bus_id: gpu.label() for gpu in host.missing or () if gpu.pci_bus_id}
    labels |= {short_bus_id(gpu.pci_bus_id): gpu.label() for gpu in host.gpus if gpu.pci_bus_id}
    return labels.get(address or "") or gpu_label(None, None, None, address)
