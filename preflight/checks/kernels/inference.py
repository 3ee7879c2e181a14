"""Kernels that the engine does not log, derived from its effective configuration."""

from collections.abc import Iterator

from preflight.checks.kernels.assignment import Assigned
from preflight.checks.kernels.case import Case
from preflight.checks.kernels.demands import Demand, family
from preflight.checks.kernels.device import on_the_gpu
from preflight.checks.kernels.uses import Use
from preflight.core.findings import Evidence
from preflight.core.kernels import Computes
from preflight.core.matrix import WEIGHT_LAYERS
from preflight.core.names import EngineName, Format
from preflight.knowledge.kernels import squash

_FROM_MATRIX: dict[str, Computes] = {"native": "quantized", "weight-only": "weight-only"}


def can_infer(case: Case) -> bool:
    """A configuration tells what ran only if the engine came up with it, and only its log shows that it had it."""
    log = case.log
    if case.engine is EngineName.LLAMACPP:
        return on_the_gpu(log) is not None
    if case.job:
        return log.ready and (has_echo(case) or not case.habits.whole_start)
    return has_echo(case) and (log.ready or not case.habits.whole_start) and not other_weights(case)


def has_echo(case: Case) -> bool:
    """Whether the log has the engine's echo of its configuration. Later lines add settings too."""
    keys = {key for setting in case.habits.settings for key in setting.keys} if case.habits.silent else {"model"}
    return bool(keys & case.log.settings.keys())


def other_weights(case: Case) -> str | None:
    """What shows that the log is not about the given checkpoint. A run knows which one it started."""
    if case.job or not case.checkpoint:
        return None
    given = {kin for format in case.checkpoint.formats for kin in family(format)}
    if case.hinted_formats and given.isdisjoint(case.hinted_formats):
        return f"the log shows a model that is quantized with {case.method}"
    if "model_class" in case.log.settings and not case.method:  # SGLang names the method beside the class
        return "the log shows a model that is not quantized"
    return None


def inferred_uses(case: Case, observed: Assigned) -> Assigned:
    if not can_infer(case):
        return {}
    if not case.checkpoint:
        unseen = [layer for layer in WEIGHT_LAYERS if not any(use.layer in (None, layer) for use in observed)]
        hints = case.hinted_formats[:1]
        return {use: [] for layer in unseen for format in hints for use in _configured(case, layer, format)}
    seen = {(demand, use.layer) for use, demands in observed.items() if use.role == "main" for demand in demands}
    return {
        use: [demand]
        for demand in case.demands
        if demand.role == "main" and (demand, None) not in seen
        for layer in ([demand.layer] if demand.layer else WEIGHT_LAYERS)
        if (demand, layer) not in seen
        for use in list(_configured(case, layer, demand.format))
        or _automatic(case, layer, demand)
        or _only_path(case, layer, demand)
    }


def _configured(case: Case, layer: str, format: Format) -> Iterator[Use]:
    """A backend that was asked for. One that has no path for this format leaves the choice to the engine."""
    for setting in case.habits.settings:
        key = next((key for key in setting.keys if key in case.config), None)
        if key is None or setting.component != layer or (setting.formats and format not in setting.formats):
            continue
        source = "the engine's configuration" if key in case.log.settings else "the recipe's args"
        evidence = Evidence(source=source, text=f"{key}={case.config[key]}")
        for name in filter(None, case.config[key].split(",")):
            how = case.catalogue.computes(layer, name, format)
            if squash(name) != "auto" and (how or not case.catalogue.knows(layer, name)):
                yield Use("main", layer, name, {format: how}, (evidence,), "inferred")


def _automatic(case: Case, layer: str, demand: Demand) -> list[Use]:
    # Of a format alone, nothing says that the model has experts.
    if not case.hides_choice(layer) or (layer, demand.layer) == ("moe", None):
        return []
    if case.engine is EngineName.LLAMACPP:
        placed = on_the_gpu(case.log)
        return [_inferred(layer, demand, "ggml", "quantized", placed)] if placed else []
    cell = case.cell(demand, layer)
    if cell and cell.support in _FROM_MATRIX:
        text = f"{case.title} on {cell.arch}, {cell.format} {layer}: {cell.support} ({cell.source})"
        evidence = Evidence(source="the support matrix", text=text)
        return [_inferred(layer, demand, cell.kernel or "auto", _FROM_MATRIX[cell.support], evidence)]
    if demand.weight_only and case.log.ready:  # there is nothing to fall back from
        evidence = Evidence(source="the engine's log", text="the engine loaded these weights and started")
        return [_inferred(layer, demand, "auto", "weight-only", evidence)]
    return []


def _only_path(case: Case, layer: str, demand: Demand) -> list[Use]:
    """An engine that came up has run the one kernel that it has for these layers."""
    if not case.log.ready or (layer, demand.layer) == ("moe", None):
        return []
    return [
        _inferred(layer, demand, path.kernel, path.computes, Evidence(source="the kernel catalogue", text=path.source))
        for path in case.habits.only_paths
        if (path.component, path.format) == (layer, demand.format)
    ]


def _inferred(layer: str, demand: Demand, kernel: str, how: Computes, evidence: Evidence) -> Use:
    return Use("main", layer, kernel, {demand.format: how}, (evidence,), "inferred", kernel=kernel)
