"""All that follows from the inventory. A run judges every card, not only those that its engine gets."""

from collections.abc import Iterator, Sequence

from preflight.checks.host import gpu_health as cards
from preflight.checks.host import pcie as links
from preflight.checks.host.naming import for_each_gpu
from preflight.checks.host.order import assign, check_order
from preflight.checks.host.p2p import check_peering
from preflight.checks.host.system import check_made_up
from preflight.checks.host.xids import check_past_xids
from preflight.core.config.order import Order, OrderLine
from preflight.core.facts.host import Gpu, Host
from preflight.core.findings import Finding


def check_inventory(host: Host, order: Order | None, tested: Sequence[Gpu], *, own_engine: bool) -> list[Finding]:
    """`tested` are the cards that an engine is about to get. Without `own_engine` a server is already on some."""
    lines = assign(host, order)

    def check(gpu: Gpu) -> Iterator[Finding]:
        line = lines.get(gpu.uuid) or OrderLine(count=1)
        yield from cards.check_health(gpu)
        yield from cards.check_mig(gpu, tested=gpu in tested)
        yield from cards.check_processes(gpu, matters=own_engine and (gpu in tested or not tested))
        if not line.power_limit:
            yield from cards.check_power_limit(gpu)
        yield from links.check_limits(gpu, line.link, virtual=host.system.virtual)
        if own_engine and gpu not in tested:
            yield from links.check_idle(gpu, line.link)

    return [
        *check_made_up(host),
        *(check_order(host, order) if order else ()),
        *cards.check_missing(host),
        *for_each_gpu(host.gpus, check),
        *check_past_xids(host),
        *check_peering(host),
    ]
