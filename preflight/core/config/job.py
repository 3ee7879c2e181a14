"""One engine of one recipe, with everything that overrides it applied."""

from pathlib import Path

from preflight.core.config.recipe import EngineEntry, Gpus, Model, Waiver
from preflight.core.config.slo import Expect, Tests
from preflight.core.model import Fact


class Override(Fact):
    """A recipe's value that a flag replaced for one run."""

    flag: str
    recipe: str | None
    used: str


class Job(Fact):
    name: str
    source: Path  # the recipe's file
    model: Model
    model_path: Path | None = None  # None for a model on the hub
    gpus: Gpus | None
    engine: EngineEntry  # its own `model`, `tests` and `expect` are already merged into this job's
    tests: Tests = Tests()
    expect: Expect = Expect()
    waivers: tuple[Waiver, ...] = ()
    overrides: tuple[Override, ...] = ()
