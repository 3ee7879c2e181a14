"""Whether the engine loads a checkpoint's quantization method at all, whatever the GPU."""

from collections.abc import Sequence
from typing import NamedTuple

from preflight.core.config.recipe import EngineEntry
from preflight.core.facts.checkpoint import Checkpoint
from preflight.core.facts.matrix import WEIGHT_LAYERS, MatrixRow
from preflight.core.findings import Evidence, Finding, Status
from preflight.core.names import EngineName, Format
from preflight.core.util.release import release_of
from preflight.engines import ENGINES
from preflight.knowledge import versions
from preflight.knowledge.catalogue import finding
from preflight.knowledge.flags import Arguments
from preflight.knowledge.methods import EngineMethods


class Refusal(NamedTuple):
    problem: str
    fix: str
    certain: bool  # False where a plugin or a patch may load the method after all


def check_method(
    entry: EngineEntry, checkpoint: Checkpoint, *, planning: bool, extra: Sequence[MatrixRow]
) -> list[Finding]:
    """The method comes from the checkpoint, or from --quantization if it has none. The two must not conflict."""
    known = versions.classify(entry.name, entry.version) in ("covered", "newer")
    if not known or _has_own_row(entry, checkpoint, extra):
        return []
    methods, arguments = EngineMethods.of(entry.name), Arguments(entry)
    declared = "gguf" if Format.GGUF in checkpoint.formats else checkpoint.quant_method
    asked = arguments.value(methods.flags)
    method = declared or asked or ("unquantized" if ENGINES[entry.name].reads_gguf_only else None)
    if not method or not (refusal := _refusal(entry, arguments, method) or _conflict(entry, checkpoint, asked)):
        return []
    # A config file or an override of the model's config, neither of which is read, may change the method.
    certain = arguments.complete and not any("quantization_config" in word for word in entry.args)
    place = "the recipe's args" if asked and not declared else checkpoint.source or "the checkpoint"
    status = Status.FAIL if certain and (planning or refusal.certain) else Status.WARN
    message = f"{ENGINES[entry.name].title} {entry.version} {refusal.problem}"
    evidence = [Evidence(source=place, text=f"{method}; see {methods.source}")]
    return [finding("checkpoint-refused", status, message, fix=refusal.fix, evidence=evidence)]


def _refusal(entry: EngineEntry, arguments: Arguments, method: str) -> Refusal | None:
    methods = EngineMethods.of(entry.name)
    if loaded := methods.entry(method, entry.version):
        if not loaded.needs or arguments.has([loaded.needs]):
            return None
        fix = f"add {loaded.needs} to the engine's args, or use another export of the model"
        return Refusal(f"refuses the deprecated quantization method {method}", fix, certain=True)
    if ENGINES[entry.name].reads_gguf_only:
        return Refusal("loads only GGUF files", "use a GGUF conversion of the model", methods.certain)
    others = [ENGINES[name].title for name in EngineName if EngineMethods.of(name).entry(method, versions.newest(name))]
    engines = f", or {' or '.join(others)}" if others else ""
    fix = f"use another quantization method{engines}; if a plugin or a patch adds this one, waive the rule"
    return Refusal(f"does not load the quantization method {method}", fix, methods.certain)


def _conflict(entry: EngineEntry, checkpoint: Checkpoint, asked: str | None) -> Refusal | None:
    methods = EngineMethods.of(entry.name)
    method = checkpoint.quant_method or ("unknown" if checkpoint.unknown else "unquantized")
    if not asked or not methods.conflict(asked, method, checkpoint.model_type, entry.version):
        return None
    flag = methods.flags[0]
    fix = f"drop {flag}, since the engine reads the method from the checkpoint; or use an export in {asked}"
    return Refusal(f"does not start with {flag} {asked}, since the checkpoint is {method}", fix, certain=False)


def _has_own_row(entry: EngineEntry, checkpoint: Checkpoint, extra: Sequence[MatrixRow]) -> bool:
    """Whether a user's matrix row says that this engine runs the format, as it may with a plugin."""
    return any(
        row.engine is entry.name
        and row.covers(release_of(entry.version))
        and row.support in ("native", "weight-only")
        and set(row.layer) & set(WEIGHT_LAYERS)
        and set(row.format) & set(checkpoint.formats)
        for row in extra
    )
