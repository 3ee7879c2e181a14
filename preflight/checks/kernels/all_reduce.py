"""The rule `all-reduce-fallback`: whether the engine uses the fast all-reduce that the recipe turns on."""

from collections.abc import Iterator, Sequence

from preflight.checks.kernels.start import EngineStart
from preflight.core.facts.kernels import Selection
from preflight.core.findings import Finding, Status
from preflight.core.util.args import is_on
from preflight.engines import ENGINES
from preflight.knowledge.catalogue import finding

RULE = "all-reduce-fallback"


def check_all_reduce(start: EngineStart, selections: Sequence[Selection]) -> Iterator[Finding]:
    if not start.job or not start.job.gpus:
        return
    if ENGINES[start.job.engine.name].effective_sizes(start.job.engine.args, start.job.gpus.count)["tensor"] == 1:
        return
    if any(problem.rule == RULE and problem.status is not Status.INFO for problem in start.log.problems):
        return  # the log has the engine's own warning, which is already a finding
    in_use = [each for each in selections if each.component == "all_reduce"]
    for variable, kernel in start.traits.fast_all_reduce.items():
        if not is_on(start.job.engine.env.get(variable)):
            continue
        asked = f"{variable} asks for the {kernel} all-reduce"
        evidence = dict.fromkeys(choice.evidence for choice in start.log.choices if choice.component == "all_reduce")
        if any(selection.kernel == kernel for selection in in_use):
            status, message = Status.PASS, f"{asked}, and it is in use"
        elif start.log.ready:
            instead = ", ".join(selection.name for selection in in_use)
            status = Status.WARN
            message = f"{asked}, but the engine " + (f"uses {instead}" if instead else "started without setting it up")
        else:
            status, message = Status.UNKNOWN, f"{asked}, and no whole start log shows whether it is in use"
        yield finding(RULE, status, message, component="all_reduce", expected=kernel, evidence=evidence)
