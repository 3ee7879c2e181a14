"""An image's NVIDIA_REQUIRE_* variables, which the container toolkit's hook checks against the host.

The syntax is that of libnvidia-container's src/cli/dsl.c: spaces separate alternatives, and commas join conditions.
"""

import operator
import re
from collections.abc import Iterator, Mapping

from preflight.checks.software.compat import EDITION_UNKNOWN, NAME_THE_GPU
from preflight.checks.software.deployment import Deployment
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
# By whether the GPU is a GeForce.
_BRANDS = {True: ["geforce"], False: ["nvidia", "nvidiartx", "tesla", "quadro", "quadrortx"]}


def container_variables(entry: EngineEntry) -> dict[str, str]:
    """What the recipe adds to the image's variables."""
    passed = (args[0].partition("=") for flag, args in flags(entry.runtime_args) if flag in ("-e", "--env") and args)
    return entry.env | {name: value for name, _, value in passed}


def check_requirements(variables: Mapping[str, str], image: str, deployment: Deployment) -> Iterator[Finding]:
    """`variables` are the container's. Only Docker's --gpus runs the hook; Podman's CDI devices do not."""
    disabled = variables.get("NVIDIA_DISABLE_REQUIRE", "").lower() in ("1", "t", "true")
    if disabled or not (deployment.docker and deployment.driver and deployment.archs):
        return
    kinds = _BRANDS.values() if deployment.geforce is None else [_BRANDS[deployment.geforce]]
    for name, expression in variables.items():
        if not name.startswith("NVIDIA_REQUIRE_") or name.startswith("NVIDIA_REQUIRE_JETPACK"):
            continue
        met = [any(_is_met(expression, brand, deployment) for brand in brands) for brands in kinds]
        if all(met):
            continue
        outcome = "may" if any(met) else "should"
        yield finding(
            "driver-too-old",
            deployment.unsure_status if any(met) else deployment.crash_status,
            f"the container toolkit {outcome} refuse to start {image} on this GPU with driver {deployment.driver}",
            required=any(met) and deployment.command == "plan",
            expected=excerpt(expression.split()[0], 80),
            cause=EDITION_UNKNOWN if any(met) else None,
            fix=f"{NAME_THE_GPU}; or " * any(met) + "update the driver, or use an image for an older CUDA version",
            evidence=[Evidence(source=image, text=excerpt(f"{name}={expression}", 160))],
        )


def _is_met(expression: str, brand: str, deployment: Deployment) -> bool:
    alternatives = [filter(None, alternative.split(",")) for alternative in expression.split()]
    return not alternatives or any(all(_holds(each, brand, deployment) for each in terms) for terms in alternatives)


def _holds(condition: str, brand: str, deployment: Deployment) -> bool:
    """A condition that cannot be evaluated here counts as met."""
    assert deployment.driver
    if not (match := _CONDITION.fullmatch(condition)):
        return True
    subject, compare, wanted = match[1].lower(), _COMPARE[match[2]], match[3].lower()
    if subject == "brand":
        return bool(compare(brand, wanted))
    toolkit = cuda.newest_toolkit(deployment.driver)
    has = {
        "driver": cuda.version_key(deployment.driver),
        "cuda": cuda.version_key(toolkit.cuda) if toolkit else (),
        "arch": deployment.archs[0].capability,
    }[subject]
    return not has or bool(compare(has, (*cuda.version_key(wanted), 0, 0)[: len(has)]))
