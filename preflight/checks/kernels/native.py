"""The rule `native-kernels`: every quantized part needs evidence of its kernel."""

from preflight.checks.kernels.assignment import Assigned
from preflight.checks.kernels.case import LoggedStart
from preflight.checks.kernels.fallback import lacks_cores, prefers_quantized
from preflight.checks.kernels.inference import can_infer, has_echo, other_weights
from preflight.checks.kernels.requirements import FP8, Requirement, noun
from preflight.checks.kernels.uses import WIDENING, KernelUse
from preflight.core.findings import Finding, Status
from preflight.core.names import EngineName, Format
from preflight.knowledge import versions
from preflight.knowledge.catalogue import finding

RULE = "native-kernels"
_ADD_ENTRY = "look up how it computes in the engine's source, and add it under `kernels` in a --knowledge file"


def check_native(case: LoggedStart, assigned: Assigned, others: list[Finding]) -> list[Finding]:
    """It passes only if the `others` hold nothing against the main model."""
    main = {use: requirements for use, requirements in assigned.items() if use.role == "main"}
    if case.checkpoint is None:
        return _without_checkpoint(case, list(main))
    parts = {
        requirement: [use for use, requirements in main.items() if requirement in requirements]
        for requirement in case.requirements
        if requirement.role == "main"
    }
    if not parts:
        return [finding(RULE, Status.SKIPPED, "the model's weights are not quantized")]
    if gaps := [gap for requirement, uses in parts.items() if (gap := _gap(case, requirement, uses))]:
        return gaps
    against = [found for found in others if found.status not in (Status.INFO, Status.PASS)]
    if any(found.component in (None, "linear", "moe") for found in against):
        return []
    lines = dict.fromkeys(_describe(case, requirement, use) for requirement, uses in parts.items() for use in uses)
    evidence = dict.fromkeys(use.evidence[0] for uses in parts.values() for use in uses)
    return [finding(RULE, Status.PASS, "; ".join(lines), required=True, evidence=evidence)]


def _without_checkpoint(case: LoggedStart, uses: list[KernelUse]) -> list[Finding]:
    if case.job:
        message = "the checkpoint could not be read, so nothing says which kernels it needs"
        return [finding(RULE, Status.UNKNOWN, message, required=True, fix="make the checkpoint's config readable")]
    if case.method and not uses and not case.log.crashed:
        message = f"the model is quantized ({case.method}), and no line names the kernels of those layers"
        return [finding(RULE, Status.UNKNOWN, message, fix="pass --checkpoint PATH or --format, and --arch")]
    unlisted = [_unlisted(use, required=False) for use in uses if not any(use.computes.values())]
    return [*unlisted, *(_either(use) for use in uses if prefers_quantized(case, use))]


def _either(use: KernelUse) -> Finding:
    message = f"{noun('main', use.layer)} run on {use.name}; the log does not show whether it quantizes activations"
    fix = "pass --checkpoint PATH, and --arch"
    return finding(RULE, Status.UNKNOWN, message, component=use.layer, fix=fix, evidence=use.evidence)


def _gap(case: LoggedStart, requirement: Requirement, uses: list[KernelUse]) -> Finding | None:
    if not uses:
        return _silence(case, requirement)
    if lacks_cores(case, requirement) or (requirement.weight_only and any(use.on(requirement.format) for use in uses)):
        return None
    if use := next((use for use in uses if use.on(requirement.format) is None), None):
        return _unlisted(use, required=True, format=requirement.format)
    if requirement.activations and (use := next((use for use in uses if use.on(requirement.format) == "varies"), None)):
        message = (
            f"{noun('main', use.layer)} are {requirement.scheme} and run on {use.name}, "
            "which takes 16-bit activations too; the log does not show which it got"
        )
        fix = "choose a backend that always quantizes activations, or confirm this one and waive the rule"
        return finding(
            RULE, Status.UNKNOWN, message, required=True, component=use.layer, fix=fix, evidence=use.evidence
        )
    return None


def _silence(case: LoggedStart, requirement: Requirement) -> Finding:
    message = f"nothing shows which kernel runs {noun('main', requirement.layer)} in {requirement.format}"
    status, fix = Status.UNKNOWN, None
    if not case.log.lines:
        cause = "there is no log of the engine, or it is empty"
    elif case.engine is EngineName.LLAMACPP:
        cause = "the log does not show the model on a GPU"
        fix = "give the whole start log of a CUDA build, written with --log-verbosity 4"
    elif other := other_weights(case):
        cause, fix = other, "give the log and the checkpoint of the same server"
    elif not can_infer(case):
        cause = "the log is not a whole start, from the engine's configuration to the line that says it is ready"
    elif _too_old_to_log(case):
        kind = "FP8" if requirement.format in FP8 else requirement.format
        subject = f"{kind} MoE" if requirement.layer == "moe" else f"dense {kind}"
        cause = (
            f"this release ({case.title} {case.version}) logs no {subject} kernel: its start ends without naming one"
        )
        fix = f"use a newer release of {case.title}, which logs its kernels"
    elif case.log.crashed and not case.log.ready:
        cause, fix = "the engine crashed before it logged that choice", "mend the crash first"
    elif not case.hides_choice(requirement.layer):
        cause = f"{case.title} logs this choice at the level INFO, and the log has no such line"
    elif case.arch is None:
        cause = f"{case.title} does not log it, and its choice depends on the GPU"
        status, fix = Status.WARN, "pass --arch, such as --arch sm_120"
    else:
        cause = f"{case.title} does not log it, and the support matrix does not say what it picks on {case.arch}"
        fix = "name the backend in the engine's arguments, or add a matrix row with --knowledge"
    required = status is Status.UNKNOWN and (case.job is not None or not case.log.crashed)
    return finding(RULE, status, message, required=required, component=requirement.layer, cause=cause, fix=fix)


def _too_old_to_log(case: LoggedStart) -> bool:
    """The log has a start from end to end at the level INFO, of a release from before the data."""
    older = case.engine is not None and versions.standing(case.engine, case.version or "") == "older"
    return older and case.log.ready and has_echo(case) and not case.engine_traits.silent


def _unlisted(use: KernelUse, *, required: bool, format: Format | None = None) -> Finding:
    message = f"{noun('main', use.layer)} run on {use.name}, which the kernel catalogue does not have"
    return finding(
        RULE,
        Status.UNKNOWN,
        f"{message} for {format}" if format else message,
        required=required,
        component=use.layer,
        fix=_ADD_ENTRY,
        evidence=use.evidence,
    )


def _describe(case: LoggedStart, requirement: Requirement, use: KernelUse) -> str:
    notes: list[str] = [use.basis]
    if lacks_cores(case, requirement) and not requirement.weight_only:
        notes.append(f"{case.arch} has no cores for this format")
    elif use.on(requirement.format) in WIDENING:
        notes.append("weight-only, as the checkpoint is")
    kernel = {None: "a weight-only kernel", "auto": "the engine's own choice"}.get(use.name, use.name)
    return f"{use.layer or requirement.layer or 'layers'} in {requirement.format} on {kernel} ({'; '.join(notes)})"
