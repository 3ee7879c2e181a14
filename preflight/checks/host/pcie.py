"""PCIe links. An idle GPU slows its link to save power, so at idle only the limits are checked."""

from collections.abc import Iterator, Mapping

from preflight.checks.host.order import is_known, order_mismatch, order_unverified
from preflight.core.facts.host import Gpu, Link
from preflight.core.facts.telemetry import GpuTelemetry
from preflight.core.findings import Finding, Status
from preflight.knowledge.catalogue import finding

_ENOUGH_SAMPLES = 2  # a single one may have caught the link as it woke
_UNDER_LOAD = "`preflight run --all-gpus` judges every link under load"


def check_limits(gpu: Gpu, ordered: Link | None, *, virtual: bool | None) -> Iterator[Finding]:
    """Compares the slot's limit with the GPU's. A figure that the order states is left to `check_order`."""
    limit, own, ordered = gpu.link_limit, gpu.card_link_limit, ordered or Link()
    message = f"the slot allows {limit}, and the GPU could do {own}"
    if not ordered.width and limit.is_below(Link(width=own.width)):
        yield finding("pcie-link", Status.WARN, message)
    elif not ordered.generation and limit.is_below(Link(generation=own.generation)):
        yield finding("pcie-link", Status.INFO, message)
    if not virtual:  # a hypervisor reports fake figures for its ports
        yield from _uplink(gpu, {port.bus_id: port.link_limit for port in gpu.ports or ()}, limit, "allows")


def check_idle(gpu: Gpu, ordered: Link | None) -> Iterator[Finding]:
    """For a GPU that gets no load."""
    if gpu.integrated:
        yield finding("pcie-link", Status.SKIPPED, "the GPU is part of the processor, and has no link to judge")
        return
    if ordered and not _reaches(gpu.link_limit, ordered):
        return  # `check_order` has reported this
    wanted = ordered or gpu.link_limit
    narrow = f"the link is x{gpu.link.width} now, which may be to save power or from a bad contact"
    if gpu.link.is_below(Link(width=wanted.width)):
        if ordered:
            yield order_unverified("link", narrow, ordered, _UNDER_LOAD)
        else:
            yield finding("pcie-link", Status.UNKNOWN, narrow, expected=str(wanted), fix=_UNDER_LOAD)
    elif ordered and not _reaches(gpu.link, ordered):
        message = f"the link had no load, so it was not seen at {ordered}"
        yield finding("pcie-link", Status.UNKNOWN, message, fix=_UNDER_LOAD)
    else:
        yield finding("pcie-link", Status.INFO, "the link is judged only under load, and there was none")


def check_loaded(gpu: Gpu, stats: GpuTelemetry, ordered: Link | None, *, virtual: bool | None) -> Iterator[Finding]:
    if gpu.integrated:
        yield from check_idle(gpu, ordered)
        return
    limit, busy = gpu.link_limit, stats.busy_samples >= _ENOUGH_SAMPLES
    wanted = Link(
        generation=(ordered and ordered.generation) or limit.generation,
        width=(ordered and ordered.width) or limit.width,
    )
    if ordered and not _reaches(limit, ordered):
        ordered, wanted = None, limit  # `check_order` has reported this
    if wanted.generation and wanted.width and _reaches(stats.link, wanted):
        yield finding("pcie-link", Status.PASS, f"the link ran at {stats.link}{' under load' if busy else ''}")
    elif busy and stats.link.is_below(wanted):
        message = f"under load the link ran at {stats.link}"
        if ordered and stats.link.is_below(ordered):
            yield order_mismatch(
                "link", message, ordered, "reseat the GPU and its riser, and look at the slot in the BIOS"
            )
        else:
            status = Status.FAIL if virtual is False and _lost_lanes(gpu, stats.link, wanted) else Status.WARN
            yield finding("pcie-link", status, f"{message}, though GPU and slot allow {limit}")
    else:
        yield _unchecked(stats, ordered, busy=busy)
    if busy and not virtual and not any(port.link_limit.is_below(limit) for port in (gpu.ports or ())[1:]):
        yield from _uplink(gpu, stats.port_links, stats.link, "ran under load at")


def _reaches(link: Link, wanted: Link) -> bool:
    return is_known(link, wanted) and not link.is_below(wanted)


def _lost_lanes(gpu: Gpu, link: Link, wanted: Link) -> bool:
    """Whether the link is narrower than both `wanted` and the GPU's port. Otherwise the slot may just be narrow."""
    widths = (wanted.width, gpu.ports[0].link_limit.width if gpu.ports else None)
    return all(link.is_below(Link(width=width)) for width in widths)


def _unchecked(stats: GpuTelemetry, ordered: Link | None, *, busy: bool) -> Finding:
    why = "the driver does not give the link's figures"
    fix = "read LnkSta with `lspci -vv` during a load"
    if not busy:
        why = "the GPU was not seen busy for long enough to judge its link"
        fix = "run a longer load, as with --soak 1m"
    if ordered and not _reaches(stats.link, ordered):
        return order_unverified("link", why, ordered, fix)
    return finding("pcie-link", Status.UNKNOWN, why, fix=fix)


def _uplink(gpu: Gpu, links: Mapping[str, Link], own: Link, verb: str) -> Iterator[Finding]:
    """Warns of a slower link above the GPU's own. The first port is skipped: it is the far end of the GPU's link."""
    slow = [port.bus_id for port in (gpu.ports or ())[1:] if links.get(port.bus_id, Link()).is_below(own)]
    if slow:
        message = f"on the way to the CPU, port {slow[0]} {verb} {links[slow[0]]}, less than the GPU's {own}"
        yield finding("pcie-link", Status.WARN, message, fix="check the switch's uplink: its cable, slot and settings")
