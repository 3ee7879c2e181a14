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
from preflight.core.names import Format
from preflight.knowledge.kernels import normalize

_FROM_MATRIX: dict[str, Computes] = {"native": "quantized", "weight-only": "weight-only"}


def can_infer(start: EngineStart) -> bool:
    """Whether the log shows that the engine got far enough with this configuration for it to say what ran."""
    log = start.log
    if start.traits.offload:
        return on_the_gpu(log) is not None
    if start.job:
        return log.ready and (has_echo(start) or not start.traits.whole_start)
    return has_echo(start) and (log.ready or not start.traits.whole_start) and not checkpoint_mismatch(start)


def has_echo(start: EngineStart) -> bool:
    """Whether the log has the line where the engine prints its configuration. Other lines add settings too."""
    keys = {key for setting in start.traits.settings for key in setting.keys} if start.traits.silent else {"model"}
    return bool(keys & start.log.settings.keys())


def checkpoint_mismatch(start: EngineStart) -> str | None:
    """Why the log given to `preflight logs` cannot be about the given checkpoint, or None."""
    if start.job or not start.checkpoint:
        return None
    given = {related for format in start.checkpoint.formats for related in family(format)}
    if start.method_formats and given.isdisjoint(start.method_formats):
        return f"the log shows a model that is quantized with {start.method}"
    if "model_class" in start.log.settings and not start.method:  # SGLang names the method beside the class
        return "the log shows a model that is not quantized"
    return None


def inferred_uses(start: EngineStart, observed: Assigned) -> Assigned:
    if not can_infer(start):
        return {}
    if not start.checkpoint:
        unseen = [layer for layer in WEIGHT_LAYERS if not any(use.layer in (None, layer) for use in observed)]
        hints = start.method_formats[:1]
        return {use: [] for layer in unseen for format in hints for use in _configured(start, layer, format)}
    seen = {(group, use.layer) for use, groups in observed.items() if use.role == "main" for group in groups}
    return {
        use: [group]
        for group in start.groups
        if group.role == "main" and (group, None) not in seen
        for layer in ([group.layer] if group.layer else WEIGHT_LAYERS)
        if (group, layer) not in seen
        for use in list(_configured(start, layer, group.format)) or _automatic(start, layer, group)
    }


def _configured(start: EngineStart, layer: str, format: Format) -> Iterator[KernelUse]:
    """The backends that the configuration names. If one cannot run this format, the engine picks its own."""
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
    if (layer, group.layer) == ("moe", None):  # --format does not say that the model has experts
        return []
    return (start.hides_choice(layer) and _predicted(start, layer, group)) or _only_path(start, layer, group)


def _predicted(start: EngineStart, layer: str, group: LayerGroup) -> list[KernelUse]:
    if start.traits.offload:
        evidence = on_the_gpu(start.log)
        return [_inferred(layer, group, start.traits.offload.kernel, "quantized", evidence)] if evidence else []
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
    """If the engine has only one kernel for these layers and became ready, it uses that kernel."""
    return [
        _inferred(layer, group, path.kernel, path.computes, Evidence(source="the kernel catalogue", text=path.source))
        for path in start.traits.only_paths
        if start.log.ready and (path.component, path.format) == (layer, group.format)
    ]


def _inferred(layer: str, group: LayerGroup, kernel: str, how: Computes, evidence: Evidence) -> KernelUse:
    return KernelUse("main", layer, kernel, {group.format: how}, (evidence,), "inferred", kernel=kernel)
