"""The rule `weight-only-fallback`: quantized layers that compute in more bits than their checkpoint asks for."""

from collections.abc import Iterator

from preflight.checks.kernels.assignment import Assigned
from preflight.checks.kernels.layer_groups import FP4, FP8, LayerGroup, component_of, noun
from preflight.checks.kernels.start import EngineStart
from preflight.checks.kernels.uses import WIDENING, KernelUse
from preflight.core.findings import Finding, Status
from preflight.core.names import Format
from preflight.knowledge.catalogue import finding
from preflight.knowledge.kernels import has_cores, normalize, shared

RULE = "weight-only-fallback"
_NEED_CHECKPOINT = "pass --checkpoint PATH"
_NEED_MODEL_CARD = "the checkpoint does not say, so see its model card; to insist, pin the kernel under expect.kernels"
_CHECK_LOG = "check that the log is this checkpoint's"
_NEED_ARCH = "pass --arch, such as --arch sm_120"


def check_fallbacks(start: EngineStart, assigned: Assigned) -> list[Finding]:
    """One finding for each component and message, however many lines lead to it."""
    merged: dict[tuple[str | None, str], Finding] = {}
    for use, groups in assigned.items():
        for found in _check_groups(start, use, groups) if groups else _check_unmatched(start, use):
            earlier = merged.setdefault((found.component, found.message), found)
            evidence = tuple(dict.fromkeys((*earlier.evidence, *found.evidence)))
            merged[found.component, found.message] = earlier.model_copy(update={"evidence": evidence})
    return list(merged.values())


def lacks_cores(start: EngineStart, group: LayerGroup) -> bool:
    return start.arch is not None and not has_cores(start.arch, group.core_format, group.activations or "16bit")


def prefers_quantized(start: EngineStart, use: KernelUse) -> bool:
    """Whether the kernel quantizes activations by default, and nothing in the log points to 16 bit."""
    kernel = start.catalogue.kernel(use.layer or "linear", use.name or "")
    return set(use.computes.values()) == {"varies"} and kernel in start.traits.prefer_quantized


def _check_groups(start: EngineStart, use: KernelUse, groups: list[LayerGroup]) -> Iterator[Finding]:
    # --format does not say which layers have which format, so a weight-only one may explain a weight-only kernel.
    ambiguous = any(group.weight_only and group.layer is None for group in groups) and not use.explicit
    for group in groups:
        how = use.on(group.format)
        if how == "quantized" and use.eight_bit and group.activations == "fp4" and not lacks_cores(start, group):
            reason = f"{_subject(use, group)} run with 8-bit activations{_on(use)}, but they are {group.scheme}"
            yield _report(start, use, group, Status.WARN, reason)
        elif how == "varies" and not (group.weight_only or group.activations or lacks_cores(start, group)):
            yield _quantized_group(start, use, group, ambiguous=ambiguous)
        elif how not in WIDENING:
            continue
        elif group.weight_only:
            yield from _weight_only_group(start, use, group, alone=all(each.weight_only for each in groups))
        else:
            yield _quantized_group(start, use, group, ambiguous=ambiguous)


def _weight_only_group(start: EngineStart, use: KernelUse, group: LayerGroup, *, alone: bool) -> Iterator[Finding]:
    """A weight-only kernel is right for these layers. `alone`: the kernel runs no other kind of layers."""
    if use.on(group.format) == "emulated":
        message = f"{_runs(use, group)}, which is slower than a weight-only kernel for {group.format}"
        yield _report(start, use, group, Status.WARN, message)
    elif use.explicit and alone:
        reason = f"they are weight-only {group.format}, but the engine expected to quantize activations"
        yield _report(start, use, group, Status.WARN, f"{_runs(use, group)}; {reason}", _CHECK_LOG)


def _quantized_group(start: EngineStart, use: KernelUse, group: LayerGroup, *, ambiguous: bool) -> Finding:
    runs, cores = _runs(use, group), _cores(group)
    if lacks_cores(start, group):
        status = Status.WARN if use.on(group.format) == "emulated" else Status.INFO
        return _report(start, use, group, status, f"{runs}, since {start.arch} has no {cores} cores for {group.scheme}")
    if ambiguous or (group.activations is None and not use.explicit):
        message = f"{runs}; that is a fallback if these {group.format} weights are meant for quantized activations"
        fix = _NEED_MODEL_CARD if group.layer else _NEED_CHECKPOINT
        return _report(start, use, group, Status.WARN, message, fix if start.arch else f"{fix}; {_NEED_ARCH}")
    if start.arch is None:
        message = f"{runs}, but they are {group.scheme}; that is a fallback if the GPU has {cores} cores"
        return _report(start, use, group, Status.WARN, message, _NEED_ARCH)
    status = Status.FAIL if use.role == "main" else Status.WARN
    return _report(start, use, group, status, f"{runs}, but they are {group.scheme} and {start.arch} has {cores} cores")


