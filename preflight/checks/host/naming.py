"""Says of several cards at once what holds for each of them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from preflight.core.facts.host import Gpu
from preflight.core.findings import Finding, Status
from preflight.core.util.text import joined

_MAX_LABELS = 2


def named(gpus: Sequence[Gpu]) -> str:
    if len(gpus) > _MAX_LABELS:
        return numbered(gpus)
    return " and ".join(gpu.label() for gpu in gpus)


def numbered(gpus: Sequence[Gpu]) -> str:
    return f"GPU{'s' if len(gpus) > 1 else ''} {', '.join(str(gpu.index) for gpu in gpus)}"


def gpu_summary(gpus: Iterable[Gpu]) -> str:
    counts = Counter(f"{gpu.name} ({gpu.arch})" for gpu in gpus)
    return " and ".join(f"{count} x {kind}" for kind, count in counts.items()) or "no GPU"


def for_each_gpu(gpus: Iterable[Gpu], check: Callable[[Gpu], Iterable[Finding]]) -> list[Finding]:
    """`check` words its findings without the card. Equal ones become one, which begins with the cards' names."""
    cards: dict[Finding, list[Gpu]] = {}
    for gpu in gpus:
        for found in check(gpu):
            cards.setdefault(found, []).append(gpu)
    return [_about(found, its) for found, its in cards.items()]


def _about(found: Finding, gpus: Sequence[Gpu]) -> Finding:
    """Whoever mends a failure needs each card's serial and slot, however many there are."""
    who = joined([gpu.label() for gpu in gpus]) if found.status is Status.FAIL else named(gpus)
    return found.model_copy(update={"message": f"{who}: {found.message}"})
