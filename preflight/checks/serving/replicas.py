"""Joins the findings of an engine's replicas, and holds each one's speed against the median."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean, median_high

from preflight.core.facts.host import Gpu
from preflight.core.facts.probes import highest_level
from preflight.core.facts.replicas import Replica
from preflight.core.findings import Finding, Status, Verdict, verdict_of
from preflight.core.report import Facts
from preflight.core.util.text import counted
from preflight.knowledge.catalogue import finding

FAILS_BELOW, WARNS_BELOW = 0.85, 0.92  # of the median
_STEADY_SOAK_S = 60  # the last third of a shorter one is too few requests to compare
_JITTER_S = 0.25  # a replica that ends this much before or after the median may only have been scheduled so
_QUIET = (Status.PASS, Status.INFO, Status.SKIPPED)


@dataclass(frozen=True)
class Tested:
    number: int
    gpus: tuple[Gpu, ...]
    folder: str
    findings: tuple[Finding, ...]
    facts: Facts
    whole: bool  # every required check was reached

    @property
    def label(self) -> str:
        return f"replica {self.number} on {' and '.join(gpu.label() for gpu in self.gpus)}"

    @property
    def kind(self) -> tuple[str, ...]:
        """A Max-Q card is slower than a Server Edition by design."""
        return tuple(sorted(gpu.name for gpu in self.gpus))


@dataclass(frozen=True)
class _Rate:
    tokens_per_s: float
    seconds: float
    where: str


_Measure = Callable[[Tested], _Rate | None]  # None if the replica did not get so far, or its figures do not hold


def _at_peak(replica: Tested) -> _Rate | None:
    level = highest_level(replica.facts.load or ())
    if not (replica.whole and level and level.valid):
        return None
    return _Rate(level.output_tokens_per_s, level.duration_s, f"at concurrency {level.concurrency}")


def _late_in_soak(replica: Tested) -> _Rate | None:
    """A card may keep up until the chassis is warm."""
    soak = replica.facts.soak
    if not (replica.whole and soak and soak.drift_percent is not None and soak.duration_s >= soak.planned_s):
        return None
    if soak.planned_s < _STEADY_SOAK_S or soak.failed or soak.client.saturated:
        return None
    rate = fmean(window.output_tokens_per_s for window in soak.last_third)
    return _Rate(rate, soak.planned_s / 3, "in the soak's last third")


def merge_findings(tested: Sequence[Tested], count: int) -> list[Finding]:
    """What replicas have in common is said once. A fault that only some have names their cards."""
    groups: dict[object, list[tuple[Tested, Finding]]] = {}
    for replica in tested:
        seen: Counter[object] = Counter()
        for found in replica.findings:
            kind = (found.rule, found.status, found.required, found.component)
            seen[kind] += 1
            groups.setdefault((kind, seen[kind] if found.status in _QUIET else found.message), []).append(
                (replica, found)
            )
    return [_merged(group, count) for group in groups.values()]


def _merged(group: list[tuple[Tested, Finding]], count: int) -> Finding:
    first, found = group[0]
    replicas = list({replica.number: replica for replica, _ in group}.values())
    if len(replicas) == count > 1 and all(other.message == found.message for _, other in group):
        who = f"all {count} replicas"
    elif found.status in _QUIET:
        who = f"replica {first.number}" + (f" (and {len(replicas) - 1} more alike)" if len(replicas) > 1 else "")
    else:
        who = "; ".join(replica.label for replica in replicas)
    evidence = tuple(item.model_copy(update={"source": f"{first.folder}/{item.source}"}) for item in found.evidence)
    return found.model_copy(update={"message": f"{who}: {found.message}", "evidence": evidence})


def describe_replicas(
    tested: Sequence[Tested], judged: Callable[[Sequence[Finding]], Sequence[Finding]]
) -> tuple[Replica, ...]:
    """`judged` applies the run's waivers and --strict."""

    def verdict(replica: Tested) -> Verdict:
        own = verdict_of(judged([*replica.findings, *_check_speed(replica, tested)]))
        return Verdict.INCOMPLETE if own is Verdict.ACCEPTED and not replica.whole else own

    return tuple(
        Replica(
            number=replica.number,
            gpus=tuple(gpu.uuid for gpu in replica.gpus),
            folder=replica.folder,
            verdict=verdict(replica),
            start_s=replica.facts.engine.start_s if replica.facts.engine else None,
            load=replica.facts.load or (),
            share_of_median=None if (share := _share(replica, tested, _at_peak)) is None else round(share, 3),
        )
        for replica in tested
    )


def check_replicas(tested: Sequence[Tested]) -> list[Finding]:
    found = [each for replica in tested for each in _check_speed(replica, tested)]
    if cut_short := [replica.label for replica in tested if not replica.whole]:
        message = f"not every test ran on {'; '.join(cut_short)}"
        return [*found, finding("not-run", Status.UNKNOWN, message, required=True)]
    shares = [share for replica in tested if (share := _share(replica, tested, _at_peak)) is not None]
    if shares and not found:
        message = f"the replicas reach {min(shares):.0%} to {max(shares):.0%} of the median output rate"
        found.append(finding("replica-speed", Status.PASS, message, required=True))
    cards = sum(len(replica.gpus) for replica in tested)
    message = f"{counted(len(tested), 'replica')} ran at once, on {counted(cards, 'card')}"
    return [*found, finding("replicas", Status.PASS, message, required=True)]


def _share(replica: Tested, tested: Sequence[Tested], measure: _Measure) -> float | None:
    """Of an even number, the median is the faster of the middle two, so that one slow card of two cannot hide."""
    own = measure(replica)
    rates = [rate.tokens_per_s for other in tested if other.kind == replica.kind and (rate := measure(other))]
    return own.tokens_per_s / median if own and len(rates) > 1 and (median := median_high(rates)) else None


def _check_speed(replica: Tested, tested: Sequence[Tested]) -> Iterator[Finding]:
    if sum(other.kind == replica.kind for other in tested) == 1:
        yield finding("replica-speed", Status.INFO, f"{replica.label} has no other of its kind to be held against")
    elif replica.whole and not _at_peak(replica):
        message = f"{replica.label} was not held against the others: its figures are invalid"
        yield finding("replica-speed", Status.UNKNOWN, message, required=True, fix="mend that, and run again")
    for measure in (_at_peak, _late_in_soak):
        rate, share = measure(replica), _share(replica, tested, measure)
        if rate and share is not None:
            yield from _check_share(replica, rate, share)


def _check_share(replica: Tested, rate: _Rate, share: float) -> Iterator[Finding]:
    message = f"{replica.label} gives {rate.tokens_per_s:,.1f} output tokens/s {rate.where}"
    message += f", which is {share:.0%} of the median"
    if not FAILS_BELOW <= share <= 1 / FAILS_BELOW and abs(1 - share) * rate.seconds < _JITTER_S:
        message += f", but a load of {rate.seconds:.2f} s is too short to tell"
        yield finding("replica-speed", Status.UNKNOWN, message, required=True, fix="give `tests.load` more requests")
    elif share < WARNS_BELOW:
        status = Status.FAIL if share < FAILS_BELOW else Status.WARN
        expected = f"at least {WARNS_BELOW:.0%}" + (f" of {rate.tokens_per_s / share:,.1f}" if share else "")
        yield finding("replica-speed", status, message, expected=expected)
    elif share > 1 / FAILS_BELOW:
        yield finding("replica-speed", Status.FAIL, f"{message}: most of the replicas are slow, and it is not")
