"""The rule `weight-only-fallback`: quantized layers that compute in more bits than their checkpoint asks for."""

from collections.abc import Iterator

from preflight.checks.kernels.assignment import Assigned
from preflight.checks.kernels.case import LoggedStart
from preflight.checks.kernels.requirements import FP4, FP8, Requirement, component_of, noun
from preflight.checks.kernels.uses import WIDENING, KernelUse
from preflight.core.findings import Finding, Status
from preflight.core.names import Format
from preflight.knowledge.catalogue import finding
from preflight.knowledge.kernels import has_cores, shared, squash

RULE = "weight-only-fallback"
_NEED_CHECKPOINT = "pass --checkpoint PATH"
_NEED_MODEL_CARD = "the checkpoint does not say, so see its model card; to insist, pin the kernel under expect.kernels"
_NEED_ARCH = "pass --arch, such as --arch sm_120"


def check_fallbacks(case: LoggedStart, assigned: Assigned) -> list[Finding]:
    """One finding for each component and message, however many lines lead to it."""
    merged: dict[tuple[str | None, str], Finding] = {}
    for use, requirements in assigned.items():
        for found in _judge(case, use, requirements) if requirements else _judge_blind(case, use):
            earlier = merged.setdefault((found.component, found.message), found)
            evidence = tuple(dict.fromkeys((*earlier.evidence, *found.evidence)))
            merged[found.component, found.message] = earlier.model_copy(update={"evidence": evidence})
    return list(merged.values())


def lacks_cores(case: LoggedStart, requirement: Requirement) -> bool:
    return case.arch is not None and not has_cores(
        case.arch, requirement.core_format, requirement.activations or "16bit"
    )


def prefers_quantized(case: LoggedStart, use: KernelUse) -> bool:
    """The kernel takes either kind of activations, and nothing in the log points to 16 bit."""
    kernel = case.catalogue.kernel(use.layer or "linear", use.name or "")
    return set(use.computes.values()) == {"varies"} and kernel in case.engine_traits.prefer_quantized


def _judge(case: LoggedStart, use: KernelUse, requirements: list[Requirement]) -> Iterator[Finding]:
    unplaced = (
        any(requirement.weight_only and requirement.layer is None for requirement in requirements) and not use.explicit
    )
    for requirement in requirements:
        how = use.on(requirement.format)
        if (
            how == "quantized"
            and use.eight_bit
            and requirement.activations == "fp4"
            and not lacks_cores(case, requirement)
        ):
            reason = (
                f"{_subject(use, requirement)} run with 8-bit activations{_on(use)}, but they are {requirement.scheme}"
            )
            yield _report(case, use, requirement, Status.WARN, reason)
        elif how == "varies" and not (
            requirement.weight_only or requirement.activations or lacks_cores(case, requirement)
        ):
            yield _quantized_part(case, use, requirement, unplaced=unplaced)
        elif how not in WIDENING:
            continue
        elif requirement.weight_only:
            yield from _weight_only_part(case, use, requirement, alone=all(each.weight_only for each in requirements))
        else:
            yield _quantized_part(case, use, requirement, unplaced=unplaced)


def _weight_only_part(case: LoggedStart, use: KernelUse, requirement: Requirement, *, alone: bool) -> Iterator[Finding]:
    """A weight-only kernel is what these layers were made for."""
    if use.on(requirement.format) == "emulated":
        message = f"{_runs(use, requirement)}, which is slower than a weight-only kernel for {requirement.format}"
        yield _report(case, use, requirement, Status.WARN, message)
    elif use.explicit and alone:
        message = (
            f"{_runs(use, requirement)}; they are weight-only {requirement.format}, but the engine expected to quantize"
        )
        yield _report(
            case, use, requirement, Status.WARN, f"{message} activations", "check that the log is this checkpoint's"
        )


def _quantized_part(case: LoggedStart, use: KernelUse, requirement: Requirement, *, unplaced: bool) -> Finding:
    runs, cores = _runs(use, requirement), _cores(requirement)
    if lacks_cores(case, requirement):
        status = Status.WARN if use.on(requirement.format) == "emulated" else Status.INFO
        return _report(
            case, use, requirement, status, f"{runs}, since {case.arch} has no {cores} cores for {requirement.scheme}"
        )
    if unplaced or (requirement.activations is None and not use.explicit):
        message = (
            f"{runs}; that is a fallback if these {requirement.format} weights are meant for quantized activations"
        )
        settle = _NEED_MODEL_CARD if requirement.layer else _NEED_CHECKPOINT
        return _report(case, use, requirement, Status.WARN, message, settle if case.arch else f"{settle}; {_NEED_ARCH}")
    if case.arch is None:
        message = f"{runs}, but they are {requirement.scheme}; that is a fallback if the GPU has {cores} cores"
        return _report(case, use, requirement, Status.WARN, message, _NEED_ARCH)
    status = Status.FAIL if use.role == "main" else Status.WARN
    return _report(
        case, use, requirement, status, f"{runs}, but they are {requirement.scheme} and {case.arch} has {cores} cores"
    )


