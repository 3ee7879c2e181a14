"""Whether the engine loads a checkpoint's quantization method at all, whatever the GPU."""

from collections.abc import Iterator, Sequence

from preflight.core.checkpoint import Checkpoint
from preflight.core.findings import Evidence, Finding, Status
from preflight.core.matrix import WEIGHT_LAYERS, MatrixRow
from preflight.core.names import EngineName, Format
from preflight.core.recipe import EngineEntry
from preflight.core.release import release_of
from preflight.engines import ENGINES
from preflight.knowledge import versions
from preflight.knowledge.catalogue import finding
from preflight.knowledge.flags import Arguments
from preflight.knowledge.methods import methods_of


def check_method(
    entry: EngineEntry, checkpoint: Checkpoint, *, planning: bool, extra: Sequence[MatrixRow]
) -> Iterator[Finding]:
    if versions.standing(entry.name, entry.version) in ("older", "unreadable") or _has_own_row(
        entry, checkpoint, extra
    ):
        return
    methods, arguments = methods_of(entry.name), Arguments(entry)
    declared = "gguf" if Format.GGUF in checkpoint.formats else checkpoint.quant_method
    asked = arguments.value(methods.flags)
    # A config file or an override of the model's config, neither of which is read, may change the method.
    settled = arguments.complete and not any("quantization_config" in word for word in entry.args)
    for method in filter(None, dict.fromkeys((declared, asked))):
        loaded = methods.entry(method, entry.version)
        if loaded is None:
            reason, fix = "is not among those that it loads", _alternatives(method, declared=method == declared)
        elif loaded.needs and not arguments.has([loaded.needs]):
            reason, fix = (
                "is deprecated",
                f"add {loaded.needs} to the engine's args, or use another export of the model",
            )
        else:
            continue
        sure = settled and (planning or methods.certain or loaded is not None)
        where = (checkpoint.source or "the checkpoint") if method == declared else "the recipe's args"
        yield finding(
            "checkpoint-refused",
            Status.FAIL if sure else Status.WARN,
            f"{ENGINES[entry.name].title} {entry.version} refuses the quantization method {method}, which {reason}",
            fix=fix,
            evidence=[Evidence(source=where, text=f"{method}; see {methods.source}")],
        )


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


def _alternatives(method: str, *, declared: bool) -> str:
    others = [ENGINES[name].title for name in EngineName if methods_of(name).entry(method, versions.newest(name))]
    fixes = ["use another export of the model" if declared else "drop the flag", *(f"use {title}" for title in others)]
    return f"{', or '.join(fixes)}; if a plugin or a patch adds the method, waive this rule"
