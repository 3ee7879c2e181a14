"""Matches each run with the earlier run that it is compared with."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from preflight.core.names import EngineName
from preflight.core.runs import RunReport


class RunKey(NamedTuple):
    """What repeated runs have in common."""

    recipe: str
    engine: EngineName
    entry: int
    machine: str

    def __str__(self) -> str:
        return f"{self.recipe} on {self.engine}" + (f" (entry {self.entry})" if self.entry > 1 else "")


def key_of(run: RunReport) -> RunKey:
    return RunKey(run.recipe, run.engine, run.entry, run.machine)


def latest(runs: Iterable[RunReport]) -> list[RunReport]:
    """The last run of each key."""
    return list({key_of(run): run for run in sorted(runs, key=lambda run: run.started)}.values())


def match_baselines(olds: Sequence[RunReport], keys: Sequence[RunKey]) -> list[RunReport | None]:
    """The old run for each key, or None if there is no single match. `olds` has at most one run for a key."""
    one_recipe_each = len({run.recipe for run in olds}) == len({key.recipe for key in keys}) == 1
    if len(olds) == len(keys) == 1:
        return [olds[0]]
    return [_baseline(olds, key, any_recipe=one_recipe_each) for key in keys]


def _baseline(olds: Sequence[RunReport], key: RunKey, *, any_recipe: bool) -> RunReport | None:
    """The old run of the same machine, or else the only one, as when a fleet is compared with its first server."""
    alike = [
        run
        for run in olds
        if (any_recipe or run.recipe == key.recipe) and run.engine is key.engine and run.entry == key.entry
    ]
    found = [run for run in alike if run.machine == key.machine] or alike
    return found[0] if len(found) == 1 else None
