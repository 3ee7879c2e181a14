"""Matches each logged kernel to the layers that it runs. One model can mix native and weight-only layers."""

import re
from dataclasses import replace

from preflight.checks.kernels.layer_groups import LayerGroup, family
from preflight.checks.kernels.start import EngineStart
from preflight.checks.kernels.uses import WIDENING, KernelUse

Assigned = dict[KernelUse, list[LayerGroup]]

_COMPONENTS = {"attention": re.compile("attn|attention"), "dense": re.compile("mlp|ffn|feed_forward|expert|lm_head")}
_NOT_MAIN = re.compile(r"vis(?:ion|ual)|audio|\bvit\b|projector|\bmtp")


def assign(uses: list[KernelUse], start: EngineStart) -> Assigned:
    possible = {use: _candidates(use, start.groups) for use in uses}
    return dict(_narrow(use, possible, start) for use in uses)


def _candidates(use: KernelUse, groups: list[LayerGroup]) -> list[LayerGroup]:
    """If the checkpoint does not describe a draft model or an encoder, assume that it has the main model's formats."""
    return _matching(use, groups, use.role) or _matching(use, groups, "main")


def _matching(use: KernelUse, groups: list[LayerGroup], role: str) -> list[LayerGroup]:
    alike = [each for each in groups if each.role == role and (use.layer is None or each.layer in (None, use.layer))]
    exact = [each for each in alike if each.format in use.computes]
    found = exact or [each for each in alike if family(each.format) & use.computes.keys()]
    components = _components(use)
    return found if None in components else [each for each in found if each.components & components] or found


def _components(use: KernelUse) -> set[str | None]:
    """`attention` or `dense` for each linear module that the log line lists; None if its name shows neither."""
    modules = [module for module in use.modules if use.layer == "linear" and not _NOT_MAIN.search(module)]
    return {next((name for name, regex in _COMPONENTS.items() if regex.search(module)), None) for module in modules}


def _narrow(use: KernelUse, possible: Assigned, start: EngineStart) -> tuple[KernelUse, list[LayerGroup]]:
    """In a mixed checkpoint, Marlin may run the W4A16 layers alone. Drops the groups that another kernel explains."""
    found = possible[use]
    widened = [each for each in found if not each.weight_only and use.on(each.format) in WIDENING]
    explained = [each for each in widened if _has_native(each, use, possible)]
    weight_only = [each for each in found if each.weight_only]
    if weight_only and not use.explicit:
        if use.layer is None or start.traits.silent:  # other log lines, or inference, show the other groups' kernels
            explained += [each for each in widened if each.layer]
        unexplained = _components(use).difference(*(each.components for each in weight_only))
        return use, [each for each in found if each not in explained or each.components & unexplained]
    if not widened or explained != widened:
        return use, [each for each in found if each not in explained]
    # The main model has native kernels, so the line may be the vision encoder's, whose lines look the same.
    if use.role == "main" and not use.modules and (encoder := _matching(use, start.groups, "vision")):
        return replace(use, role="vision"), encoder
    return use, found


def _has_native(group: LayerGroup, use: KernelUse, possible: Assigned) -> bool:
    return any(
        other.role == use.role
        and group in found
        and other.on(group.format) == "quantized"
        and (group.layer is not None or other.layer == use.layer)
        for other, found in possible.items()
    )
