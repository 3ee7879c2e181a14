"""All the checks of the inventory. A run checks every GPU, not only those that its engine uses."""

from collections.abc import Iterator, Sequence

from preflight.checks.host import gpu_health, pcie
from preflight.checks.host.naming import for_each_gpu
from preflight.checks.host.order import check_order, match_order
from preflight.checks.host.p2p import check_p2p
from preflight.checks.host.system import check_made_up
from preflight.checks.host.xids import check_past_xids
from preflight.core.config.order import Order, OrderLine
from preflight.core.facts.host import Gpu, Host
from preflight.core.findings import Finding


def check_inventory(host: Host, order: Order | None, tested: Sequence[Gpu], *, own_engine: bool) -> list[Finding]:
    """`tested` are the GPUs that the engine will use. `own_engine` is False if a server is already running (--url)."""
    lines = match_order(host, order)

    def check(gpu: Gpu) -> Iterator[Finding]:
        line = lines.get(gpu.uuid) or OrderLine(count=1)
        yield from gpu_health.check_health(gpu)
        yield from gpu_health.check_mig(gpu, tested=gpu in tested)
        yield from gpu_health.check_processes(gpu, matters=own_engine and (gpu in tested or not tested))
        if not line.power_limit:
            yield from gpu_health.check_power_limit(gpu)
        yield from pcie.check_limits(gpu, line.link, virtual=host.system.virtual)
        if own_engine and gpu not in tested:
            yield from pcie.check_idle(gpu, line.link)

    return [
        *check_made_up(host),
        *(check_order(host, order) if order else ()),
        *gpu_health.check_missing(host),
        *for_each_gpu(host.gpus, check),
        *check_past_xids(host),
        *check_p2p(host),
    ]
