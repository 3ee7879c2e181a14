"""Which part of the checkpoint each line is about. One server can have native and weight-only layers side by side."""

import re
from dataclasses import replace

from preflight.checks.kernels.layer_groups import LayerGroup, family
from preflight.checks.kernels.start import EngineStart
from preflight.checks.kernels.uses import WIDENING, KernelUse

Assigned = dict[KernelUse, list[LayerGroup]]

_PLACES = {"attention": re.compile(r"attn|attention"), "dense": re.compile(r"mlp|ffn|feed_forward|expert|lm_head")}
_NOT_MAIN = re.compile(r"vis(?:ion|ual)|audio|\bvit\b|projector|\bmtp")


def assign(uses: list[KernelUse], start: EngineStart) -> Assigned:
    possible = {use: _candidates(use, start.groups) for use in uses}
    return dict(_settle(use, possible, start) for use in uses)


def _candidates(use: KernelUse, groups: list[LayerGroup]) -> list[LayerGroup]:
    """A draft model or an encoder for which the checkpoint has no parts is taken to share the main model's formats."""
    return _fitting(use, groups, use.role) or _fitting(use, groups, "main")


def _fitting(use: KernelUse, groups: list[LayerGroup], role: str) -> list[LayerGroup]:
    alike = [
        each for each in groups if each.role == role and (None in (use.layer, each.layer) or use.layer == each.layer)
    ]
    exact = [each for each in alike if each.format in use.computes]
    found = exact or [each for each in alike if family(each.format) & use.computes.keys()]
    places = _places(use)
    return found if None in places else [each for each in found if each.places & places] or found


def _places(use: KernelUse) -> set[str | None]:
    """Where a row's layers are; None stands for a layer whose name does not tell."""
    modules = [module for module in use.modules if use.layer == "linear" and not _NOT_MAIN.search(module)]
    return {next((place for place, shape in _PLACES.items() if shape.search(module)), None) for module in modules}


def _settle(use: KernelUse, possible: Assigned, start: EngineStart) -> tuple[KernelUse, list[LayerGroup]]:
    """A weight-only kernel is not held against a part if another part accounts for the line."""
    found = possible[use]
    widened = [each for each in found if not each.weight_only and use.on(each.format) in WIDENING]
    excused = [each for each in widened if _has_native(each, use, possible)]
    by_design = [each for each in found if each.weight_only]
    if by_design and not use.explicit:
        if use.layer is None or start.traits.silent:  # the others' kernels are for other lines or for inference to show
            excused += [each for each in widened if each.layer]
        unexplained = _places(use).difference(*(each.places for each in by_design))
        return use, [each for each in found if each not in excused or each.places & unexplained]
    if not widened or excused != widened:
        return use, [each for each in found if each not in excused]
    # A vision encoder is built with the main model, and its lines look the same.
    if use.role == "main" and not use.modules and (encoder := _fitting(use, start.groups, "vision")):
        return replace(use, role="vision"), encoder
    return use, found


def _has_native(group: LayerGroup, beside: KernelUse, possible: Assigned) -> bool:
    return any(
        other.role == beside.role
        and group in found
        and other.on(group.format) == "quantized"
        and (group.layer is not None or other.layer == beside.layer)
        for other, found in possible.items()
    )
