"""For fleets of several kinds of GPU: where a build may be scheduled."""

from collections.abc import Iterator

from preflight.checks.software.deployment import Deployment
from preflight.checks.software.gaps import classify
from preflight.core.facts.software import Software
from preflight.core.findings import Finding, Status
from preflight.knowledge.catalogue import finding

_RUNS = {"usable", "mostly_missing"}
_LABEL = "nvidia.com/gpu.compute"


def check_scheduling(software: Software, deployment: Deployment) -> Iterator[Finding]:
    if len(deployment.archs) < 2 or not any(library.modules for library in software.libraries):
        return
    support = {arch: {support for _, support in classify(software, arch)} for arch in deployment.archs}
    fit = sorted(arch.capability for arch, found in support.items() if "fatal" not in found and found & _RUNS)
    unfit = [arch for arch in deployment.archs if arch.capability not in fit]
    if not fit:
        return
    partly_unfit = {arch.capability[0] for arch in unfit}
    whole = list(dict.fromkeys(str(major) for major, _ in fit if major not in partly_unfit))
    labels = [f"{_LABEL}.major in ({', '.join(whole)})"] if whole else []
    labels += [f"{_LABEL}.major={major} with {_LABEL}.minor={minor}" for major, minor in fit if major in partly_unfit]
    barred = f"; keep it off {', '.join(unfit)}" if unfit else ""
    message = f"among these GPUs, {software.name} may be scheduled on {', or '.join(labels)}{barred}"
    yield finding("gpu-scheduling", Status.INFO, message)
