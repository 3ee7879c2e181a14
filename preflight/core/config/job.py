"""One engine of one recipe, with everything that overrides it applied."""

from pathlib import Path

from preflight.core.config.recipe import EngineEntry, Gpus, Model, Waiver
from preflight.core.config.slo import Expect, Tests
from preflight.core.model import Fact
from preflight.core.util.args import group_by_flag


class Override(Fact):
    """A recipe's value that a flag replaced for one run."""

    flag: str
    recipe: str | None
    used: str


class EngineConfig(Fact):
    """The engine's own config file, whose settings were added to the job's `args`."""

    path: Path  # on this machine
    flag: list[str]  # the words that give it to the engine
    words: list[str]  # its settings, as flags
    settings: dict[str, str] = {}  # all of them as text, by keys such as `kv_cache_config.dtype`
    is_only_flags: bool = False  # the engine would take `words` in place of the file
    unknown: list[str] = []  # its settings whose effect is not known
    ignored: list[str] = []  # its keys that the engine does not act on
    overruled_size: int | None = None  # its tensor-parallel size, if `gpus.count` replaces that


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
    config: EngineConfig | None = None

    @property
    def launch_args(self) -> list[str]:
        """`engine.args` as the engine gets them: with its config file in place of the flags that came from it."""
        if not self.config:
            return self.engine.args
        groups = group_by_flag(self.engine.args)
        from_file = group_by_flag(self.config.words)
        if self.config.is_only_flags and any(group not in groups for group in from_file):
            return self.engine.args  # `diagnose` took out a flag that the file would bring back
        for group in (*from_file, self.config.flag):
            if group in groups:
                groups.remove(group)
        return [*self.config.flag, *(word for group in groups for word in group)]
