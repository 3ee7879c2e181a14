"""Whether a checkpoint has the format that the recipe declares, and whether its files are intact."""

from collections.abc import Iterable, Sequence

from preflight.core.facts.checkpoint import Checkpoint, Fault
from preflight.core.findings import Evidence, Finding, Status
from preflight.core.names import Format
from preflight.core.util.text import excerpt
from preflight.knowledge.catalogue import finding

_SHOWN = 8
_UNKNOWN_FIX = "use a checkpoint in a known format, or put its weights beside the config; or waive this rule"
_FIXES = {
    "missing": "download the checkpoint again; copy a hub cache with its blobs folder, or with `cp -L`",
    "truncated": "delete the file and download or copy it again, after checking that the disk has room",
    "damaged": "delete the file and download or copy it again",
    "lfs-pointer": "install Git LFS and run `git lfs pull` in the checkpoint's folder",
}


def check_format(checkpoint: Checkpoint, declared: Sequence[Format]) -> list[Finding]:
    """If no format is declared, this checks only that the real one could be determined."""
    rule, source = "checkpoint-format", checkpoint.source or "the checkpoint"
    if checkpoint.unknown:
        message = f"the format of {source} cannot be told: {checkpoint.unknown}"
        return [finding(rule, Status.UNKNOWN, message, required=True, fix=_UNKNOWN_FIX)]
    real, promised = _words(checkpoint.formats), _words(declared)
    if not declared or _agrees(checkpoint, set(declared)):
        return [finding(rule, Status.PASS, f"the checkpoint is {real}", required=True)]
    if checkpoint.formats == (Format.FP32,) and checkpoint.weights != "read" and not any(f.quantized for f in declared):
        message = f"the recipe says {promised} and the config float32; the tensors, which may be either, were not read"
        return [finding(rule, Status.WARN, message, required=True, fix="check again with the weights present")]
    names = ", ".join(checkpoint.formats)
    spelled = f"[{names}]" if len(checkpoint.formats) > 1 else names
    layout = "; ".join(f"{part.component} {part.format}" for part in checkpoint.parts if part.role == "main")
    message = f"the recipe says {promised}, but the checkpoint is {real}"
    fix = f"write `format: {spelled}` in the recipe if this is the right checkpoint, or change model.id"
    evidence = [Evidence(source=source, text=layout or real)]
    return [finding(rule, Status.FAIL, message, expected=promised, fix=fix, evidence=evidence)]


def _words(formats: Iterable[Format]) -> str:
    return " and ".join(sorted(set(formats)))


def _agrees(checkpoint: Checkpoint, declared: set[Format]) -> bool:
    """A recipe must name the main model's formats. It may name those of the other parts, and the dtype."""
    main = {part.format for part in checkpoint.parts if part.role == "main" and part.format.quantized}
    anywhere = {*checkpoint.formats, *(part.format for part in checkpoint.parts)}
    return (main or set(checkpoint.formats)) <= declared <= anywhere


def check_files(checkpoint: Checkpoint, *, weights_required: bool) -> list[Finding]:
    kinds = dict.fromkeys(fault.kind for fault in checkpoint.faults)
    broken = [_broken([fault for fault in checkpoint.faults if fault.kind == kind]) for kind in kinds]
    disagreements = [
        finding("checkpoint-mismatch", Status.FAIL if item.fatal else Status.WARN, item.message, evidence=item.evidence)
        for item in checkpoint.disagreements
    ]
    return (broken or [_presence(checkpoint, weights_required)]) + disagreements


def _broken(faults: list[Fault]) -> Finding:
    first = faults[0]
    more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
    return finding(
        "checkpoint-files",
        Status.FAIL,
        excerpt(f"{first.file} {first.detail}{more}"),
        cause="an unfinished download or copy left the file truncated" if first.kind == "truncated" else None,
        fix=_FIXES[first.kind],
        evidence=[Evidence(source=fault.file, text=fault.detail) for fault in faults[:_SHOWN]] if more else (),
    )


def _presence(checkpoint: Checkpoint, weights_required: bool) -> Finding:
    rule = "checkpoint-files"
    if checkpoint.weights == "read":
        return finding(rule, Status.PASS, "every weight file is there and as long as its header says")
    if checkpoint.weights == "listed":
        return finding(rule, Status.INFO, "every weight file exists; the tensors in them were not checked")
    if weights_required:
        return finding(rule, Status.FAIL, "the weights are missing: there is only metadata", fix=_FIXES["missing"])
    return finding(rule, Status.SKIPPED, "there are no weights here, so only the metadata was read")
