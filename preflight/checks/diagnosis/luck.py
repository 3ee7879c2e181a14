"""Tells a cure from luck, and searches for one, where a fault strikes only some starts.

The model: the fault strikes each start at one unknown rate, except a start that has the cure. A failure therefore rules
a cure out, and a pass only makes it likelier.
"""

import math
import random
from collections.abc import Sequence
from itertools import combinations, takewhile
from typing import NamedTuple

from preflight.checks.diagnosis.faults import passes_needed
from preflight.checks.diagnosis.search import Changes, Search

_LUCK = 0.01
_PRIORS = {1: 1.0, 2: 0.25}  # of a cure of each size, against 1 for there being none
_NEGLIGIBLE = 0.02  # the odds of a cure at which the search gives up, once no single change is left
_QUIET_STARTS = 5  # after so many passes in a row, it is time to see whether the fault is still there


class Start(NamedTuple):
    """One after the first, which is left out because it was picked for having failed."""

    trial: Changes
    failed: bool


def may_be_luck(cure: Changes, starts: Sequence[Start], count: int) -> bool:
    """Whether chance alone could make some cure of this size, among `count` changes, look as good."""
    starts = [each for each in starts if not (each.failed and cure <= each.trial)]  # another change may have done that
    without = [each.failed for each in starts if not cure <= each.trial]
    by_cure = 1 if all(without) else _likelihood(without)
    return math.comb(count, len(cure)) * _best_likelihood([each.failed for each in starts]) > _LUCK * by_cure


def needs_control(cure: Changes, starts: Sequence[Start]) -> bool:
    """Evens out the starts with and without it. Their order is shuffled, since a fault may strike by turns."""
    lead = sum(1 if cure <= each.trial else -1 for each in starts)
    return lead > 0 if lead else random.Random(len(starts)).random() < 0.5  # seeded, for a resumed search


def has_ended(starts: Sequence[Start]) -> bool:
    """Whether it has stayed away from too many starts without a change to be striking as often as it did."""
    quiet = _since_failure(starts)
    rate = (1 + sum(each.failed for each in starts)) / (len(starts) - len(quiet) + 3)
    return sum(not each.trial for each in quiet) >= passes_needed(rate, _NEGLIGIBLE)


def next_trial(search: Search, starts: Sequence[Start]) -> tuple[Changes, Changes | None] | None:
    """The trial, which is empty for a control, and the suspect if one stands out. None if there is no cure."""
    odds = _odds(search, starts)
    total = sum(odds.values())
    if total < _NEGLIGIBLE and all(len(cure) > 1 for cure in odds):
        return None
    ranked = sorted(odds, key=lambda cure: -odds[cure])
    if odds[ranked[0]] > max(total / 2, 1):
        return frozenset() if needs_control(ranked[0], starts) else ranked[0], ranked[0]
    if len(_since_failure(starts)) >= _QUIET_STARTS:
        return frozenset(), None
    ranked = search.safest_first(ranked)
    trials = [ranked[0]]
    for cure in ranked:
        if not cure <= trials[-1] and search.fits(trials[-1] | cure) and search.is_usable(trials[-1] | cure):
            trials.append(trials[-1] | cure)
    # Half of all that is possible. While there may well be no cure, that is every change at once.
    half = (total + 1) / 2
    return min(trials, key=lambda trial: abs(sum(odds[cure] for cure in odds if cure <= trial) - half)), None


def _since_failure(starts: Sequence[Start]) -> list[Start]:
    return list(takewhile(lambda each: not each.failed, reversed(starts)))


def _odds(search: Search, starts: Sequence[Start]) -> dict[Changes, float]:
    """Of each cure that is not ruled out, against there being none."""
    count, odds = len(search.changes), {}
    by_chance = _likelihood([each.failed for each in starts])
    for size, prior in _PRIORS.items():
        for cure in map(frozenset, combinations(range(count), size)):
            if search.is_usable(cure) and not any(each.failed and cure <= each.trial for each in starts):
                by_cure = _likelihood([each.failed for each in starts if not cure <= each.trial])
                odds[cure] = prior / math.comb(count, size) * by_cure / by_chance
    return odds


def _likelihood(failed: Sequence[bool]) -> float:
    """The mean over all rates, weighted by Beta(2, 1) for the first start's failure."""
    return 2 / ((len(failed) + 2) * math.comb(len(failed) + 1, sum(failed) + 1))


def _best_likelihood(failed: Sequence[bool]) -> float:
    """At the rate that suits these results best."""
    rate = sum(failed) / len(failed)
    return math.prod(rate if each else 1 - rate for each in failed)
