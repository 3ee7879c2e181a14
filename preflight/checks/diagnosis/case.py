"""What is known of one fault while its cure is searched for."""

from dataclasses import dataclass, field
from itertools import pairwise

from preflight.checks.diagnosis import luck
from preflight.checks.diagnosis.changes import Change
from preflight.checks.diagnosis.faults import Fault, rounds_needed
from preflight.checks.diagnosis.search import Changes, Search
from preflight.core.facts.remedy import Trial


@dataclass
class Case:
    """A second fault may show only once `base` has cured the first."""

    fault: Fault
    base: tuple[Change, ...]
    search: Search
    first: Trial  # that showed the fault
    results: list[tuple[Changes, Trial]] = field(default_factory=list)  # the later ones that passed or showed it
    every_test: bool = False  # the failing tests alone have been seen to miss the fault
    pass_rounds: dict[Changes, int] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return "a second fault" if self.base else "the fault"

    @property
    def showings(self) -> list[Trial]:
        return [self.first, *(result for _, result in self.results if result.result == "same fault")]

    @property
    def starts(self) -> list[luck.Start]:
        """Without the passes that a barred change explains, such as one that brings a fallback."""
        starts = (luck.Start(trial, result.result == "same fault") for trial, result in self.results)
        return [each for each in starts if each.failed or self.search.is_allowed(each.trial)]

    @property
    def came_back(self) -> bool:
        """Whether the fault showed after a pass. If not, it may have ended by itself, as when a cache has filled."""
        return (False, True) in pairwise(each.failed for each in self.starts)

    @property
    def frequency(self) -> str:
        return f"it showed in {len(self.showings)} of {len(self.results) + 1} runs"

    def rounds(self, *, final: bool) -> int:
        return rounds_needed(self.showings, final=final) if self.fault.is_repeatable else 1

    def may_be_luck(self, cure: Changes) -> bool:
        return not self.fault.is_certain and luck.may_be_luck(cure, self.starts, len(self.search.changes))

    def changes(self, trial: Changes) -> tuple[Change, ...]:
        return (*self.base, *(self.search.changes[each] for each in sorted(trial)))

    def text(self, trial: Changes) -> str:
        return "; ".join(change.text for change in self.changes(trial))
