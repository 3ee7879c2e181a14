"""Names GPUs in messages, and merges the findings that several GPUs share."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from preflight.core.facts.host import Gpu
from preflight.core.findings import Finding, Status
from preflight.core.util.text import joined

_MAX_LABELS = 2


def numbered(gpus: Sequence[Gpu]) -> str:
    return f"GPU{'s' if len(gpus) > 1 else ''} {', '.join(str(gpu.index) for gpu in gpus)}"


def gpu_summary(gpus: Iterable[Gpu]) -> str:
    counts = Counter(f"{gpu.name} ({gpu.arch})" for gpu in gpus)
    return " and ".join(f"{count} x {kind}" for kind, count in counts.items()) or "no GPU"


def for_each_gpu(gpus: Iterable[Gpu], check: Callable[[Gpu], Iterable[Finding]]) -> list[Finding]:
    """Runs `check`, whose messages name no GPU. Equal findings are merged, and begin with their GPUs' names."""
    affected: dict[Finding, list[Gpu]] = {}
    for gpu in gpus:
        for found in check(gpu):
            affected.setdefault(found, []).append(gpu)
    return [_with_names(found, group) for found, group in affected.items()]


def _with_names(found: Finding, gpus: Sequence[Gpu]) -> Finding:
    """A failure gives every GPU's serial and slot, for the repair. Other findings give only indices for many GPUs."""
    in_full = found.status is Status.FAIL or len(gpus) <= _MAX_LABELS
    who = joined([gpu.label() for gpu in gpus]) if in_full else numbered(gpus)
    return found.model_copy(update={"message": f"{who}: {found.message}"})
