"""What `preflight diagnose` tried, and what it found. docs/reference/diagnose.md explains the values."""

from typing import Literal

from preflight.core.model import Fact

# same fault: the changes are ruled out. other fault: the engine refused one or failed otherwise, so none is.
# hidden: less was tested, as when a flag's removal turns tool calls off.
Result = Literal["passed", "same fault", "other fault", "hidden", "unfinished"]
Outcome = Literal[
    "passes", "incomplete", "cured", "likely", "fallback", "none", "intermittent", "machine", "setup", "unfinished"
]


class Trial(Fact):
    """One run of the recipe, with or without changes."""

    changes: tuple[str, ...] = ()
    gpus: tuple[str, ...] = ()  # only for a trial on spare GPUs
    result: Result
    failures: tuple[str, ...] = ()  # the rules
    started: bool  # False if a check ruled it out first, or the run is an earlier command's
    rounds: int = 1  # how often the failing tests ran
    failed_rounds: tuple[int, ...] = ()  # from 1
    whole: bool = False  # all the tests were to run
    folder: str = "."  # within the run's


class Cost(Fact):
    name: str
    before: str | None  # None where the recipe as written did not get that far
    after: str | None


class Price(Fact):
    change: str
    price: str
    source: str | None = None


class Remedy(Fact):
    outcome: Outcome
    summary: str
    changes: tuple[str, ...] = ()  # empty unless the outcome is `cured`, `likely` or `fallback`
    prices: tuple[Price, ...] = ()
    costs: tuple[Cost, ...] = ()
    starts: int = 0
    trials: tuple[Trial, ...] = ()
    ruled_out: tuple[str, ...] = ()  # the fault stayed under these changes
    skipped: dict[str, str] = {}  # changes that were not tried, or could not be judged, and why
    recipe: str | None = None  # the changed recipe's path
    bug_report: str | None = None
    key: str = ""  # a hash of the recipe and the options, by which a second call finds this diagnosis


class FailedRequest(Fact):
    """The shortest request of a run that failed."""

    path: str
    body: str  # JSON; the middle of a long one is left out
