"""What the runs were made on, and whether their speeds can be held against each other."""

from collections import Counter
from collections.abc import Sequence

from preflight.checks.compare.rows import Values, known_rows
from preflight.core.facts.compare import Section
from preflight.core.facts.host import Gpu
from preflight.core.runs import RunReport

_CARDS, _POWER, _REPLICAS, _MACHINE = "cards", "power limit", "replicas", "machine"
_THIS_MACHINE = ("127.0.0.1", "localhost", "0.0.0.0", "[::1]")


def compare_hardware(old: RunReport, new: RunReport) -> Section:
    return Section(title="Hardware", rows=known_rows(_hardware(old), _hardware(new)))


def unlike_hardware(old: RunReport, new: RunReport) -> str | None:
    """Like cards in another machine will do. Of a processor or a remote server, only the name is known."""
    before, after = _hardware(old), _hardware(new)
    by_name = [] if _cards(old) and _cards(new) else [_MACHINE]
    differences = [
        f"{name}: {before[name]} against {after[name]}"
        for name in (_CARDS, _POWER, _REPLICAS, *by_name)
        if before[name] and after[name] and before[name] != after[name]
    ]
    return f"the hardware differs ({'; '.join(differences)})" if differences else None


def _hardware(run: RunReport) -> Values:
    cards, host = _cards(run), run.facts.host
    limits = sorted({round(card.power_limit_w) for card in cards or () if card.power_limit_w})
    return {
        "driver": host.driver if host else None,
        _CARDS: None if cards is None else _tally(cards),
        _POWER: ", ".join(f"{limit} W" for limit in limits) or None,
        _REPLICAS: None if not cards else str(len(run.facts.replicas or ()) or 1),
        "GPU numbers": ", ".join(str(card.index) for card in cards or ()) or None,
        _MACHINE: _server(run),
    }


def _cards(run: RunReport) -> Sequence[Gpu] | None:
    """A server that was already up may use any of the machine's."""
    if run.facts.gpus is None and run.facts.host and run.facts.engine:
        return run.facts.host.gpus
    return run.facts.gpus


def _tally(cards: Sequence[Gpu]) -> str:
    counts = Counter(f"{card.name} ({card.arch})" for card in cards)
    return ", ".join(f"{count} x {kind}" for kind, count in sorted(counts.items())) or "none"


def _server(run: RunReport) -> str:
    address = run.facts.engine.url.partition("://")[2].partition("/")[0] if run.facts.engine else ""
    name, _, port = address.rpartition(":")
    name = name if name and port.isdecimal() else address
    return run.machine if not name or name in _THIS_MACHINE else f"{name}, asked from {run.machine}"
