"""An image's NVIDIA_REQUIRE_* variables, which the container toolkit's hook holds against the host.

The syntax is that of libnvidia-container's src/cli/dsl.c: spaces separate alternatives, and commas join conditions.
"""

import operator
import re
from collections.abc import Iterator, Mapping

from preflight.checks.software.case import Deployment
from preflight.checks.software.compat import EDITION_UNKNOWN, NAME_THE_GPU
from preflight.core.config.recipe import EngineEntry
from preflight.core.findings import Evidence, Finding
from preflight.core.util.args import flags
from preflight.core.util.text import excerpt
from preflight.knowledge import cuda
from preflight.knowledge.catalogue import finding

_CONDITION = re.compile(r"(cuda|driver|arch|brand)(<=|>=|!=|<|>|=)(.+)", re.IGNORECASE)
_COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
_GEFORCE_BRANDS = ["geforce"]
_OTHER_BRANDS = ["nvidia", "nvidiartx", "tesla", "quadro", "quadrortx"]


def container_variables(entry: EngineEntry) -> dict[str, str]:
    """What the recipe adds to the image's variables."""
    passed = (
        values[0].partition("=") for flag, values in flags(entry.runtime_args) if flag in ("-e", "--env") and values
    )
    return entry.env | {name: value for name, _, value in passed}


def check_requirements(variables: Mapping[str, str], image: str, case: Deployment) -> Iterator[Finding]:
    """`variables` are the container's. Only Docker's --gpus runs the hook; Podman's CDI devices do not."""
    disabled = variables.get("NVIDIA_DISABLE_REQUIRE", "").lower() in ("1", "t", "true")
    if disabled or not (case.docker and case.driver and case.archs):
        return
    for name, expression in variables.items():
        if not name.startswith("NVIDIA_REQUIRE_") or name.startswith("NVIDIA_REQUIRE_JETPACK"):
            continue
        kinds = {True: [_GEFORCE_BRANDS], False: [_OTHER_BRANDS], None: [_GEFORCE_BRANDS, _OTHER_BRANDS]}[case.geforce]
        met = [any(_is_met(expression, brand, case) for brand in brands) for brands in kinds]
        if all(met):
            continue
        outcome = "may" if any(met) else "should"
        yield finding(
            "driver-too-old",
            case.undecided if any(met) else case.foreseen,
            f"the container toolkit {outcome} refuse to start {image} on this GPU with driver {case.driver}",
            required=any(met) and case.command == "plan",
            expected=excerpt(expression.split()[0], 80),
            cause=EDITION_UNKNOWN if any(met) else None,
            fix=f"{NAME_THE_GPU}; or " * any(met) + "update the driver, or use an image for an older CUDA version",
            evidence=[Evidence(source=image, text=excerpt(f"{name}={expression}", 160))],
        )


def _is_met(expression: str, brand: str, case: Deployment) -> bool:
    alternatives = [filter(None, alternative.split(",")) for alternative in expression.split()]
    return not alternatives or any(all(_holds(each, brand, case) for each in terms) for terms in alternatives)


def _holds(condition: str, brand: str, case: Deployment) -> bool:
    """A condition that cannot be judged here counts as met."""
    assert case.driver
    if not (match := _CONDITION.fullmatch(condition)):
        return True
    subject, compare, wanted = match[1].lower(), _COMPARE[match[2]], match[3].lower()
    if subject == "brand":
        return bool(compare(brand, wanted))
    toolkit = cuda.toolkit_of(case.driver)
    has = {
        "driver": cuda.numbers(case.driver),
        "cuda": cuda.numbers(toolkit.cuda) if toolkit else (),
        "arch": case.archs[0].capability,
    }[subject]
    return not has or bool(compare(has, (*cuda.numbers(wanted), 0, 0)[: len(has)]))
