"""The GPUs, driver and model that software is checked against."""

from dataclasses import dataclass
from typing import Literal

from preflight.checks.predictions import predicted_failure
from preflight.core.arch import Arch
from preflight.core.facts.checkpoint import Checkpoint
from preflight.core.facts.software import Processor
from preflight.core.findings import Status
from preflight.knowledge.software import role_of


@dataclass(frozen=True)
class Deployment:
    command: Literal["run", "plan", "binaries"]
    archs: tuple[Arch, ...]  # empty for a run on the CPU
    driver: str | None = None
    processor: Processor | None = None
    checkpoint: Checkpoint | None = None
    geforce: bool | None = None  # None where the GPU's edition is not known
    docker: bool = False
    kernels: frozenset[str] = frozenset()  # those that the recipe is expected to run, as `layer:kernel`

    @property
    def crash_status(self) -> Status:
        """The status of a predicted crash. A run only warns, and starts the engine to see whether it happens."""
        return predicted_failure(self.command != "run")

    @property
    def unsure_status(self) -> Status:
        """The status of a crash that depends on something unknown."""
        return Status.WARN if self.command == "run" else Status.UNKNOWN

    def status_if_used(self, used: object) -> Status:
        """The status of code that crashes when it is used. It fails only a `plan` whose recipe uses it."""
        return predicted_failure(self.command == "plan" and bool(used))

    def uses(self, library: str, arch: Arch) -> list[str]:
        """The recipe's kernels that this library is known to hold, such as `marlin for the moe layers`."""
        served = (name.split(":") for name in role_of(library, arch).serves if name in self.kernels)
        return [f"{kernel} for the {layer} layers" for layer, kernel in served]
