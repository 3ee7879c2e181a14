"""Which earlier run a run is held against."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from preflight.core.names import EngineName
from preflight.core.runs import RunReport


class RunKey(NamedTuple):
    """What a run is of, whenever it was made."""

    recipe: str
    engine: EngineName
    entry: int
    machine: str

    def __str__(self) -> str:
        return f"{self.recipe} on {self.engine}" + (f" (entry {self.entry})" if self.entry > 1 else "")


def key_of(run: RunReport) -> RunKey:
    return RunKey(run.recipe, run.engine, run.entry, run.machine)


def latest(runs: Iterable[RunReport]) -> list[RunReport]:
    """The last run of each slot."""
    return list({key_of(run): run for run in sorted(runs, key=lambda run: run.started)}.values())


def match_baselines(olds: Sequence[RunReport], slots: Sequence[RunKey]) -> list[RunReport | None]:
    """For each slot its old run, where that is beyond doubt. `olds` has one run of a slot at most."""
    one_recipe_each = len({run.recipe for run in olds}) == len({slot.recipe for slot in slots}) == 1
    if len(olds) == len(slots) == 1:
        return [olds[0]]
    return [_counterpart(olds, slot, any_recipe=one_recipe_each) for slot in slots]


def _counterpart(olds: Sequence[RunReport], slot: RunKey, *, any_recipe: bool) -> RunReport | None:
    """That of the same machine; or, as for a fleet against its first server, the only one."""
    alike = [
        run
        for run in olds
        if (any_recipe or run.recipe == slot.recipe) and run.engine is slot.engine and run.entry == slot.entry
    ]
    found = [run for run in alike if run.machine == slot.machine] or alike
    return found[0] if len(found) == 1 else None
