"""PCIe links. An idle card slows its link to save power, so at idle only the limits are judged."""

from collections.abc import Iterator, Mapping

from preflight.checks.host.order import differs, falls_short, is_known, unread
from preflight.core.facts.host import Gpu, Link
from preflight.core.facts.telemetry import GpuTelemetry
from preflight.core.findings import Finding, Status
from preflight.knowledge.catalogue import finding

_ENOUGH_SAMPLES = 2  # a single one may have caught the link as it woke
_UNDER_LOAD = "`preflight run --all-gpus` judges every link under load"


def check_limits(gpu: Gpu, ordered: Link | None, *, virtual: bool | None) -> Iterator[Finding]:
    """What the order states is the order's to judge."""
    limit, own, ordered = gpu.link_limit, gpu.card_link_limit, ordered or Link()
    message = f"the slot allows {limit}, and the card could do {own}"
    if not ordered.width and falls_short(limit, Link(width=own.width)):
        yield finding("pcie-link", Status.WARN, message)
    elif not ordered.generation and falls_short(limit, Link(generation=own.generation)):
        yield finding("pcie-link", Status.INFO, message)
    if not virtual:  # a hypervisor invents its ports' figures
        yield from _uplink(gpu, {port.bus_id: port.link_limit for port in gpu.ports or ()}, limit, "allows")


def check_idle(gpu: Gpu, ordered: Link | None) -> Iterator[Finding]:
    """For a card that gets no load."""
    if gpu.integrated:
        yield finding("pcie-link", Status.SKIPPED, "the GPU is part of the processor, and has no link to judge")
        return
    if ordered and not _reaches(gpu.link_limit, ordered):
        return  # the order's check has said so
    wanted = ordered or gpu.link_limit
    narrow = f"the link is x{gpu.link.width} now, which may be to save power or from a bad contact"
    if falls_short(gpu.link, Link(width=wanted.width)):
        if ordered:
            yield unread("link", narrow, ordered, _UNDER_LOAD)
        else:
            yield finding("pcie-link", Status.UNKNOWN, narrow, expected=str(wanted), fix=_UNDER_LOAD)
    elif ordered and not _reaches(gpu.link, ordered):
        yield finding(
            "pcie-link", Status.UNKNOWN, f"the link was not seen at {ordered}, having no load", fix=_UNDER_LOAD
        )
    else:
        yield finding("pcie-link", Status.INFO, "the link is judged only under load, and there was none")


def check_loaded(gpu: Gpu, seen: GpuTelemetry, ordered: Link | None, *, virtual: bool | None) -> Iterator[Finding]:
    if gpu.integrated:
        yield from check_idle(gpu, ordered)
        return
    limit, busy = gpu.link_limit, seen.busy_samples >= _ENOUGH_SAMPLES
    wanted = Link(
        generation=(ordered and ordered.generation) or limit.generation,
        width=(ordered and ordered.width) or limit.width,
    )
    if ordered and not _reaches(limit, ordered):
        ordered, wanted = None, limit  # the order's check has said so
    if wanted.generation and wanted.width and _reaches(seen.link, wanted):
        yield finding("pcie-link", Status.PASS, f"the link ran at {seen.link}{' under load' if busy else ''}")
    elif busy and falls_short(seen.link, wanted):
        message = f"under load the link ran at {seen.link}"
        if ordered and falls_short(seen.link, ordered):
            yield differs("link", message, ordered, "reseat the card and its riser, and look at the slot in the BIOS")
        else:
            status = Status.FAIL if virtual is False and _lost_lanes(gpu, seen.link, wanted) else Status.WARN
            yield finding("pcie-link", status, f"{message}, though card and slot allow {limit}")
    else:
        yield _not_judged(seen, ordered, busy=busy)
    if busy and not virtual and not any(falls_short(port.link_limit, limit) for port in (gpu.ports or ())[1:]):
        yield from _uplink(gpu, seen.port_links, seen.link, "ran under load at")


def _reaches(link: Link, wanted: Link) -> bool:
    return is_known(link, wanted) and not falls_short(link, wanted)


def _lost_lanes(gpu: Gpu, link: Link, wanted: Link) -> bool:
    """The port must offer them too, or the slot may just be a narrow one."""
    widths = (wanted.width, gpu.ports[0].link_limit.width if gpu.ports else None)
    return all(falls_short(link, Link(width=width)) for width in widths)


def _not_judged(seen: GpuTelemetry, ordered: Link | None, *, busy: bool) -> Finding:
    why = "the driver does not give the link's figures"
    fix = "read LnkSta with `lspci -vv` during a load"
    if not busy:
        why, fix = (
            "the card was not seen busy for long enough to judge its link",
            "run a longer load, as with --soak 1m",
        )
    if ordered and not _reaches(seen.link, ordered):
        return unread("link", why, ordered, fix)
    return finding("pcie-link", Status.UNKNOWN, why, fix=fix)


def _uplink(gpu: Gpu, links: Mapping[str, Link], own: Link, verb: str) -> Iterator[Finding]:
    """The first port is the far end of the card's own link."""
    slow = [port.bus_id for port in (gpu.ports or ())[1:] if falls_short(links.get(port.bus_id, Link()), own)]
    if slow:
        message = f"on the way to the CPU, port {slow[0]} {verb} {links[slow[0]]}, less than the card's {own}"
        yield finding(
            "pcie-link", Status.WARN, message, fix="look at the switch's uplink: its cable, slot and settings"
        )
