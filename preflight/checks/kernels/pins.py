"""The rule `expected-kernel`: the kernels that a recipe pins under `expect`."""

from collections.abc import Iterator, Sequence

from preflight.checks.kernels.start import EngineStart
from preflight.core.errors import suggest
from preflight.core.facts.kernels import Selection
from preflight.core.findings import Finding, Status
from preflight.knowledge.catalogue import finding
from preflight.knowledge.kernels import UNKNOWN, normalize, split_component

RULE = "expected-kernel"
_COMPONENTS = ("attention", "linear_attention", "mla_prefill", "linear", "moe", "kv_cache", "all_reduce")


def check_pins(start: EngineStart, selections: Sequence[Selection]) -> Iterator[Finding]:
    for typed, allowed in start.job.expect.kernels.items() if start.job else ():
        component = typed.lower().replace("-", "_").replace(" ", "_")
        chosen = [each for each in selections if each.component == component and each.basis != "unknown"]
        if not chosen and split_component(component)[1] not in _COMPONENTS:
            valid = dict.fromkeys((*_COMPONENTS, *(each.component for each in selections)))
            message = f"expect.kernels names '{typed}', which is no component; {suggest(component, valid)}"
            yield finding(RULE, Status.UNKNOWN, message, required=True, fix="correct the name in the recipe")
            continue
        yield _check_pin(start, component, allowed, _relevant(component, chosen))
        for name in allowed:
            if not start.catalogue.knows(component, name) and not any(_matches(start, name, each) for each in chosen):
                message = f"expect.kernels has '{name}' for {component}, which the kernel catalogue does not know"
                fix = suggest(name, start.catalogue.kernels(component))
                yield finding(RULE, Status.WARN, message, component=component, fix=fix)


def _relevant(component: str, chosen: list[Selection]) -> list[Selection]:
    """Leaves out kernels that are always present: those of 16-bit layers, and NCCL behind a faster all-reduce."""
    kernels = {each.kernel for each in chosen}
    if component == "all_reduce" and "pcie-ipc" in kernels:  # it is tried first, and logged last
        kernels = {"pcie-ipc"}
    if component == "kv_cache":  # a backend turns `fp8` into a layout of its own, such as `fp8-ds-mla`
        kernels = {kernel for kernel in kernels if not any(other.startswith(f"{kernel}-") for other in kernels)}
    return [each for each in chosen if each.kernel in kernels - {"unquantized", "nccl"}] or chosen


def _check_pin(start: EngineStart, component: str, allowed: list[str], chosen: list[Selection]) -> Finding:
    expected = " or ".join(allowed)
    others = [each for each in chosen if not any(_matches(start, name, each) for name in allowed)]
    wrong = [each for each in others if each.name != "auto"]
    names = {each.name for each in wrong or chosen}
    evidence = dict.fromkeys(c.evidence for c in start.log.choices if c.component == component and c.name in names)
    if wrong:
        status, message = Status.FAIL, f"{component} is {_listed(wrong)}, but the recipe expects {expected}"
    elif others or not chosen:
        status, message = Status.UNKNOWN, f"the recipe expects {expected} for {component}, and the log does not show it"
    else:
        status, message = Status.PASS, f"{component} is {_listed(chosen)}, as the recipe expects"
    return finding(RULE, status, message, required=True, component=component, expected=expected, evidence=evidence)


def _matches(start: EngineStart, name: str, selection: Selection) -> bool:
    ours = {normalize(name), normalize(start.catalogue.kernel(selection.component, name))} - {UNKNOWN}
    return normalize(name) == normalize(selection.name) or normalize(selection.kernel) in ours


def _listed(selections: list[Selection]) -> str:
    return ", ".join(f"{each.name} ({each.kernel}, {each.basis})" for each in selections)
