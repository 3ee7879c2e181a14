"""Looks up each part of a checkpoint in the support matrix, with the activations that the part asks for."""

from collections.abc import Iterator

from preflight.checks.matrix.query import STATUSES, CheckedCell, MatrixQuery
from preflight.core.facts.checkpoint import Checkpoint, Part
from preflight.core.facts.matrix import Support
from preflight.core.findings import Status
from preflight.core.names import Format

_QUANTIZED_ACTIVATIONS_BY_DEFINITION = (Format.NVFP4, Format.W4A8)
_OWNERS = {"main": "", "draft": "the draft model's ", "vision": "the vision encoder's "}


def check_weights(query: MatrixQuery, *, planning: bool) -> Iterator[CheckedCell]:
    for part in sorted(_parts(query.checkpoint), key=lambda part: part.role != "main"):
        if part.role == "main" or part.format.quantized:
            yield _check_part(query, part, planning)


def _parts(checkpoint: Checkpoint) -> tuple[Part, ...]:
    """If it is not known which layers have which format, every format is looked up for every kind of layer."""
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


def _check_part(query: MatrixQuery, part: Part, planning: bool) -> CheckedCell:
    layer, noun = ("moe", "experts") if part.component == "experts" else ("linear", "linear layers")
    traits = query.traits.model_copy(update={"activations": (part.activations,) if part.activations else ()})
    cell = query.matrix.cell(query.arch, part.format, layer, traits)
    good: list[Support] = ["native"] if _asks_for_quantized_activations(part) else ["native", "weight-only"]
    main = part.role == "main"
    status = STATUSES[cell.support]
    # A draft model or a vision encoder may never be loaded, so it does not stop a start.
    if (status is Status.PASS and cell.support not in good) or (status is Status.FAIL and not main):
        status = Status.WARN
    # A plan may be accepted without an answer for the 16-bit layers of a quantized checkpoint.
    essential = main and (part.format.quantized or part.format in query.checkpoint.formats)
    return cell, query.report(
        cell,
        f"{_OWNERS[part.role]}{part.format} {noun}",
        status,
        component=layer if main else f"{part.role}_{layer}",
        fix=query.engines_with(cell, traits, good) if status in (Status.WARN, Status.FAIL) else None,
        required=planning and essential,
    )
