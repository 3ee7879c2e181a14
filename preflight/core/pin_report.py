"""The report of `preflight pin`."""

from preflight.core.model import Fact
from preflight.core.report import Report


class Change(Fact):
    key: str  # such as engines[0].image
    old: str | None
    new: str | None


class PinnedRecipe(Fact):
    path: str  # where the pins are: the recipe, or the copy of a shipped one
    changes: tuple[Change, ...]  # empty if the file was left as it was


class PinReport(Report):
    recipes: tuple[PinnedRecipe, ...] = ()
