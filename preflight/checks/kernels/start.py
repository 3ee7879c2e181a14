"""Everything that the judgement of one log rests on."""

from collections.abc import Sequence

from preflight.checks.kernels.layer_groups import LayerGroup, layer_groups
from preflight.core.arch import Arch
from preflight.core.config.job import Job
from preflight.core.facts.checkpoint import Checkpoint
from preflight.core.facts.kernels import KernelEntry
from preflight.core.facts.log import Choice, LogFacts
from preflight.core.facts.matrix import Cell
from preflight.core.names import Format
from preflight.core.util.args import flags, setting_name
from preflight.engines import ENGINES
from preflight.knowledge.kernels import EngineKernels, KernelCatalogue, shared


class EngineStart:
    def __init__(
        self,
        log: LogFacts,
        checkpoint: Checkpoint | None,
        arch: Arch | None,
        job: Job | None,
        cells: Sequence[Cell],
        extra: Sequence[KernelEntry],
    ) -> None:
        self.log, self.checkpoint, self.job, self.cells = log, checkpoint, job, cells
        self.arch = arch or (job.gpus.arch if job and job.gpus else log.arch)
        self.engine = job.engine.name if job else log.engine
        self.title = ENGINES[self.engine].title if self.engine else "the engine"
        self.traits = EngineKernels.of(self.engine) if self.engine else EngineKernels()
        self.config = {**_asked(job), **log.settings}
        self.version = log.version or (job.engine.version if job else None)
        model_type = checkpoint.model_type if checkpoint else None
        self.catalogue = KernelCatalogue(self.engine, self.version, self.config, extra, model_type)
        self.groups = layer_groups(checkpoint, weight_only_mxfp4=self.method in shared().weight_only_methods)

    @property
    def method(self) -> str | None:
        """The engine's name for the checkpoint's quantization."""
        named = (choice.name for choice in self.log.choices if choice.component == "quantization")
        return next(named, self.log.settings.get("quantization"))

    @property
    def hinted_formats(self) -> tuple[Format, ...]:
        """What the engine's quantization method says of the weights. It says nothing certain of the activations."""
        return shared().methods.get(self.method or "", ())

    def is_echo(self, choice: Choice) -> bool:
        """Whether this comes from the engine's echo of its configuration, and not from a line about a choice."""
        key, _, value = choice.evidence.text.partition("=")
        return self.log.settings.get(key) == value == choice.name

    def is_wrapper(self, choice: Choice) -> bool:
        """Whether this line names a quantization method that hides its kernel, and no user's entry says which."""
        return choice.name in self.traits.wrappers and not self.catalogue.knows(choice.component, choice.name)

    def hides_choice(self, layer: str | None) -> bool:
        """Whether the engine keeps its automatic choice for these layers out of the log."""
        wrapped = {choice.component for choice in self.log.choices if self.is_wrapper(choice)}
        return self.traits.silent or (layer or "linear") in wrapped

    def cell(self, group: LayerGroup, layer: str | None) -> Cell | None:
        """The engine's automatic choice for these layers."""
        return next((cell for cell in self.cells if (cell.format, cell.layer) == (group.format, layer)), None)


def _asked(job: Job | None) -> dict[str, str]:
    """The recipe's environment, and its flags under the names that an echo has for them."""
    if job is None:
        return {}
    options = {setting_name(flag): ",".join(values) for flag, values in flags(job.engine.args)}
    return {**job.engine.env, **options}
