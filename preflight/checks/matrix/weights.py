"""The cells of a checkpoint's weights, each judged by what its own layers ask for."""

from collections.abc import Iterator

from preflight.checks.matrix.case import STATUSES, Judged, MatrixQuery
from preflight.core.facts.checkpoint import Checkpoint, Part
from preflight.core.facts.matrix import Support
from preflight.core.findings import Status
from preflight.core.names import Format

_QUANTIZED_ACTIVATIONS_BY_DEFINITION = (Format.NVFP4, Format.W4A8)
_OWNERS = {"main": "", "draft": "the draft model's ", "vision": "the vision encoder's "}


def judge_weights(case: MatrixQuery, *, planning: bool) -> Iterator[Judged]:
    for part in sorted(_parts(case.checkpoint), key=lambda part: part.role != "main"):
        if part.role == "main" or part.format.quantized:
            yield _judge(case, part, planning)


def _parts(checkpoint: Checkpoint) -> tuple[Part, ...]:
    """Where the reader could not place the formats, any of them may be in any layer."""
    return checkpoint.parts or tuple(
        Part(component=component, format=format, activations=None)
        for format in checkpoint.formats
        for component in ("dense", "experts")
        if component == "dense" or checkpoint.moe
    )


def _asks_for_quantized_activations(part: Part) -> bool:
    if part.activations is None:
        return part.format in _QUANTIZED_ACTIVATIONS_BY_DEFINITION
    return part.activations != "16bit"


def _judge(case: MatrixQuery, part: Part, planning: bool) -> Judged:
    layer, noun = ("moe", "experts") if part.component == "experts" else ("linear", "linear layers")
    traits = case.traits.model_copy(update={"activations": (part.activations,) if part.activations else ()})
    cell = case.table.cell(case.arch, part.format, layer, traits)
    good: list[Support] = ["native"] if _asks_for_quantized_activations(part) else ["native", "weight-only"]
    main = part.role == "main"
    status = STATUSES[cell.support]
    # A draft model or a vision encoder may never be loaded, so it does not stop a start.
    if (status is Status.PASS and cell.support not in good) or (status is Status.FAIL and not main):
        status = Status.WARN
    # The 16-bit layers of a quantized checkpoint are not its format.
    decides = main and (part.format.quantized or part.format in case.checkpoint.formats)
    return cell, case.report(
        cell,
        f"{_OWNERS[part.role]}{part.format} {noun}",
        status,
        component=layer if main else f"{part.role}_{layer}",
        fix=case.engines_with(cell, traits, good) if status in (Status.WARN, Status.FAIL) else None,
        required=planning and decides,
    )
