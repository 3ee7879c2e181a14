"""Kernels that the engine does not log, derived from its effective configuration."""

from collections.abc import Iterator

from preflight.checks.kernels.assignment import Assigned
from preflight.checks.kernels.device import on_the_gpu
from preflight.checks.kernels.layer_groups import LayerGroup, family
from preflight.checks.kernels.start import EngineStart
from preflight.checks.kernels.uses import KernelUse
from preflight.core.facts.kernels import Computes
from preflight.core.facts.matrix import WEIGHT_LAYERS
from preflight.core.findings import Evidence
from preflight.core.names import EngineName, Format
from preflight.knowledge.kernels import normalize

_FROM_MATRIX: dict[str, Computes] = {"native": "quantized", "weight-only": "weight-only"}


def can_infer(start: EngineStart) -> bool:
    """A configuration tells what ran only if the engine came up with it, and only its log shows that it had it."""
    log = start.log
    if start.engine is EngineName.LLAMACPP:
        return on_the_gpu(log) is not None
    if start.job:
        return log.ready and (has_echo(start) or not start.traits.whole_start)
    return has_echo(start) and (log.ready or not start.traits.whole_start) and not other_weights(start)


def has_echo(start: EngineStart) -> bool:
    """Whether the log has the engine's echo of its configuration. Later lines add settings too."""
    keys = {key for setting in start.traits.settings for key in setting.keys} if start.traits.silent else {"model"}
    return bool(keys & start.log.settings.keys())


def other_weights(start: EngineStart) -> str | None:
    """What shows that the log is not about the given checkpoint. A run knows which one it started."""
    if start.job or not start.checkpoint:
        return None
    given = {kin for format in start.checkpoint.formats for kin in family(format)}
    if start.hinted_formats and given.isdisjoint(start.hinted_formats):
        return f"the log shows a model that is quantized with {start.method}"
    if "model_class" in start.log.settings and not start.method:  # SGLang names the method beside the class
        return "the log shows a model that is not quantized"
    return None


def inferred_uses(start: EngineStart, observed: Assigned) -> Assigned:
    if not can_infer(start):
        return {}
    if not start.checkpoint:
        unseen = [layer for layer in WEIGHT_LAYERS if not any(use.layer in (None, layer) for use in observed)]
        hints = start.hinted_formats[:1]
        return {use: [] for layer in unseen for format in hints for use in _configured(start, layer, format)}
    seen = {(group, use.layer) for use, groups in observed.items() if use.role == "main" for group in groups}
    return {
        use: [group]
        for group in start.groups
        if group.role == "main" and (group, None) not in seen
        for layer in ([group.layer] if group.layer else WEIGHT_LAYERS)
        if (group, layer) not in seen
        for use in list(_configured(start, layer, group.format))
        or _automatic(start, layer, group)
        or _only_path(start, layer, group)
    }


def _configured(start: EngineStart, layer: str, format: Format) -> Iterator[KernelUse]:
    """A backend that was asked for. One that has no path for this format leaves the choice to the engine."""
    for setting in start.traits.settings:
        key = next((key for key in setting.keys if key in start.config), None)
        if key is None or setting.component != layer or (setting.formats and format not in setting.formats):
            continue
        source = "the engine's configuration" if key in start.log.settings else "the recipe's args"
        evidence = Evidence(source=source, text=f"{key}={start.config[key]}")
        for name in filter(None, start.config[key].split(",")):
            how = start.catalogue.computes(layer, name, format)
            if normalize(name) != "auto" and (how or not start.catalogue.knows(layer, name)):
                yield KernelUse("main", layer, name, {format: how}, (evidence,), "inferred")


def _automatic(start: EngineStart, layer: str, group: LayerGroup) -> list[KernelUse]:
    # Of a format alone, nothing says that the model has experts.
    if not start.hides_choice(layer) or (layer, group.layer) == ("moe", None):
        return []
    if start.engine is EngineName.LLAMACPP:
        placed = on_the_gpu(start.log)
        return [_inferred(layer, group, "ggml", "quantized", placed)] if placed else []
    cell = start.cell(group, layer)
    if cell and cell.support in _FROM_MATRIX:
        text = f"{start.title} on {cell.arch}, {cell.format} {layer}: {cell.support} ({cell.source})"
        evidence = Evidence(source="the support matrix", text=text)
        return [_inferred(layer, group, cell.kernel or "auto", _FROM_MATRIX[cell.support], evidence)]
    if group.weight_only and start.log.ready:  # there is nothing to fall back from
        evidence = Evidence(source="the engine's log", text="the engine loaded these weights and started")
        return [_inferred(layer, group, "auto", "weight-only", evidence)]
    return []


def _only_path(start: EngineStart, layer: str, group: LayerGroup) -> list[KernelUse]:
    """An engine that came up has run the one kernel that it has for these layers."""
    if not start.log.ready or (layer, group.layer) == ("moe", None):
        return []
    return [
        _inferred(layer, group, path.kernel, path.computes, Evidence(source="the kernel catalogue", text=path.source))
        for path in start.traits.only_paths
        if (path.component, path.format) == (layer, group.format)
    ]


def _inferred(layer: str, group: LayerGroup, kernel: str, how: Computes, evidence: Evidence) -> KernelUse:
    return KernelUse("main", layer, kernel, {group.format: how}, (evidence,), "inferred", kernel=kernel)
