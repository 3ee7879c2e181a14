"""Throughput and latency at each level of the load."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from preflight.checks.compare import confidence
from preflight.checks.compare.rows import Effect, Part, figure, figure_row, percent_change, signed, unjudged_row
from preflight.core.facts.compare import Judgement, Row, Section
from preflight.core.facts.probes import LoadLevel, Workload, highest_level
from preflight.core.findings import Status
from preflight.core.runs import RunReport

_MORE_REQUESTS = "run both with more tests.load.requests, on a machine that does nothing else"
_LIKE_LENGTH_PERCENT = 25  # by which replies that end with the model's turn may differ between two runs
_GRAVE_PERCENT = 20  # of throughput; a spread that can hide such a loss proves nothing


@dataclass(frozen=True)
class _Figure:
    name: str
    unit: str
    estimate: Callable[[LoadLevel], confidence.Estimate | None]
    more_is_better: bool = False


_THROUGHPUT = _Figure("throughput", "output tokens/s", confidence.throughput, more_is_better=True)
_FIGURES = (
    _THROUGHPUT,
    _Figure("TTFT", "ms, mean", confidence.first_token),
    _Figure("TPOT", "ms, mean", confidence.per_token),
)


@dataclass(frozen=True)
class _Change:
    kind: _Figure
    where: str
    old: confidence.Estimate
    new: confidence.Estimate
    tolerance: float

    @property
    def percent(self) -> float:
        return percent_change(self.old.value, self.new.value)

    @property
    def loss(self) -> float:
        return -self.percent if self.kind.more_is_better else self.percent

    @property
    def spread(self) -> float | None:
        return confidence.spread_percent(self.old, self.new)

    @property
    def judgement(self) -> Judgement:
        if abs(self.percent) <= self.tolerance:
            return "same"
        if abs(self.new.value - self.old.value) <= self.old.jitter:
            return "noise"
        if self.spread is None:
            return "incomparable"
        return "noise" if abs(self.percent) <= self.spread else "worse" if self.loss > 0 else "better"

    @property
    def is_untold(self) -> bool:
        """A loss that can be neither counted nor dismissed."""
        if self.judgement == "noise" and self.kind is _THROUGHPUT:
            return self.loss >= _GRAVE_PERCENT and self.old.value - self.new.value > self.old.jitter
        return self.judgement == "incomparable" and self.loss > 0

    @property
    def remark(self) -> str:
        if self.spread is None:
            return "one request, so no spread"
        return f"spread {self.spread:,.{0 if self.spread >= 10 else 1}f}%"

    def row(self) -> Row:
        name, values = f"{self.kind.name} {self.where} ({self.kind.unit})", (self.old.value, self.new.value)
        return figure_row(name, figure(values[0]), figure(values[1]), self.percent, self.judgement, self.remark)

    def __str__(self) -> str:
        figures = f"from {figure(self.old.value)} to {figure(self.new.value)} {self.kind.unit.partition(',')[0]}"
        return f"{self.kind.name} {self.where} went {figures}: {signed(self.percent)} ({self.remark})"


def compare_speed(old: RunReport, new: RunReport, tolerance: float, unlike: str | None) -> Part:
    """`unlike` says how the hardware differs, if it does."""
    whole = _unmeasured(old, new) or unlike or _unlike_pace(old, new)
    rows, changes, doubts = [], [], [whole] if whole else []
    for where, before, after in _levels(old, new):
        if whole or (before is None and after is not None):
            rows.append(_apart(where, before, after))
        elif why := _unfit(before, after):
            doubts.append(f"{where} {why}")
            rows.append(_apart(where, before, after))
        elif before and after:
            found = list(_changes(where, before, after, tolerance))
            changes += found
            rows += [*(change.row() for change in found), *_tails(where, before, after, tolerance)]
    doubts += [str(change) for change in changes if change.is_untold][:1]
    if not changes and not doubts:
        doubts.append("the runs share no level of the load")
    note = f"Not compared: {'; '.join(doubts)}." if doubts else None
    effects = [effect for kind in _FIGURES if (effect := _effect([each for each in changes if each.kind is kind]))]
    why_not = [("speed", f"the speeds cannot be compared: {'; '.join(doubts)}")] if doubts else []
    return Part(Section(title="Speed", rows=tuple(rows), note=note), effects, why_not)


def was_quick(run: RunReport) -> bool:
    return any(found.rule == "quick" for found in run.findings)


def _unmeasured(old: RunReport, new: RunReport) -> str | None:
    sides = [side for side, run in (("new", new), ("old", old)) if not _loads(run)]
    return f"the {sides[0]} run did not get as far as the load" if sides else None


def _unlike_pace(old: RunReport, new: RunReport) -> str | None:
    return (
        None if was_quick(old) == was_quick(new) else f"only the {'old' if was_quick(old) else 'new'} run was --quick"
    )


def _loads(run: RunReport) -> dict[str, LoadLevel]:
    """Of each replica only the highest level, where a slow card shows most."""
    levels = {f"at concurrency {level.concurrency}": level for level in run.facts.load or ()}
    for replica in run.facts.replicas or ():
        if level := highest_level(replica.load):
            levels[f"of replica {replica.number} at concurrency {level.concurrency}"] = level
    return levels


def _levels(old: RunReport, new: RunReport) -> Iterator[tuple[str, LoadLevel | None, LoadLevel | None]]:
    before, after = _loads(old), _loads(new)
    return ((where, before.get(where), after.get(where)) for where in before | after)


def _unfit(old: LoadLevel | None, new: LoadLevel | None) -> str | None:
    if old is None or new is None:
        return "the new run measured nothing"
    if sides := [side for side, level in (("new", new), ("old", old)) if not level.valid]:
        return f"the {sides[0]} run's figures are invalid"
    differences = [
        f"{key} {was} against {now}"
        for key in Workload.model_fields
        if (was := getattr(old.workload, key)) != (now := getattr(new.workload, key))
    ]
    was, now = old.mean_output_tokens, new.mean_output_tokens
    if not differences and abs(percent_change(was, now)) > _LIKE_LENGTH_PERCENT:
        differences.append(f"replies of {was:.0f} tokens on average against {now:.0f}")
    return f"the workloads differ ({', '.join(differences)})" if differences else None


def _apart(where: str, old: LoadLevel | None, new: LoadLevel | None) -> Row:
    was, now = (
        None if level is None else figure(level.output_tokens_per_s) if level.valid else "invalid"
        for level in (old, new)
    )
    return Row(name=f"{_THROUGHPUT.name} {where} ({_THROUGHPUT.unit})", old=was, new=now, judgement="incomparable")


def _changes(where: str, old: LoadLevel, new: LoadLevel, tolerance: float) -> Iterator[_Change]:
    for kind in _FIGURES:
        if (before := kind.estimate(old)) and (after := kind.estimate(new)):
            yield _Change(kind, where, before, after, tolerance)


def _tails(where: str, old: LoadLevel, new: LoadLevel, tolerance: float) -> Iterator[Row]:
    """Shown but not judged: the p99 of a few dozen requests is their slowest one."""
    for name, before, after in (("TTFT", old.ttft_ms, new.ttft_ms), ("ITL", old.itl_ms, new.itl_ms)):
        if before and after and before.p99 > 0:
            yield unjudged_row(f"{name} {where} (ms, p99)", before.p99, after.p99, tolerance)


def _effect(changes: Sequence[_Change]) -> Effect | None:
    """One for a figure, from the level at which it changed most."""
    worse = [change for change in changes if change.judgement == "worse"]
    hidden = [each for each in changes if each.judgement == "noise" and each.loss > 0 and each.kind is _THROUGHPUT]
    better = [change for change in changes if change.judgement == "better"]
    for status, found in ((Status.FAIL, worse), (Status.WARN, hidden), (Status.INFO, better)):
        if found:
            most = max(found, key=lambda change: abs(change.percent))
            component, brief = most.kind.name.lower(), f"{most.kind.name} {signed(most.percent)}"
            if status is Status.WARN:
                message = f"{most}, but the runs vary too much for that to count"
                return Effect(component, status, f"{brief}, within the spread", message, _MORE_REQUESTS)
            return Effect(component, status, brief, "; ".join(map(str, found)))
    return None
