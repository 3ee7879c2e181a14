"""Chooses the next set of changes to try, from the results so far. Changes are numbered, the likeliest first.

A possible cure is a set of changes. It is ruled out once a trial with all of them still shows the fault. Each trial
covers half of the smallest cures that are left, and the last one is the cure alone, so five trials settle 16 changes.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from preflight.checks.diagnosis.changes import Change

Changes = frozenset[int]

HEAD = 16  # so many changes are halved before the others are tried at all
_LARGEST_LISTED = 3  # a larger cure is found by leaving out one change at a time


class Search:
    def __init__(self, changes: Sequence[Change]) -> None:
        self.changes = list(changes)
        self.passed: list[Changes] = []
        self.failed: list[Changes] = []  # with the fault that is being searched for
        self.spoiled: list[Changes] = []  # by something else, which says nothing about that fault
        self.barred: list[Changes] = []  # known to be of no use, so never part of a trial again
        self.contradicted = False  # some changes passed, and failed together with others

    def numbers_of(self, changes: Sequence[Change]) -> Changes:
        """Any that is new gets the next number."""
        self.changes += [change for change in changes if change not in self.changes]
        return frozenset(map(self.changes.index, changes))

    def record_pass(self, trial: Changes) -> None:
        if any(trial <= failed for failed in self.failed):
            self.contradicted = True
            self.failed = [failed for failed in self.failed if failed < trial]
        self.passed.append(trial)

    def record_failure(self, trial: Changes) -> None:
        self.contradicted |= any(passed <= trial for passed in self.passed)
        self.passed = [passed for passed in self.passed if not passed <= trial]
        self.failed.append(trial)

    def bar(self, changes: Changes) -> None:
        self.passed = [passed for passed in self.passed if not changes <= passed]
        self.spoiled = [spoiled for spoiled in self.spoiled if not changes <= spoiled]
        self.barred.append(changes)

    def is_smallest(self, trial: Changes) -> bool:
        """Whether no part of it could be a cure."""
        return len(trial) == 1 or not any(self._is_open(trial - {each}, trial) for each in trial)

    def is_allowed(self, trial: Changes) -> bool:
        names = [name for each in trial for name in self.changes[each].names]
        return len(names) == len(set(names)) and not any(barred <= trial for barred in self.barred)

    def is_usable(self, cure: Changes) -> bool:
        return cure not in self.spoiled and self.is_allowed(cure)

    def fits(self, trial: Changes) -> bool:
        return self.is_allowed(trial) and self._risk(trial) <= 0.5

    def safest_first(self, cures: Iterable[Changes]) -> list[Changes]:
        """In the order of rank alone, a harmful change that ranks high would spoil every trial."""
        return sorted(cures, key=self._risk)

    def suspects(self) -> list[int]:
        """The changes that may still be a cure by themselves."""
        pool = self._smallest_pass()
        return [each for each in sorted(pool or range(len(self.changes))) if self._is_open(frozenset([each]), pool)]

    def next_trial(self) -> Changes | None:
        if pool := self._smallest_pass():
            cures = self._cures_within(pool)
            return self._half(cures, pool) if cures else pool
        singles = [frozenset([each]) for each in self._ordered() if self._is_open(frozenset([each]), None)]
        everything = frozenset(range(len(self.changes)))
        if head := [single for single in singles if min(single) < HEAD]:
            return self._half(head, everything)
        if singles:
            return self._padded(self._gather(singles) or singles[0], everything)
        tried = (*self.failed, *self.spoiled)
        return next((trial for trial in self._last_resorts() if len(trial) > 1 and trial not in tried), None)

    def _ordered(self) -> list[int]:
        """A search that passes and fails by turns needs an extra start. The least likely change gets that path."""
        order = list(range(len(self.changes)))
        if (count := min(len(order), HEAD)) >= HEAD - 3:
            order.insert((count + 1) // 4 + 1, order.pop(count - 1))
        return order

    def _smallest_pass(self) -> Changes | None:
        return min(self.passed, key=len, default=None)

    def _is_open(self, cure: Changes, pool: Changes | None) -> bool:
        """A spoiled trial that is part of a passing one holds no harmful change. It was only not enough."""
        too_little = (*self.failed, *(spoiled for spoiled in self.spoiled if pool and spoiled < pool))
        return self.is_usable(cure) and not any(cure <= each for each in too_little)

    def _cures_within(self, pool: Changes) -> list[Changes]:
        members = [each for each in self._ordered() if each in pool]
        for size in dict.fromkeys((*range(1, min(len(pool), _LARGEST_LISTED + 1)), len(pool) - 1)):
            cures = [frozenset(cure) for cure in sorted(combinations(members, size), key=lambda cure: cure[::-1])]
            cures = [frozenset([each]) for each in members] if size == 1 else cures
            if cures := [cure for cure in cures if cure and self._is_open(cure, pool)]:
                return cures
        return []

    def _half(self, cures: Sequence[Changes], pool: Changes) -> Changes:
        """The larger half until a trial passes, which leaves a start to see the fault come back."""
        trial = self._gather(cures, most=(len(cures) + (not self.passed)) // 2) or cures[0]
        return self._padded(trial, pool) if len(cures[0]) == 1 < len(trial) else trial

    def _gather(self, cures: Sequence[Changes], most: int | None = None, start: Changes = frozenset()) -> Changes:
        """As many of these as go together, up to `most`."""
        trial = start
        for cure in self.safest_first(cures):
            wider = trial | cure
            fits = wider != trial and self.fits(wider)
            if fits and (most is None or sum(each <= wider for each in cures) <= most):
                trial = wider
        return trial

    def _padded(self, trial: Changes, pool: Changes) -> Changes:
        """Adds changes that are no cure alone. That costs no start, and shows if one of them is half of a pair."""
        if self.spoiled:
            return trial
        tried = sorted(pool & frozenset().union(*self.failed))
        padded = self._gather(_singles(tried), start=trial)
        return trial if padded in self.passed else padded

    def _last_resorts(self) -> Iterator[Changes]:
        """All changes at once. Then each kind by itself, in case a change brings a fault that looks like the first."""
        numbers = range(len(self.changes))
        covered: Changes = frozenset()
        for each in numbers:  # alternatives, such as two backends, take a turn each
            if each not in covered:
                widest = self._gather(_singles(sorted(numbers, key=covered.__contains__)))
                covered |= widest | {each}
                if not any(widest <= failed for failed in self.failed):
                    yield widest
        yield self._gather(_singles(each for each in numbers if not self.changes[each].add))
        yield self._gather(_singles(each for each in numbers if self.changes[each].add))
        if self.spoiled:  # what looked like harm may have been a second fault, which another change cures
            trial: Changes = frozenset()
            for each in numbers:
                trial |= {each} if self.is_allowed(trial | {each}) else set()
            yield trial

    def _risk(self, trial: Changes) -> float:
        """About how many harmful changes it has: its share of those that may have spoiled each earlier trial."""
        if not self.spoiled:
            return 0
        harmless = frozenset().union(*self.failed, *self.passed)
        pool = self._smallest_pass() or frozenset()
        blamed = dict.fromkeys(spoiled - harmless or spoiled for spoiled in self.spoiled if not spoiled < pool)
        return sum(len(trial & each) / len(each) for each in blamed if not any(other < each for other in blamed))


def _singles(numbers: Iterable[int]) -> list[Changes]:
    return [frozenset([each]) for each in numbers]
