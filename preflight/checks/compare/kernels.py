"""Compares each component's kernel by Preflight's name for it, which stays the same if an engine renames it."""

from preflight.checks.compare.rows import text_row, unrecorded
from preflight.core.facts.compare import Row, Section
from preflight.core.facts.kernels import Selection
from preflight.core.runs import RunReport
from preflight.core.util.grouping import group_by
from preflight.knowledge.kernels import UNKNOWN, split_component

_COMPONENTS = {"moe": "experts", "linear": "linear layers", "kv_cache": "KV cache", "all_reduce": "all-reduce"}
_SPELLINGS = {
    word.lower(): word
    for word in (
        *("FlashInfer", "CUTLASS", "Marlin", "Triton", "DeepGEMM", "cuDNN", "CuteDSL", "TRTLLM", "Humming", "Machete"),
        *("B12X", "FBGEMM", "MLA", "FlashMLA", "NCCL", "PCIe", "IPC", "NVFP4", "FP8", "FP16", "BF16", "FP32"),
    )
}
# Always present, but logged only by some releases: 16-bit layers, NCCL as the fallback all-reduce, an echo of `auto`.
_BACKGROUND = {"unquantized", "nccl", "auto"}


def compare_kernels(old: RunReport, new: RunReport) -> Section:
    before, after = _by_component(old), _by_component(new)
    rows = (_row(component, before[component], after[component]) for component in sorted({*before, *after}))
    return Section(title="Kernels", rows=tuple(row for row in rows if {row.old, row.new} != {None, "unquantized"}))


def _by_component(run: RunReport) -> dict[str, list[Selection]]:
    known = (each for each in run.facts.selections or () if each.basis != "unknown")
    # The quantization method is the engine's word for the checkpoint's format, not a kernel.
    kernels = (each for each in known if split_component(each.component)[1] != "quantization")
    return group_by(kernels, lambda each: each.component)


def _row(component: str, old: list[Selection], new: list[Selection]) -> Row:
    role, kind = split_component(component)
    name = ("" if role == "main" else f"{role} ") + _COMPONENTS.get(kind, kind.replace("_", " "))
    if not old or not new:
        return unrecorded(name, _kernels(old), _kernels(new))
    row = text_row(name, _kernels(old), _kernels(new))
    if {each.name for each in old} == {each.name for each in new}:  # only the catalogue has changed
        return row.model_copy(update={"judgement": "same"})
    inferred = [side for side, found in (("old", old), ("new", new)) if any(s.basis == "inferred" for s in found)]
    return row.model_copy(update={"change": f"inferred in the {' and '.join(inferred)} run"}) if inferred else row


def _kernels(selections: list[Selection]) -> str | None:
    significant = [each for each in selections if each.kernel not in _BACKGROUND] or selections
    return ", ".join(sorted(set(map(_title, significant)))) or None


def _title(selection: Selection) -> str:
    if selection.kernel == UNKNOWN or selection.component.endswith("offload"):
        return selection.name
    words = selection.kernel.split("-")
    return " ".join(_SPELLINGS.get(word, word) for word in words) if words[0] in _SPELLINGS else selection.kernel
