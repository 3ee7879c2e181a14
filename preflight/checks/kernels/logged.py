"""The rule `kernels-logged`: `preflight logs` gives a verdict only if the log shows a whole start or a crash."""

from preflight.checks.kernels.device import on_the_cpu
from preflight.checks.kernels.start import EngineStart
from preflight.core.facts.log import LogFacts
from preflight.core.facts.matrix import WEIGHT_LAYERS
from preflight.core.findings import Finding, Status
from preflight.core.util.text import counted
from preflight.knowledge.catalogue import finding

RULE = "kernels-logged"
_UNFINISHED_FIX = (
    "give the log up to the line that says the server is ready, or up to a script's first answer; "
    "if the engine is gone, look at its exit code and at the kernel's log (dmesg)"
)


def check_logged(log: LogFacts) -> list[Finding]:
    if log.crashed:
        return []
    if missing := _missing(EngineStart(log)):
        return [finding(RULE, Status.UNKNOWN, missing, required=True)]
    if not log.ready:
        ending = "was stopped before it finished its start" if log.stopped else "may never have finished its start"
        message = f"the engine {ending}: the log has {counted(log.lines, 'line')}, and none says that it is ready"
        return [finding(RULE, Status.UNKNOWN, message, required=True, fix=_UNFINISHED_FIX)]
    return [finding(RULE, Status.PASS, "the log shows a whole start", required=True)]


def _missing(start: EngineStart) -> str | None:
    log = start.log
    if not log.lines:
        return "the log is empty"
    named = {choice.component for choice in log.choices}
    observed = {choice.component for choice in log.choices if not start.is_echo(choice)}
    # vLLM names the dense kernel as it builds the first layer, but the MoE kernel may come many lines later.
    built = log.ready or log.kv_cache_tokens is not None or "kv_cache_gib" in log.settings or "moe" in observed
    if "linear" in observed and "max_seq_len" in log.settings and not (built or log.downgrades):
        return "the log ends while the model is being loaded, so it may lack the kernels of some layers"
    if log.downgrades or observed & {*WEIGHT_LAYERS, "offload"}:
        return None
    if log.ready and (start.traits.offload or on_the_cpu(log)):  # such a start logs no choice of kernel
        return None
    if log.engine is None:
        return "the log names no kernel, and no engine that Preflight knows"
    # The attention backend is chosen before the weights are loaded, in some engines before the model is built.
    loaded = log.ready or (log.kv_cache_tokens is not None and not start.traits.whole_start)
    if "attention" in named and (loaded or not (start.traits.silent or start.method)):
        return None
    if log.ready:
        return "the log reaches the end of the start but names no kernel"
    return "the log ends before the kernels are chosen, or leaves those lines out"
