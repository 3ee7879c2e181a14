"""The settings that affect P2P: ACS, the IOMMU and BAR1. They only warn, because the all-reduce is the test."""

from collections.abc import Iterator, Sequence

from preflight.checks.host.naming import for_each_gpu, numbered
from preflight.core.facts.host import Gpu, Host, Pair
from preflight.core.findings import Finding, Status
from preflight.core.util.grouping import group_by
from preflight.core.util.text import byte_size, counted, first_few, joined
from preflight.knowledge.catalogue import finding

_MAX_PORTS = 4


def check_p2p(host: Host) -> list[Finding]:
    gpus = [gpu for gpu in host.gpus if not gpu.integrated]
    if len(gpus) < 2:
        return []
    return [_check_acs(host, gpus), _check_iommu(host, gpus), _check_claims(host, gpus), *for_each_gpu(gpus, _bar1)]


def explain(host: Host, gpus: Sequence[Gpu]) -> str:
    """The likely cause of a failed all-reduce between these GPUs."""
    facts = f"{_iommu(gpus)}; {_acs(gpus)}; {_claims(pairs_among(host, gpus))}"
    if host.system.virtual:
        advice = "This is a virtual machine, so the IOMMU and ACS that count are the hypervisor's"
    elif _translated(gpus) or _redirected(gpus):
        cures = {"booting with iommu=pt": _translated(gpus), "turning ACS off in the BIOS": _redirected(gpus)}
        advice = f"That can break P2P whatever the driver claims, so try {joined([k for k, v in cures.items() if v])}"
    elif _acs_unread(gpus) or any(gpu.iommu is None for gpu in gpus):
        advice = "What could not be read may be the cause: run `preflight host` as root"
    else:
        advice = "So neither the IOMMU nor ACS explains it"
    return f"{facts[0].upper()}{facts[1:]}. {advice}."


def _check_acs(host: Host, gpus: Sequence[Gpu]) -> Finding:
    if host.system.virtual:
        return finding("acs", Status.SKIPPED, "this is a virtual machine, whose hypervisor needs ACS and hides it")
    if _redirected(gpus):
        return finding("acs", Status.WARN, f"{_acs(gpus)}; it sends traffic between GPUs through the CPU")
    if _acs_unread(gpus):
        return finding("acs", Status.UNKNOWN, _acs(gpus), fix="run as root")
    return finding("acs", Status.PASS, _acs(gpus))


def _check_iommu(host: Host, gpus: Sequence[Gpu]) -> Finding:
    if host.system.virtual:
        return finding("iommu", Status.SKIPPED, "this is a virtual machine, whose hypervisor sets the IOMMU")
    if translated := {gpu.index for gpu in _translated(gpus)}:
        unused = all(pair.p2p not in ("ok", None) for pair in pairs_among(host, gpus) if translated & set(pair.gpus))
        return finding("iommu", Status.INFO if unused and host.pairs else Status.WARN, _iommu(gpus))
    if any(gpu.iommu is None for gpu in gpus):
        return finding("iommu", Status.UNKNOWN, _iommu(gpus), fix="look for the default domain type in `dmesg`")
    return finding("iommu", Status.PASS, _iommu(gpus))


def _check_claims(host: Host, gpus: Sequence[Gpu]) -> Finding:
    pairs = pairs_among(host, gpus)
    if all(pair.p2p is None for pair in pairs):
        return finding("p2p", Status.UNKNOWN, _claims(pairs))
    return finding("p2p", Status.INFO, f"{_claims(pairs)}; only a run's all-reduce tests it")


def _bar1(gpu: Gpu) -> Iterator[Finding]:
    if gpu.bar1_bytes is None:
        yield finding("bar1", Status.UNKNOWN, "the size of BAR1 cannot be read", fix="read it with `lspci -v`")
    elif gpu.memory_bytes and gpu.bar1_bytes < gpu.memory_bytes:
        sizes = f"{byte_size(gpu.bar1_bytes)} of {byte_size(gpu.memory_bytes)}"
        yield finding("bar1", Status.WARN, f"BAR1 lets other devices reach only {sizes} at a time")


def _iommu(gpus: Sequence[Gpu]) -> str:
    states = group_by(gpus, lambda gpu: gpu.iommu)
    words = {None: "could not be read", "off": "is off", "identity": "is in passthrough"}
    parts = [f"{words.get(kind, f'translates ({kind})')} for {numbered(group)}" for kind, group in states.items()]
    return f"the IOMMU {joined(parts)}"


def _acs(gpus: Sequence[Gpu]) -> str:
    parts = []
    if redirected := _redirected(gpus):
        ports = sorted({port.bus_id for gpu in redirected for port in gpu.ports or () if port.acs_redirect})
        who = redirected[0].label() if len(redirected) == 1 else numbered(redirected)
        parts.append(f"is on above {who}, at {first_few(ports, _MAX_PORTS)}")
    if unread := [gpu for gpu in _acs_unread(gpus) if gpu not in redirected]:
        parts.append(f"could not be read above {numbered(unread)}")
    return f"ACS redirect {joined(parts) or f'is off on every port above {numbered(gpus)}'}"


def _claims(pairs: Sequence[Pair]) -> str:
    if all(pair.p2p is None for pair in pairs):
        return "the driver does not say whether the GPUs have P2P"
    claimed = sum(pair.p2p == "ok" for pair in pairs)
    reasons = sorted({pair.p2p or "unknown" for pair in pairs} - {"ok"})
    others = f" ({'the rest: ' if claimed else ''}{', '.join(reasons)})" if reasons else ""
    return f"the driver claims P2P for {claimed} of {counted(len(pairs), 'pair')}{others}"


def pairs_among(host: Host, gpus: Sequence[Gpu]) -> list[Pair]:
    return [pair for pair in host.pairs if set(pair.gpus) <= {gpu.index for gpu in gpus}]


def _translated(gpus: Sequence[Gpu]) -> list[Gpu]:
    return [gpu for gpu in gpus if gpu.iommu not in (None, "off", "identity")]


def _redirected(gpus: Sequence[Gpu]) -> list[Gpu]:
    return [gpu for gpu in gpus if any(port.acs_redirect for port in gpu.ports or ())]


def _acs_unread(gpus: Sequence[Gpu]) -> list[Gpu]:
    return [gpu for gpu in gpus if not gpu.ports or any(port.acs_redirect is None for port in gpu.ports)]
