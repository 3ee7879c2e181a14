"""What the fleet table and the handover read from one run."""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean

from preflight.core.facts.host import Gpu
from preflight.core.facts.probes import LoadLevel, highest_level
from preflight.core.findings import Finding, Status, Verdict
from preflight.core.runs import RunReport


def is_plan(run: RunReport) -> bool:
    return run.folder is None


def verdict_in_fleet(run: RunReport) -> Verdict:
    """A plan that passes has still tested nothing."""
    return Verdict.INCOMPLETE if is_plan(run) and run.verdict is Verdict.ACCEPTED else run.verdict


def first_blocker(run: RunReport) -> Finding | None:
    """The first failure, or else the first required check that could not run."""
    blocking = [found for found in run.findings if found.blocks]
    return min(blocking, key=lambda found: found.status is not Status.FAIL, default=None)


def peak_load(run: RunReport) -> LoadLevel | None:
    """The load at the highest concurrency, if its figures are valid. With replicas, the output rate is their mean."""
    loads = [replica.load for replica in run.facts.replicas or ()] or [run.facts.load or ()]
    tops = list(filter(None, map(highest_level, loads)))
    if len(tops) < len(loads) or not all(_is_usable(top) and top.concurrency == tops[0].concurrency for top in tops):
        return None
    return tops[0].model_copy(update={"output_tokens_per_s": fmean(top.output_tokens_per_s for top in tops)})


def _is_usable(level: LoadLevel) -> bool:
    return level.valid and not level.failed and not level.client.saturated and level.output_tokens_per_s > 0


def gpu_counts(gpus: Iterable[Gpu]) -> str:
    return " + ".join(f"{count} x {name}" for name, count in sorted(Counter(gpu.name for gpu in gpus).items()))
