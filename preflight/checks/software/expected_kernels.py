"""Which of the engine's kernels a recipe is expected to run."""

from collections.abc import Sequence

from preflight.core.config.recipe import EngineEntry
from preflight.core.facts.checkpoint import Checkpoint
from preflight.core.facts.matrix import Cell, matrix_name
from preflight.knowledge.flags import Arguments


def expected_kernels(entry: EngineEntry, checkpoint: Checkpoint | None, cells: Sequence[Cell]) -> frozenset[str]:
    """Each as `layer:kernel`, such as `attention:flashinfer`, from the matrix's cells and the flags that replace them.

    The set has `attention:auto` if no flag names the attention backend.
    """
    arguments = Arguments(entry)
    if not arguments.complete:
        return frozenset()
    flags = arguments.flags
    asked = {layer: matrix_name(arguments.value(names) or "auto") for layer, names in flags.backends.items()}
    asked["attention"] = matrix_name(arguments.value(flags.attention) or "auto")
    automatic = [(cell.layer, cell.kernel) for cell in cells if cell.kernel]
    if checkpoint and flags.vision_kernel and any(part.role == "vision" for part in checkpoint.parts):
        unused = arguments.has(flags.no_vision) or (checkpoint.model_type or "").startswith(flags.other_vision)
        automatic += [] if unused else [("vision", flags.vision_kernel)]
    return frozenset(
        f"{layer}:{kernel if asked.get(layer, 'auto') == 'auto' else asked[layer]}"
        for layer, kernel in [*automatic, ("attention", "auto")]
    )
