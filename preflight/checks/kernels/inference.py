"""Kernels that the engine does not log, derived from its effective configuration."""

from collections.abc import Iterator

from preflight.checks.kernels.assignment import Assigned
from preflight.checks.kernels.case import LoggedStart
from preflight.checks.kernels.device import on_the_gpu
from preflight.checks.kernels.requirements import Requirement, family
from preflight.checks.kernels.uses import KernelUse
from preflight.core.facts.kernels import Computes
from preflight.core.facts.matrix import WEIGHT_LAYERS
from preflight.core.findings import Evidence
from preflight.core.names import EngineName, Format
from preflight.knowledge.kernels import squash

_FROM_MATRIX: dict[str, Computes] = {"native": "quantized", "weight-only": "weight-only"}


def can_infer(case: LoggedStart) -> bool:
    """A configuration tells what ran only if the engine came up with it, and only its log shows that it had it."""
    log = case.log
    if case.engine is EngineName.LLAMACPP:
        return on_the_gpu(log) is not None
    if case.job:
        return log.ready and (has_echo(case) or not case.engine_traits.whole_start)
    return has_echo(case) and (log.ready or not case.engine_traits.whole_start) and not other_weights(case)


def has_echo(case: LoggedStart) -> bool:
    """Whether the log has the engine's echo of its configuration. Later lines add settings too."""
    keys = (
        {key for setting in case.engine_traits.settings for key in setting.keys}
        if case.engine_traits.silent
        else {"model"}
    )
    return bool(keys & case.log.settings.keys())


def other_weights(case: LoggedStart) -> str | None:
    """What shows that the log is not about the given checkpoint. A run knows which one it started."""
    if case.job or not case.checkpoint:
        return None
    given = {kin for format in case.checkpoint.formats for kin in family(format)}
    if case.hinted_formats and given.isdisjoint(case.hinted_formats):
        return f"the log shows a model that is quantized with {case.method}"
    if "model_class" in case.log.settings and not case.method:  # SGLang names the method beside the class
        return "the log shows a model that is not quantized"
    return None


def inferred_uses(case: LoggedStart, observed: Assigned) -> Assigned:
    if not can_infer(case):
        return {}
    if not case.checkpoint:
        unseen = [layer for layer in WEIGHT_LAYERS if not any(use.layer in (None, layer) for use in observed)]
        hints = case.hinted_formats[:1]
        return {use: [] for layer in unseen for format in hints for use in _configured(case, layer, format)}
    seen = {
        (requirement, use.layer)
        for use, requirements in observed.items()
        if use.role == "main"
        for requirement in requirements
    }
    return {
        use: [requirement]
        for requirement in case.requirements
        if requirement.role == "main" and (requirement, None) not in seen
        for layer in ([requirement.layer] if requirement.layer else WEIGHT_LAYERS)
        if (requirement, layer) not in seen
        for use in list(_configured(case, layer, requirement.format))
        or _automatic(case, layer, requirement)
        or _only_path(case, layer, requirement)
    }


def _configured(case: LoggedStart, layer: str, format: Format) -> Iterator[KernelUse]:
    """A backend that was asked for. One that has no path for this format leaves the choice to the engine."""
    for setting in case.engine_traits.settings:
        key = next((key for key in setting.keys if key in case.config), None)
        if key is None or setting.component != layer or (setting.formats and format not in setting.formats):
            continue
        source = "the engine's configuration" if key in case.log.settings else "the recipe's args"
        evidence = Evidence(source=source, text=f"{key}={case.config[key]}")
        for name in filter(None, case.config[key].split(",")):
            how = case.catalogue.computes(layer, name, format)
            if squash(name) != "auto" and (how or not case.catalogue.knows(layer, name)):
                yield KernelUse("main", layer, name, {format: how}, (evidence,), "inferred")


def _automatic(case: LoggedStart, layer: str, requirement: Requirement) -> list[KernelUse]:
    # Of a format alone, nothing says that the model has experts.
    if not case.hides_choice(layer) or (layer, requirement.layer) == ("moe", None):
        return []
    if case.engine is EngineName.LLAMACPP:
        placed = on_the_gpu(case.log)
        return [_inferred(layer, requirement, "ggml", "quantized", placed)] if placed else []
    cell = case.cell(requirement, layer)
    if cell and cell.support in _FROM_MATRIX:
        text = f"{case.title} on {cell.arch}, {cell.format} {layer}: {cell.support} ({cell.source})"
        evidence = Evidence(source="the support matrix", text=text)
        return [_inferred(layer, requirement, cell.kernel or "auto", _FROM_MATRIX[cell.support], evidence)]
    if requirement.weight_only and case.log.ready:  # there is nothing to fall back from
        evidence = Evidence(source="the engine's log", text="the engine loaded these weights and started")
        return [_inferred(layer, requirement, "auto", "weight-only", evidence)]
    return []


def _only_path(case: LoggedStart, layer: str, requirement: Requirement) -> list[KernelUse]:
    """An engine that came up has run the one kernel that it has for these layers."""
    if not case.log.ready or (layer, requirement.layer) == ("moe", None):
        return []
    return [
        _inferred(
            layer, requirement, path.kernel, path.computes, Evidence(source="the kernel catalogue", text=path.source)
        )
        for path in case.engine_traits.only_paths
        if (path.component, path.format) == (layer, requirement.format)
    ]


def _inferred(layer: str, requirement: Requirement, kernel: str, how: Computes, evidence: Evidence) -> KernelUse:
    return KernelUse("main", layer, kernel, {requirement.format: how}, (evidence,), "inferred", kernel=kernel)
