"""A fast all-reduce that the recipe asked for, against the one in use."""

from collections.abc import Iterator, Sequence

from preflight.checks.kernels.case import LoggedStart
from preflight.core.facts.kernels import Selection
from preflight.core.findings import Finding, Status
from preflight.core.util.args import is_on
from preflight.engines import ENGINES
from preflight.knowledge.catalogue import finding

RULE = "all-reduce-fallback"


def check_all_reduce(case: LoggedStart, selections: Sequence[Selection]) -> Iterator[Finding]:
    if not case.job or not case.job.gpus:
        return
    if ENGINES[case.job.engine.name].effective_sizes(case.job.engine.args, case.job.gpus.count)["tensor"] == 1:
        return
    if any(problem.rule == RULE and problem.status is not Status.INFO for problem in case.log.problems):
        return  # the engine has said so itself
    in_use = [each for each in selections if each.component == "all_reduce"]
    for variable, kernel in case.engine_traits.fast_all_reduce.items():
        if not is_on(case.job.engine.env.get(variable)):
            continue
        asked = f"{variable} asks for the {kernel} all-reduce"
        evidence = dict.fromkeys(choice.evidence for choice in case.log.choices if choice.component == "all_reduce")
        if any(selection.kernel == kernel for selection in in_use):
            status, message = Status.PASS, f"{asked}, and it is in use"
        elif case.log.ready:
            instead = ", ".join(selection.name for selection in in_use)
            status = Status.WARN
            message = f"{asked}, but the engine " + (f"uses {instead}" if instead else "started without setting it up")
        else:
            status, message = Status.UNKNOWN, f"{asked}, and no whole start log shows whether it is in use"
        yield finding(RULE, status, message, component="all_reduce", expected=kernel, evidence=evidence)