def _judge_blind(case: LoggedStart, use: KernelUse) -> Iterator[Finding]:
    """Layers that no part of a known checkpoint accounts for. AWQ, GPTQ and their like never quantize activations."""
    doubtful = [
        format
        for format, how in use.computes.items()
        if how == "emulated"
        or (how in ("weight-only", "varies") and format in FP4 | FP8)
        or (how == "weight-only" and (use.explicit or len(use.computes) == 1) and format is Format.INT8)
    ]
    # A kernel that is native for some of the formats that it may be running gives no cause for doubt.
    if not doubtful or "quantized" in map(use.computes.get, (FP4 | FP8)):
        return
    if case.checkpoint is None and prefers_quantized(case, use):
        return
    hows = {use.computes[format] for format in doubtful}
    requirements = [_assumed(use, format) for format in doubtful]
    requirement, runs = requirements[0], _runs(use, requirements[0], kind=_kind(doubtful))
    if "emulated" not in hows and all(lacks_cores(case, each) for each in requirements):
        yield _report(
            case, use, requirement, Status.INFO, f"{runs}, since {case.arch} has no {_cores(requirement)} cores"
        )
    elif (
        use.explicit and case.arch and not case.checkpoint and not any(lacks_cores(case, each) for each in requirements)
    ):
        message = f"{runs}, but the checkpoint asks for quantized activations and {case.arch} has the cores for them"
        yield _report(case, use, requirement, Status.FAIL if use.role == "main" else Status.WARN, message)
    elif case.checkpoint:
        message = f"{runs}, and the checkpoint ({', '.join(case.checkpoint.formats)}) has no such part"
        settle = "check that the log is this checkpoint's, and whether the engine quantizes it or loads a draft model"
        yield _report(case, use, requirement, Status.WARN, message, settle)
    else:
        message = (
            f"{runs}; that is a fallback if the checkpoint quantizes activations and the GPU has the cores for them"
        )
        needs = [*([] if use.explicit else [f"{_NEED_CHECKPOINT} or --format"]), *([] if case.arch else [_NEED_ARCH])]
        yield _report(case, use, requirement, Status.WARN, message, "; ".join(needs) or None)


def _assumed(use: KernelUse, format: Format) -> Requirement:
    """The case in which a weight-only kernel would be a fallback."""
    return Requirement(use.layer, use.role, format, "fp4" if format in FP4 else "fp8" if format in FP8 else "int8")


def _kind(formats: list[Format]) -> str:
    return " with FP4 weights" if set(formats) <= FP4 else " with FP8 weights" if set(formats) <= FP8 else ""


def _cores(requirement: Requirement) -> str:
    if requirement.format in FP4:
        return "FP4"
    return "MXFP8" if requirement.core_format is Format.MXFP8 else (requirement.activations or "fp8").upper()


def _subject(use: KernelUse, requirement: Requirement) -> str:
    return noun(use.role, use.layer or requirement.layer)


def _on(use: KernelUse) -> str:
    return f" on {use.name}{' (inferred)' if use.basis == 'inferred' else ''}" if use.name else ""


def _runs(use: KernelUse, requirement: Requirement, kind: str = "") -> str:
    verbs = {"emulated": "are emulated", "varies": "may run in 16 bit"}
    return (
        f"{_subject(use, requirement)}{kind} {verbs.get(use.on(requirement.format) or '', 'run in 16 bit')}{_on(use)}"
    )


def _report(
    case: LoggedStart, use: KernelUse, requirement: Requirement, status: Status, message: str, fix: str | None = None
) -> Finding:
    layer = use.layer or requirement.layer
    expected = cause = None
    if status is not Status.INFO and fix is None:
        expected, (cause, fix) = _expected(case, requirement, layer), _cause(case, use, requirement, layer)
    return finding(
        RULE,
        status,
        message,
        component=component_of(use.role, layer),
        expected=expected,
        cause=cause,
        fix=fix,
        evidence=use.evidence,
    )


def _expected(case: LoggedStart, requirement: Requirement, layer: str | None) -> str:
    cell = case.cell(requirement, layer)
    if cell and cell.kernel and (cell.support == "native" or requirement.weight_only):
        return f"{cell.kernel} ({case.title} {cell.version} on {cell.arch})"
    if requirement.weight_only or lacks_cores(case, requirement):
        return "a weight-only kernel"
    return f"a kernel that computes on the {_cores(requirement)} cores"


def _cause(
    case: LoggedStart, use: KernelUse, requirement: Requirement, layer: str | None
) -> tuple[str | None, str | None]:
    """The likeliest cause, and the fix that goes with it."""
    kernel = case.catalogue.kernel(layer or "linear", use.name or "marlin")
    for key in (key for setting in case.engine_traits.settings if setting.component == layer for key in setting.keys):
        value = case.config.get(key, "auto")
        if squash(value) != "auto" and case.catalogue.kernel(layer or "linear", value) == kernel:
            return f"the configuration has {key}={value}", f"choose a native backend for {key}, or waive this rule"
    if disabled := next((each for each in case.log.problems if each.rule in shared().causes), None):
        return f"{disabled.message} (line {disabled.evidence[0].line})", disabled.fix
    cell = case.cell(requirement, layer)
    if cell and cell.support == "weight-only" and not requirement.weight_only:
        cause = f"{case.title} {cell.version} picks no native kernel for {cell.format} on {cell.arch}"
        return cause, f"see `preflight matrix --format {cell.format}` for an engine that does, or waive this rule"
    return None, None