def _check_unmatched(start: EngineStart, use: KernelUse) -> Iterator[Finding]:
    """For a kernel that matches no known layers. AWQ and GPTQ never quantize activations, so they raise no doubt."""
    doubtful = [
        format
        for format, how in use.computes.items()
        if how == "emulated"
        or (how in ("weight-only", "varies") and format in FP4 | FP8)
        or (how == "weight-only" and (use.explicit or len(use.computes) == 1) and format is Format.INT8)
    ]
    # The format is not known, so a kernel that is native for any FP4 or FP8 format is not reported.
    if not doubtful or "quantized" in map(use.computes.get, (FP4 | FP8)):
        return
    if start.checkpoint is None and prefers_quantized(start, use):
        return
    hows = {use.computes[format] for format in doubtful}
    groups = [_assumed(use, format) for format in doubtful]
    group, runs = groups[0], _runs(use, groups[0], kind=_kind(doubtful))
    if "emulated" not in hows and all(lacks_cores(start, each) for each in groups):
        yield _report(start, use, group, Status.INFO, f"{runs}, since {start.arch} has no {_cores(group)} cores")
    elif use.explicit and start.arch and not start.checkpoint and not any(lacks_cores(start, each) for each in groups):
        message = f"{runs}, but the checkpoint asks for quantized activations and {start.arch} has the cores for them"
        yield _report(start, use, group, Status.FAIL if use.role == "main" else Status.WARN, message)
    elif start.checkpoint:
        message = f"{runs}, and the checkpoint ({', '.join(start.checkpoint.formats)}) has no such part"
        fix = f"{_CHECK_LOG}, and whether the engine quantizes it or loads a draft model"
        yield _report(start, use, group, Status.WARN, message, fix)
    else:
        doubt = "that is a fallback if the checkpoint quantizes activations and the GPU has the cores for them"
        needs = [*([] if use.explicit else [f"{_NEED_CHECKPOINT} or --format"]), *([] if start.arch else [_NEED_ARCH])]
        yield _report(start, use, group, Status.WARN, f"{runs}; {doubt}", "; ".join(needs) or None)


def _assumed(use: KernelUse, format: Format) -> LayerGroup:
    """Layers of this format with quantized activations, for which a weight-only kernel would be a fallback."""
    return LayerGroup(use.layer, use.role, format, "fp4" if format in FP4 else "fp8" if format in FP8 else "int8")


def _kind(formats: list[Format]) -> str:
    return " with FP4 weights" if set(formats) <= FP4 else " with FP8 weights" if set(formats) <= FP8 else ""


def _cores(group: LayerGroup) -> str:
    if group.format in FP4:
        return "FP4"
    return "MXFP8" if group.core_format is Format.MXFP8 else (group.activations or "fp8").upper()


def _subject(use: KernelUse, group: LayerGroup) -> str:
    return noun(use.role, use.layer or group.layer)


def _on(use: KernelUse) -> str:
    return f" on {use.name}{' (inferred)' if use.basis == 'inferred' else ''}" if use.name else ""


def _runs(use: KernelUse, group: LayerGroup, kind: str = "") -> str:
    verbs = {"emulated": "are emulated", "varies": "may run in 16 bit"}
    return f"{_subject(use, group)}{kind} {verbs.get(use.on(group.format) or '', 'run in 16 bit')}{_on(use)}"


def _report(
    start: EngineStart, use: KernelUse, group: LayerGroup, status: Status, message: str, fix: str | None = None
) -> Finding:
    layer = use.layer or group.layer
    expected = cause = None
    if status is not Status.INFO and fix is None:
        expected, (cause, fix) = _expected(start, group, layer), _cause(start, use, group, layer)
    component = component_of(use.role, layer)
    return finding(
        RULE, status, message, component=component, expected=expected, cause=cause, fix=fix, evidence=use.evidence
    )


def _expected(start: EngineStart, group: LayerGroup, layer: str | None) -> str:
    cell = start.cell(group, layer)
    if cell and cell.kernel and (cell.support == "native" or group.weight_only):
        return f"{cell.kernel} ({start.title} {cell.version} on {cell.arch})"
    if group.weight_only or lacks_cores(start, group):
        return "a weight-only kernel"
    return f"a kernel that computes on the {_cores(group)} cores"


def _cause(start: EngineStart, use: KernelUse, group: LayerGroup, layer: str | None) -> tuple[str | None, str | None]:
    """The likeliest cause, and the fix that goes with it."""
    kernel = start.catalogue.kernel(layer or "linear", use.name or "marlin")
    for key in start.traits.keys_of(layer):
        value = start.config.get(key, "auto")
        if normalize(value) != "auto" and start.catalogue.kernel(layer or "linear", value) == kernel:
            return f"the configuration has {key}={value}", f"choose a native backend for {key}, or waive this rule"
    if disabled := next((each for each in start.log.problems if each.rule in shared().causes), None):
        return f"{disabled.message} (line {disabled.evidence[0].line})", disabled.fix
    cell = start.cell(group, layer)
    if cell and cell.support == "weight-only" and not group.weight_only:
        cause = f"{start.title} {cell.version} picks no native kernel for {cell.format} on {cell.arch}"
        return cause, f"see `preflight matrix --format {cell.format}` for an engine that does, or waive this rule"
    return None, None
